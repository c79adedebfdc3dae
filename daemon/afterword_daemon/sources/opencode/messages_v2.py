"""A row of OpenCode 2's `session_message`, as our parts. No I/O."""

from afterword_daemon.sources.opencode.messages import refusal_reason
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.parts import (
    COMPLETED,
    CUT_SHORT,
    INTERRUPTED,
    Answer,
    Context,
    Part,
    Result,
    Summary,
    failure,
)
from afterword_schemas.base import Json

_INJECTIONS = content.Injections()


def is_finished(kind: object, message: Json) -> bool:
    if kind != "assistant":
        return message.get("status") != "running"
    return bool(_inside(message, "time").get("completed") or message.get("error"))


def parts_of(message_id: str, kind: object, message: Json) -> list[Part]:
    match kind, message:
        case "user", {"text": str(said)}:
            files = content.objects_in(message.get("files"))
            blocks = [content.attachment(file.get("mime"), file.get("data")) for file in files]
            return _INJECTIONS.sort_out(message_id, [*blocks, content.text(said)])
        case "assistant", _:
            return [*_answer(message_id, message), *_ending(message)]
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
            return _ending(message) or [failure(None)]
        case "idle", _:
            return [COMPLETED]
    return []


def _answer(message_id: str, message: Json) -> list[Part]:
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
                    results += [Result(call_id, error, True), *refusal_reason(call_id, error)]
                elif state.get("status") == "completed":
                    results.append(Result(call_id, state.get("content")))
    model, provider = (str(_inside(message, "model").get(k) or "") for k in ("id", "providerID"))
    return [Answer(message_id, blocks, model, provider), *results]


def _ending(message: Json) -> list[Part]:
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
