-- Format 2, of release 0.2.0.

ALTER TABLE attachments ADD COLUMN agent TEXT NOT NULL DEFAULT 'dsh';

-- `cwd` and `agent` follow the log: see identity.py. Format 1 did not say whose a session was, so
-- a wrong guess here is put right when its log is next indexed.
ALTER TABLE sessions ADD COLUMN agent TEXT NOT NULL DEFAULT 'afterword';
UPDATE sessions SET agent = 'dsh'
    WHERE extras_mark IS NOT NULL OR id IN (SELECT session FROM taken);

-- `cwd` as filters compare it.
ALTER TABLE sessions ADD COLUMN project TEXT NOT NULL DEFAULT '';
UPDATE sessions SET project = project_key(cwd);

-- `branch` is the kept session that holds a rated answer which its agent has abandoned.
-- `better` is the answer that a thumbs-down would have wanted.
ALTER TABLE entries ADD COLUMN branch TEXT;
ALTER TABLE entries ADD COLUMN better TEXT;
UPDATE entries SET folded = fold(note) WHERE folded != fold(note);

-- A lesson is its revisions, and the last one says what it is now. A null `cwd` is every project.
CREATE TABLE lesson_revisions (
    lesson TEXT, version INTEGER, ts INTEGER NOT NULL, action TEXT NOT NULL,
    text TEXT NOT NULL, cwd TEXT,
    PRIMARY KEY (lesson, version)
) WITHOUT ROWID;

-- The ratings behind a lesson. Ids and a time only, so they can outlive the session's erasure.
CREATE TABLE lesson_ratings (
    lesson TEXT, session_id TEXT, message_id TEXT, rated_at INTEGER NOT NULL,
    PRIMARY KEY (lesson, session_id, message_id)
) WITHOUT ROWID;

-- The version that a conversation was last given, and how many events it had then.
CREATE TABLE lessons_given (
    session_id TEXT, lesson TEXT, version INTEGER NOT NULL, seq INTEGER NOT NULL,
    PRIMARY KEY (session_id, lesson)
) WITHOUT ROWID;
CREATE INDEX lessons_given_by_lesson ON lessons_given (lesson);

-- The latest numbered requests of each writer that stored something here rather than in a log.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    writer TEXT NOT NULL, counter INTEGER NOT NULL, ts INTEGER NOT NULL,
    UNIQUE (session, writer, counter)
);

-- Projects that a person said have moved, in order. `moved_to` is a session's folder after them.
CREATE TABLE moves (
    id INTEGER PRIMARY KEY, old TEXT NOT NULL, new TEXT NOT NULL, until INTEGER NOT NULL
);
ALTER TABLE sessions ADD COLUMN moved_to TEXT;
CREATE INDEX entries_by_branch ON entries (branch) WHERE branch IS NOT NULL;

-- With every filtered column, so that counting by project or agent never has to sort.
DROP INDEX ratings_by_session;
CREATE INDEX ratings_by_session
    ON entries (session, rating, ts, kind, category, model, folded) WHERE kind = 'rating';

-- It changes when the session's feedback in DSH's side files does.
ALTER TABLE sessions RENAME COLUMN extras_mark TO side_mark;
