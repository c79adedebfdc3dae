-- Format 3, of release 0.3.0.

-- The lesson's check, paths and mode, as the JSON of `checks.Check`. Null if it has none of them.
ALTER TABLE lesson_revisions ADD COLUMN check_json TEXT;
