-- What the hooks decided about each call that matched a check, as the JSON of `check_log.Decision`.
CREATE TABLE check_log (id INTEGER PRIMARY KEY, session_id TEXT NOT NULL, detail TEXT NOT NULL);
CREATE INDEX check_log_by_session ON check_log (session_id);
