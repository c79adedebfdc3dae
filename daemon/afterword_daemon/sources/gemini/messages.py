"""Gemini CLI's messages as our parts. No I/O."""

import re
import zlib
from itertools import takewhile

from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.parts import (
    INTERRUPTED,
    Anchor,
    Answer,
    Context,
    Part,
    Result,
    Summary,
    failure,
)
from afterword_schemas import codec
from afterword_schemas.base import Json

_INJECTIONS = content.Injections(
    re.compile(
        r"<(session_context|system_note)>"
        r"|I ran the following shell command|(System: )?Please continue\.$"
        r"|System: Potential loop detected|\[System: You previously "
    ),
    ("hook_context",),
)
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_PLACEHOLDER = "[The previous response was interrupted before it completed.]"
_SUMMARY = re.compile(r"\s*<(state_snapshot|scratchpad)>")
_STEERING = re.compile(r"User steering update:\n<user_input>\n(.*)\n</user_input>", re.DOTALL)
_FILES_RULE = "--- Content from referenced files ---"


def _said(message: Json) -> list[Json]:
    given = message.get("content")
    if isinstance(given, list):
        given = [part for part in given if not (isinstance(part, dict) and part.get("thought"))]
    return content.blocks_of(given)


def fingerprint(message: Json) -> str:
    """The same for a message and for its copy in a snapshot."""
    return f"{message.get('type')} {zlib.crc32(content.text_of(_said(message)).encode())}"


def _result(call_id: str, call: Json) -> Result:
    printed: list[object] = []
    failed = call.get("status") in ("error", "cancelled")
    for part in content.objects_in(call.get("result")):
        match part:
            case {"functionResponse": {"response": {"error": error}}}:
                printed.append(str(error))
                failed = True
            case {"functionResponse": {"response": {"output": str(output)}}}:
                printed.append(output)
                if call.get("name") == "run_shell_command":
                    failed |= bool(re.search(r"^Exit Code: [1-9]", output[-200:], re.MULTILINE))
            case {"functionResponse": {"response": response}}:
                printed.append(codec.encode(response).decode())
            case _:
                printed.append(part)
    return Result(call_id, printed or call.get("result") or call.get("resultDisplay"), failed)


def _answer(message: Json) -> list[Part]:
    thoughts = [
        ": ".join(str(thought[key]) for key in ("subject", "description") if thought.get(key))
        for thought in content.objects_in(message.get("thoughts"))
    ]
    blocks = [content.reasoning("\n\n".join(thoughts))] if thoughts else []
    said = [block for block in _said(message) if block.get("text", "-").strip()]
    if content.text_of(said) in (_ACKNOWLEDGEMENT, _PLACEHOLDER):
        return []
    blocks += said
    results = []
    for number, call in enumerate(content.objects_in(message.get("toolCalls"))):
        call_id = str(call.get("id") or f"{message['id']}-{number}")
        blocks.append(content.tool_call(call_id, str(call.get("name")), call.get("args")))
        if call.get("result") or call.get("status") in ("success", "error", "cancelled"):
            results.append(_result(call_id, call))
    model = message.get("model")
    answer = Answer(
        message["id"], blocks, model if isinstance(model, str) else None, "google", whole=True
    )
    return [answer, *results]


def _user(message: Json) -> list[Part]:
    blocks = _said(message)
    if _SUMMARY.match(content.text_of(blocks)):
        return [Summary(message["id"], blocks)]
    if hint := _STEERING.match(content.text_of(blocks)):
        return _INJECTIONS.sort_out(message["id"], [content.text(hint[1])])
    if any("functionResponse" in part for part in content.objects_in(message.get("content"))):
        # The files that a tool read lie beside its response. The call's result has them too.
        return []
    shown = content.blocks_of(message.get("displayContent"))
    # An automatic "Please continue." has the display content of the prompt before it.
    if not shown or not _INJECTIONS.split(content.text_of(blocks))[1]:
        # Older releases have no `displayContent`, and list the files that `@` named after a rule.
        shown = list(takewhile(lambda block: _FILES_RULE not in block.get("text", ""), blocks))
    shown += [block for block in blocks if block["type"] != "text" and block not in shown]
    added = [block for block in blocks if block not in shown]
    parts = _INJECTIONS.sort_out(message["id"], shown)
    return [*parts, Context("", added)] if added else parts


def message_parts(message: Json) -> list[Part]:
    anchor = Anchor(fingerprint(message))
    match message.get("type"):
        case "user":
            parts = _user(message)
            return [anchor, *parts] if parts else []
        case "gemini":
            return _answer(message)
        case "error":
            return [failure(content.text_of(_said(message)))]
        case "info" if "cancelled" in content.text_of(_said(message)):
            return [INTERRUPTED]
    return []


def snapshot_parts(messages: list[Json]) -> list[Part]:
    parts: list[Part] = []
    for number, message in enumerate(messages):
        following = messages[number + 1 : number + 3]
        if following and content.text_of(_said(following[0])) == _ACKNOWLEDGEMENT:
            kept = fingerprint(following[1]) if len(following) == 2 else None
            parts.append(Summary(message["id"], _said(message), kept))
        else:
            parts += message_parts(message)
    return parts
