-- What the hooks know of each conversation or subagent: the JSON of `lessons.hook_state.HookState`.
-- `subagent_id` is '' for the conversation itself.
CREATE TABLE hook_states (
    session_id TEXT, subagent_id TEXT, updated_at INTEGER NOT NULL, state BLOB NOT NULL,
    PRIMARY KEY (session_id, subagent_id)
);
CREATE INDEX hook_states_by_time ON hook_states (updated_at);

-- The seq of the remark that released this range. No other remark in the range is sent.
ALTER TABLE shares ADD COLUMN remark INTEGER;
UPDATE shares SET remark = until - 1 WHERE cursor = start AND EXISTS (
    SELECT 1 FROM entries e WHERE e.session = shares.session AND kind = 'remark' AND seq = until - 1
);

-- Teammates' suggestions that a hook has told the user of.
CREATE TABLE announced_suggestions (id TEXT PRIMARY KEY) WITHOUT ROWID;
