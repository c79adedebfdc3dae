-- What the hooks know of each conversation or subagent: the JSON of `lessons.hook_state.HookState`.
-- `subagent_id` is '' for the conversation itself.
CREATE TABLE hook_states (
    session_id TEXT, subagent_id TEXT, updated_at INTEGER NOT NULL, state BLOB NOT NULL,
    PRIMARY KEY (session_id, subagent_id)
);
CREATE INDEX hook_states_by_time ON hook_states (updated_at);
