"""A message of OpenCode 1 and its part rows, as our parts. No I/O."""

import re

from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.parts import (
    COMPLETED,
    CUT_SHORT,
    INTERRUPTED,
    Anchor,
    Answer,
    Context,
    Ending,
    Part,
    Result,
    Summary,
    failure,
)
from afterword_schemas.base import Json

_INJECTIONS = content.Injections()
_REFUSAL = re.compile(
    r"(?:Error: )?The user rejected permission to use this specific tool call"
    r" with the following feedback: (.*)",
    re.DOTALL,
)


def is_finished(message: Json, rows: list[Json]) -> bool:
    """A message's row is written before those of its parts."""
    match message:
        case {"role": "assistant", "time": {"completed": int() | float()}}:
            return True
        case {"role": "assistant"}:
            return bool(message.get("error"))
    return bool(rows)


def parts_of(message_id: str, message: Json, rows: list[Json], kept_from: str | None) -> list[Part]:
    """`kept_from` is for a summary: the first message that the compaction kept."""
    if message.get("role") == "user":
        return [Anchor(message_id), *_user(message_id, rows)]
    if message.get("role") != "assistant":
        return []
    if message.get("summary") is True:
        blocks = content.blocks_of([row for row in rows if row.get("type") == "text"])
        return (
            [Summary(message_id, blocks, kept_from)] if blocks and not message.get("error") else []
        )
    ending = _ending(message, rows)
    return [
        Anchor(message_id),
        *_assistant(message_id, message, rows),
        *([ending] if ending else []),
    ]


def _user(message_id: str, rows: list[Json]) -> list[Part]:
    typed: list[Json] = []
    added: list[Json] = []
    for row in rows:
        if row.get("type") in ("text", "file") and not row.get("ignored"):
            (added if row.get("synthetic") else typed).extend(content.blocks_of(row))
        elif row.get("type") == "subtask":
            added += content.blocks_of(row.get("prompt"))
    parts = _INJECTIONS.sort_out(message_id, typed)
    return [*parts, Context("", added)] if added else parts


def _assistant(message_id: str, message: Json, rows: list[Json]) -> list[Part]:
    blocks: list[Json] = []
    results: list[Part] = []
    for row in rows:
        match row:
            case {"type": "text", "text": str(said)} if said.strip() and not row.get("ignored"):
                blocks.append(content.text(said))
            case {"type": "reasoning", "text": str(thought)} if thought:
                blocks.append(content.reasoning(thought))
            case {"type": "tool", "callID": str(call_id), "state": dict(state)} if call_id:
                blocks.append(content.tool_call(call_id, str(row.get("tool")), state.get("input")))
                if state.get("status") == "error":
                    results.append(Result(call_id, state.get("error"), True))
                    results += refusal_reason(call_id, state.get("error"))
                elif state.get("status") == "completed":
                    files = state.get("attachments")
                    output = [state.get("output"), *(files if isinstance(files, list) else ())]
                    details = state.get("metadata")
                    failed = isinstance(details, dict) and details.get("exit", 0) != 0
                    results.append(Result(call_id, output, failed))
    model, provider = (str(message.get(key) or "") for key in ("modelID", "providerID"))
    return [Answer(message_id, blocks, model, provider), *results]


def refusal_reason(call_id: str, error: object) -> list[Part]:
    """Return what the person typed when they refused a call, if that is why it failed."""
    found = _REFUSAL.match(error) if isinstance(error, str) else None
    return _INJECTIONS.interjections(f"{call_id}-typed", found[1]) if found else []


def _ending(message: Json, rows: list[Json]) -> Ending | None:
    match message:
        case {"error": {"name": "MessageAbortedError"}}:
            return INTERRUPTED
        case {"error": {"name": "MessageOutputLengthError"}} | {"finish": "length"}:
            return CUT_SHORT
        case {"error": {"name": name, "data": {"message": reason}}}:
            return failure(reason, name)
        case {"error": error} if error:
            return failure(error)
        case {"finish": "stop"} if not any(row.get("type") == "tool" for row in rows):
            return COMPLETED
    return None
