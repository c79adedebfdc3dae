"""What DSH 0.1.0 demands of a v0 event. No I/O.

DSH lets some of these through on append and then refuses the whole session, so each is
checked before an event is accepted. Every check raises `ValueError` with the reason.
"""

from collections.abc import Callable, Sequence
from typing import Any

from afterword_schemas.base import MAX_SAFE_INTEGER, Json
from afterword_schemas.sessions import NewEvent

_KNOWN_BY_FAMILY = {
    "agent": "inbox/spliced",
    "agent-preset": "selected",
    "approval": "asked decided policy",
    "assistant": "chunk message",
    "command": "run done",
    "compaction": "start summary prune end",
    "feedback": "record",
    "goal": "change",
    "hook": "invoked result",
    "llm": "retry retry-started",
    "permission": "preset",
    "plan": "mode",
    "request": "context header",
    "sandbox": "mode",
    "schedule": "change",
    "session": "end-seed title title-llm-request",
    "step": "start end",
    "subagent": "descriptor",
    "team": "member task message/queued message/delivered",
    "todo": "write",
    "tool": "call result code-dispatch code-dispatch-start",
    "tool-workflow": "run-start run-end agent-start agent-end",
    "turn": "start end",
    "user": "message",
    "web": "deepseek-search-llm-request",
}
KNOWN_TYPES = frozenset(
    f"{family}/{name}" for family, names in _KNOWN_BY_FAMILY.items() for name in names.split()
)
RESERVED_TYPES = frozenset(
    {
        "session",
        "text-chunks",
        "reasoning-chunks",
        "tool-call-chunks",
        "mode/set",
        "request/header-delta",
        "steering/message",
    }
)
_SURFACE_TYPES = frozenset({"user/message", "assistant/message", "tool/result"})
_BARE_REASONS = ("completed", "blocked", "max-tokens", "interrupted")


def check_event(event: NewEvent, seq: int) -> None:
    """Check every rule that needs only the event and the seq that it would get."""
    kind = event.type
    if kind in KNOWN_TYPES:
        if type(event.data) is not dict:
            raise ValueError("data must be an object")
    elif kind in RESERVED_TYPES:
        raise ValueError("this type is reserved by the log format")
    elif not event.ignorable:
        raise ValueError('DSH does not know this type; add "ignorable": true to store it')
    if event.ignorable is False:
        raise ValueError("ignorable can only be true; leave it out otherwise")
    if kind in _SURFACE_TYPES:
        _check_surface_fields(event, seq)
    elif event.surface_op is not None or event.source_event_seqs is not None:
        raise ValueError("only messages and tool results have surfaceOp or sourceEventSeqs")
    if kind in _DATA_CHECKS:
        _DATA_CHECKS[kind](event.data)


def apply_to_surface(
    surface: list[int], event: NewEvent, seq: int, stored: Callable[[int], tuple[str, Any]]
) -> None:
    """Check an event against the seqs now on the surface, and put it there.

    `stored` gives the type and data of an earlier event.
    """
    if event.surface_op == "append":
        surface.append(seq)
    if not isinstance(event.surface_op, dict):
        return
    for end in ("start", "end"):
        _need(event.surface_op[end] in surface, f"surfaceOp.{end} is not on the surface now")
    first, last = surface.index(event.surface_op["start"]), surface.index(event.surface_op["end"])
    _need(first <= last, "surfaceOp.start comes after surfaceOp.end on the surface")
    hidden = surface[first : last + 1]
    unlisted = sorted(set(hidden) - set(event.source_event_seqs or ()))
    _need(not unlisted, f"sourceEventSeqs must list all that it hides, and lacks {unlisted[:10]}")
    if event.type == "tool/result":
        old_type, old_data = stored(hidden[0])
        _need(
            len(hidden) == 1 and old_type == "tool/result",
            "a tool/result can replace only one tool/result",
        )
        _need(
            same_json(without_output(old_data), without_output(event.data)),
            "a tool/result that replaces another may change only its inner content",
        )
    surface[first : last + 1] = [seq]


