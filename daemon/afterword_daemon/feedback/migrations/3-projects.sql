-- Format 3, of release 0.3.0.

-- Every git checkout that a session or lesson was seen in, as `projects.Checkout`. A row outlives
-- its folder, so the sessions of a deleted worktree stay in their project.
CREATE TABLE checkouts (root TEXT PRIMARY KEY, git_dir TEXT NOT NULL, origin TEXT) WITHOUT ROWID;
