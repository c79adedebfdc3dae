-- Format 2, of release 0.2.0.

ALTER TABLE attachments ADD COLUMN agent TEXT NOT NULL DEFAULT 'dsh';

-- `cwd` and `agent` follow the log: see identity.py. Format 1 did not say whose a session was, so
-- a wrong guess here is put right when its log is next indexed.
ALTER TABLE sessions ADD COLUMN agent TEXT NOT NULL DEFAULT 'afterword';
UPDATE sessions SET agent = 'dsh'
    WHERE extras_mark IS NOT NULL OR id IN (SELECT session FROM taken);

-- `branch` is the kept session that holds a rated answer which its agent has abandoned.
-- `better` is the answer that a thumbs-down would have wanted.
ALTER TABLE entries ADD COLUMN branch TEXT;
ALTER TABLE entries ADD COLUMN better TEXT;
UPDATE entries SET folded = fold(note) WHERE folded != fold(note);
