-- Format 3, of release 0.3.0.

-- Every git checkout that a session or lesson was seen in, as `projects.Checkout`. A row outlives
-- its folder, so the sessions of a deleted worktree stay in their project.
CREATE TABLE checkouts (root TEXT PRIMARY KEY, git_dir TEXT NOT NULL, origin TEXT) WITHOUT ROWID;

-- How an instruction file last had a lesson on a git branch, when the file and this home agreed.
-- It tells a teammate's change from our own. A null `content` means that it was retired and absent.
CREATE TABLE written_lessons (
    file TEXT, branch TEXT, lesson TEXT, entry_id TEXT, content TEXT,
    PRIMARY KEY (file, branch, lesson)
) WITHOUT ROWID;
