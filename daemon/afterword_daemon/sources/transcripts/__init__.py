"""What the coding agents' sources share. A transcript is read in three steps.

1. The agent's module parses each record into `parts`, with helpers from `content`.
2. The `assembler` numbers the parts as turns, steps and events.
3. `events` builds each event, for the index at once and for a reader later.

For agents that write JSON lines, `files` finds the transcripts, `lines` reads their records, and
`reader` follows the current branch as the agent's `dialect` describes it.
"""
