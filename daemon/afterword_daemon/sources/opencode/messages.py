"""Parses OpenCode's messages. No I/O.

Version 1 stores a message as one row with further rows for its parts. Version 2 uses a single row.
"""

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


# Version 1


def is_finished_v1(message: Json, rows: list[Json]) -> bool:
    """Return whether a message is complete. Its row is written before the rows of its parts."""
    match message:
        case {"role": "assistant", "time": {"completed": int() | float()}}:
            return True
        case {"role": "assistant"}:
            return bool(message.get("error"))
    return bool(rows)


def parts_v1(message_id: str, message: Json, rows: list[Json], kept_from: str | None) -> list[Part]:
    """Parse a message. For a summary, `kept_from` is the first message that was kept."""
    if message.get("role") == "user":
        return [Anchor(message_id), *_user_v1(message_id, rows)]
    if message.get("role") != "assistant":
        return []
    if message.get("summary") is True:
        blocks = content.blocks_of([row for row in rows if row.get("type") == "text"])
        return (
            [Summary(message_id, blocks, kept_from)] if blocks and not message.get("error") else []
        )
    ending = _ending_v1(message, rows)
    return [
        Anchor(message_id),
        *_answer_v1(message_id, message, rows),
        *([ending] if ending else []),
    ]


def _user_v1(message_id: str, rows: list[Json]) -> list[Part]:
    typed: list[Json] = []
    added: list[Json] = []
    for row in rows:
        if row.get("type") in ("text", "file") and not row.get("ignored"):
            (added if row.get("synthetic") else typed).extend(content.blocks_of(row))
        elif row.get("type") == "subtask":
            added += content.blocks_of(row.get("prompt"))
    parts = _INJECTIONS.parse_message(message_id, typed)
    return [*parts, Context("", added)] if added else parts


def _answer_v1(message_id: str, message: Json, rows: list[Json]) -> list[Part]:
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
                    results += _refusal_reason(call_id, state.get("error"))
                elif state.get("status") == "completed":
                    files = state.get("attachments")
                    output = [state.get("output"), *(files if isinstance(files, list) else ())]
                    details = state.get("metadata")
                    failed = isinstance(details, dict) and details.get("exit", 0) != 0
                    results.append(Result(call_id, output, failed))
    model, provider = (str(message.get(key) or "") for key in ("modelID", "providerID"))
    return [Answer(message_id, blocks, model, provider), *results]


def _refusal_reason(call_id: str, error: object) -> list[Part]:
    """Return what the person typed when they refused a call, if that is why it failed."""
    found = _REFUSAL.match(error) if isinstance(error, str) else None
    return _INJECTIONS.interjections(f"{call_id}-typed", found[1]) if found else []


def _ending_v1(message: Json, rows: list[Json]) -> Ending | None:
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


# Version 2


def is_finished_v2(kind: object, message: Json) -> bool:
    """Return whether a message is complete."""
    if kind != "assistant":
        return message.get("status") != "running"
    return bool(_inside(message, "time").get("completed") or message.get("error"))


def parts_v2(message_id: str, kind: object, message: Json) -> list[Part]:
    """Parse a message whose row has the type `kind`."""
    match kind, message:
        case "user", {"text": str(said)}:
            files = content.objects_in(message.get("files"))
            blocks = [content.attachment(file.get("mime"), file.get("data")) for file in files]
            return _INJECTIONS.parse_message(message_id, [*blocks, content.text(said)])
        case "assistant", _:
            return [*_answer_v2(message_id, message), *_ending_v2(message)]
        case "synthetic" | "system" | "skill", {"text": str(said)} if said:
            return [Context(message_id, [content.text(said)])]
        case "shell", {"command": str(command)}:
            printed = _inside(message, "output").get("output", "")
            return [Context(message_id, [content.text(f"$ {command}\n{printed}")])]
        case "compaction", {"status": "completed", "summary": summary}:
            # The messages that it keeps are given to the model as text.
            recent = message.get("recent") or _inside(message, "metadata").get("recent")
            blocks = [*content.blocks_of(summary), *content.blocks_of(recent)]
            return [Summary(message_id, blocks)] if blocks else []
        case "idle", {"outcome": "interrupted"}:
            return [INTERRUPTED]
        case "idle", {"outcome": "failed"}:
            return _ending_v2(message) or [failure(None)]
        case "idle", _:
            return [COMPLETED]
    return []


def _answer_v2(message_id: str, message: Json) -> list[Part]:
    blocks: list[Json] = []
    results: list[Part] = []
    for item in content.objects_in(message.get("content")):
        match item:
            case {"type": "text", "text": str(said)} if said.strip():
                blocks.append(content.text(said))
            case {"type": "reasoning", "text": str(thought)} if thought:
                blocks.append(content.reasoning(thought))
            case {"type": "tool", "id": str(call_id), "state": dict(state)} if call_id:
                blocks.append(content.tool_call(call_id, str(item.get("name")), state.get("input")))
                if state.get("status") == "error":
                    error = _inside(state, "error").get("message")
                    results += [Result(call_id, error, True), *_refusal_reason(call_id, error)]
                elif state.get("status") == "completed":
                    results.append(Result(call_id, state.get("content")))
    model, provider = (str(_inside(message, "model").get(k) or "") for k in ("id", "providerID"))
    return [Answer(message_id, blocks, model, provider), *results]


def _ending_v2(message: Json) -> list[Part]:
    calls = [item.get("type") == "tool" for item in content.objects_in(message.get("content"))]
    match message:
        case {"error": {"type": "aborted"}}:
            return [INTERRUPTED]
        case {"finish": "length"}:
            return [CUT_SHORT]
        case {"error": dict(error)}:
            return [failure(error.get("message"), error.get("type"))]
        case {"finish": "stop"} if not any(calls):
            # Sessions that were copied from version 1 have no `idle` rows.
            return [COMPLETED]
    return []


def _inside(holder: Json, key: str) -> Json:
    return value if isinstance(value := holder.get(key), dict) else {}
