-- Format 3, of release 0.3.0: suggestions.

-- Rules that a model proposed in `afterword learn`.
CREATE TABLE proposals (
    id TEXT PRIMARY KEY, cwd TEXT NOT NULL, text TEXT NOT NULL, check_json TEXT
) WITHOUT ROWID;

-- The words behind a proposal, and the notes of a group that was accepted or dismissed.
-- `session_id` is '' for words from the instruction file `path`, or from a lesson.
CREATE TABLE quotes (
    suggestion TEXT, text TEXT, session_id TEXT, seq INTEGER, time INTEGER, path TEXT,
    PRIMARY KEY (suggestion, session_id, text)
) WITHOUT ROWID;
CREATE INDEX quotes_by_session ON quotes (session_id);

-- What a person last decided about a suggestion: `accepted`, `dismissed`, or `undone`. Accepting
-- took `lesson` from its revision of the time `before` (null for a new one) to that of `after`.
CREATE TABLE decisions (
    suggestion TEXT PRIMARY KEY, ts INTEGER NOT NULL, state TEXT NOT NULL, cwd TEXT,
    lesson TEXT, before INTEGER, after INTEGER
) WITHOUT ROWID;

-- Hashes of the prompts, notes, files and lessons that a model has read in `afterword learn`.
CREATE TABLE learned (session_id TEXT, hash TEXT, PRIMARY KEY (session_id, hash)) WITHOUT ROWID;