def same_json(left: Any, right: Any) -> bool:
    """Compare JSON values. Python's `==` would treat `true` as 1."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same_json(left[k], right[k]) for k in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same_json, left, right))
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _check_surface_fields(event: NewEvent, seq: int) -> None:
    op, sources = event.surface_op, event.source_event_seqs
    _need(op is not None, 'it needs a surfaceOp, usually "append"')
    if isinstance(op, dict):
        _need(
            op.keys() == {"op", "start", "end"}
            and op["op"] == "replace"
            and _is_whole(op["start"], 0)
            and _is_whole(op["end"], 0),
            'surfaceOp must be "append" or exactly {op: "replace", start, end}',
        )
    if sources:
        _need(len(set(sources)) == len(sources), "sourceEventSeqs repeats a seq")
        _need(max(sources) < seq, f"sourceEventSeqs must be earlier than its own seq, {seq}")
    elif sources is not None:
        _need(event.type == "assistant/message", "sourceEventSeqs must not be empty")


def _check_message(message: Any, role: str, path: str) -> None:
    _need(isinstance(message, dict), f"{path} must be an object")
    _need_text(message, "id", path)
    _need(message.get("role") == role, f'{path}.role must be "{role}"')
    _need_text(message.get("source"), "kind", f"{path}.source")
    _check_blocks(message.get("content"), f"{path}.content")


def _check_blocks(blocks: Any, path: str) -> None:
    _need(isinstance(blocks, list), f"{path} must be an array of blocks")
    for number, block in enumerate(blocks):
        _need_text(block, "type", f"{path}[{number}]")
        if block["type"] == "tool-call":
            _need_text(block, "id", f"{path}[{number}]")


def _check_answer(data: Json) -> None:
    _check_message(data.get("message"), "assistant", "data.message")
    source = data["message"]["source"]
    _need(source["kind"] == "model", 'data.message.source.kind must be "model"')
    _need_text(source, "provider", "data.message.source")
    _need_text(source, "model", "data.message.source")


def _check_tool_result(data: Json) -> None:
    _check_message(data.get("message"), "user", "data.message")
    source, blocks = data["message"]["source"], data["message"]["content"]
    _need(source["kind"] == "tool", 'data.message.source.kind must be "tool"')
    _need_text(source, "callId", "data.message.source")
    _need(
        len(blocks) == 1
        and blocks[0]["type"] == "tool-result"
        and blocks[0].get("toolCallId") == source["callId"],
        "data.message.content must be one tool-result block whose toolCallId is source.callId",
    )
    _check_blocks(blocks[0].get("content"), "data.message.content[0].content")


def _check_request_header(data: Json) -> None:
    header = data.get("header")
    if not isinstance(header, dict):
        raise ValueError("data.header must be an object")
    for key in ("provider", "model"):
        _need_text(header.get("config"), key, "data.header.config")
    config = header["config"]
    if "reasoningEffort" in config:
        _need_text(config, "reasoningEffort", "data.header.config")
    _need(data.get("reason") != "fallback", 'data.reason must not be "fallback"')
    defaults = header.get("adapterDefaults", {})
    _need(
        isinstance(defaults, dict)
        and defaults.keys() <= {"reasoningEffort", "maxTokens"} & config.keys()
        and all(marker is True for marker in defaults.values()),
        "data.header.adapterDefaults may only mark config's reasoningEffort or maxTokens as true",
    )


def _check_turn(data: Json, keys: Sequence[str] = ("turn",)) -> None:
    _need(data.keys() == set(keys), f"data must be exactly {{{', '.join(keys)}}}")
    _need(_is_whole(data["turn"], 1), "data.turn must be a whole number from 1")


def _check_turn_end(data: Json) -> None:
    _check_turn(data, ("turn", "reason"))
    reason = data["reason"]
    _need_text(reason, "kind", "data.reason")
    if reason["kind"] == "aborted":
        _need_text(reason.get("reason"), "kind", "data.reason.reason")
    elif reason["kind"] == "error":
        error = reason.get("error")
        _need(
            isinstance(error, dict)
            and all(isinstance(error.get(key), str) for key in ("message", "code")),
            "data.reason.error must be {message, code}",
        )
    else:
        _need(
            reason["kind"] in _BARE_REASONS and len(reason) == 1,
            f"data.reason must be aborted, error, or {{kind}} alone: {', '.join(_BARE_REASONS)}",
        )


_DATA_CHECKS: dict[str, Callable[[Json], None]] = {
    "user/message": lambda data: _check_message(data, "user", "data"),
    "assistant/message": _check_answer,
    "tool/result": _check_tool_result,
    "request/header": _check_request_header,
    "turn/start": _check_turn,
    "turn/end": _check_turn_end,
}


def without_output(data: Json) -> Json:
    """Return the parts of a tool result that a replacement must keep."""
    message = data.get("message", {})
    blocks = [{**block, "content": None} for block in message.get("content", ())]
    return {**data, "message": {**message, "content": blocks}}


def _is_whole(value: Any, least: int) -> bool:
    return type(value) is int and least <= value <= MAX_SAFE_INTEGER


def _need_text(holder: Any, key: str, path: str) -> None:
    if not (isinstance(holder, dict) and isinstance(holder.get(key), str) and holder[key]):
        raise ValueError(f"{path}.{key} must be a non-empty string")


def _need(holds: bool, reason: str) -> None:
    if not holds:
        raise ValueError(reason)
