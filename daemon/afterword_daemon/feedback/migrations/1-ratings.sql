-- Format 1, of release 0.1.0.

CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE attachments (rank INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE);

-- Sessions whose deletion was committed, until their files are gone.
CREATE TABLE deletions (session_id TEXT PRIMARY KEY, folder TEXT) WITHOUT ROWID;

-- Feedback belongs to an id together with its header's createdAt and cwd ('' for none).
-- `present` says that a log with that identity answers to the id now.
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY,
    session_id TEXT NOT NULL, created_at INTEGER NOT NULL, cwd TEXT NOT NULL,
    present INTEGER NOT NULL, extras_mark TEXT,
    UNIQUE (session_id, created_at, cwd)
);
CREATE INDEX absent_sessions ON sessions (id) WHERE NOT present;

-- Current feedback. `subject` is a rating's message id, or what identifies a remark in its log.
-- `folded` is the note as searches compare it.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    kind TEXT NOT NULL, subject TEXT, ts INTEGER NOT NULL,
    rating TEXT, category TEXT, model TEXT, scope TEXT, seq INTEGER,
    version TEXT, created_at INTEGER, folded TEXT, note TEXT, prompt TEXT, answer TEXT,
    UNIQUE (session, kind, subject)
);
CREATE INDEX entries_by_time
    ON entries (ts, id, kind, session, rating, category, model, folded);
CREATE INDEX ratings_by_model ON entries (model, rating, ts, session, kind) WHERE kind = 'rating';
CREATE INDEX ratings_by_category
    ON entries (category, rating, ts, session, kind) WHERE kind = 'rating';
CREATE INDEX ratings_by_session ON entries (session, rating, ts, kind) WHERE kind = 'rating';
CREATE INDEX global_observations ON entries (ts) WHERE scope = 'global';

-- When each message's rating last changed, deletes included, and when it last changed here.
CREATE TABLE changes (
    session INTEGER REFERENCES sessions ON DELETE CASCADE,
    message_id TEXT, changed_at INTEGER NOT NULL, ours_at INTEGER NOT NULL,
    PRIMARY KEY (session, message_id)
) WITHOUT ROWID;

-- What has been taken in from DSH's files, so that it never is again.
CREATE TABLE taken (
    session INTEGER REFERENCES sessions ON DELETE CASCADE,
    kind TEXT, subject TEXT, mark TEXT, source TEXT NOT NULL,
    PRIMARY KEY (session, kind, subject, mark)
) WITHOUT ROWID;

-- Which versions were in whose digest. '' stands for any version, or for any session.
CREATE TABLE consumed (
    session INTEGER REFERENCES sessions ON DELETE CASCADE,
    message_id TEXT, version TEXT, delivered_to TEXT,
    PRIMARY KEY (session, message_id, version, delivered_to)
) WITHOUT ROWID;

CREATE TABLE journal (
    cursor INTEGER PRIMARY KEY AUTOINCREMENT, session_id TEXT NOT NULL, row TEXT NOT NULL
);
CREATE INDEX journal_by_session ON journal (session_id);

-- Ranges of events that may leave the machine. Those from `start` up to `cursor` have. A range
-- with no `until` grows with its log. `step` is a hash of the step whose first chunk was sent.
CREATE TABLE shares (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    start INTEGER NOT NULL, cursor INTEGER NOT NULL, until INTEGER, step INTEGER NOT NULL
);
CREATE INDEX shares_by_session ON shares (session, start);
