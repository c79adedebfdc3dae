"""Thumbs-downs as test cases for promptfoo.

promptfoo runs a variable or an assertion as a template, takes a variable's string that starts with
`file://` for a file to run, and fills in `{{ env.KEY }}` anywhere. People's text must do none of
that, so variables are JSON text, and each place has its own way to escape a template's marks.
"""

import json
import re
from collections.abc import Iterator

from afterword_cli.export.reading import Example, Export
from afterword_common.chat import templates
from afterword_common.escaping import one_line
from afterword_schemas.base import Json
from afterword_schemas.text import CATEGORY_LABELS

_TEMPLATE_MARK = re.compile(r"\{(?=[{%#])|#(?=\})")
_NAMES_ENV = re.compile(r"\benv[.\[]")
_QUOTED_CHARS = 2000


def evals(export: Export) -> Iterator[Json]:
    for example in export.examples(lambda entry: entry.rating == "negative"):
        entry = example.entry
        export.rows += 1
        # Masked first, since the escapes below could hide a secret from the masker.
        prompt, rejected = export.masked([example.prompt, example.completion])
        note, better = export.masked([entry.note or "", entry.better or ""])
        metadata = {
            "note": note,
            "category": entry.category or "",
            "better": better,
            "rejected": _as_text(rejected),
            "model": entry.model or "",
            "agent": entry.agent or "",
        }
        if export.with_ids:
            metadata |= {"sessionId": entry.session_id, "messageId": entry.message_id or ""}
        variables = {"messages": _variable(list(map(_for_api, prompt)))}
        if export.with_tools:
            variables["tools"] = _variable(export.masked(templates.tool_schemas(example.request)))
        rubric = _TEMPLATE_MARK.sub(r'{{ "\g<0>" }}', _rubric(example, metadata))
        yield {
            "description": _shown("👎 " + one_line(note or export.masked(entry.prompt or ""), 80)),
            "vars": variables,
            "assert": [{"type": "llm-rubric", "value": rubric}],
            "metadata": {key: _shown(text) for key, text in metadata.items()},
        }


def _variable(value: list[Json]) -> str:
    """Encode a value as JSON, with template marks written as Unicode escapes."""
    text = json.dumps(value, ensure_ascii=False)
    return _TEMPLATE_MARK.sub(lambda mark: f"\\u{ord(mark[0]):04x}", text)


def _shown(text: str) -> str:
    return re.sub(r"\{(?=\{)", "{ ", text) if _NAMES_ENV.search(text) else text


def _rubric(example: Example, said: dict[str, str]) -> str:
    category = example.entry.category
    parts = {
        "The rejected answer": said["rejected"][-_QUOTED_CHARS:],
        "The kind of fault": category and CATEGORY_LABELS[category]["en"],
        "What the user said about it": said["note"],
        "The answer that the user wanted": said["better"],
    }
    quoted = (f"{label}:\n{text}" for label, text in parts.items() if text)
    opening = "A user rejected an earlier answer. The output must not have the same fault."
    return "\n\n".join([opening, *quoted])


def _as_text(turns: list[Json]) -> str:
    lines = []
    for turn in turns:
        lines += [turn["content"]] if turn["role"] == "assistant" else []
        calls = (call["function"] for call in _for_api(turn).get("tool_calls", []))
        lines += (f"[calls {call['name']} {call['arguments']}]" for call in calls)
    return "\n".join(filter(None, lines))


def _for_api(turn: Json) -> Json:
    """Convert a turn for a provider's API, which takes a call's arguments as text."""
    sent = {key: value for key, value in turn.items() if key != "name"}
    if "tool_calls" in turn:
        sent["tool_calls"] = list(map(_call_for_api, turn["tool_calls"]))
    return sent


def _call_for_api(call: Json) -> Json:
    arguments = json.dumps(call["function"]["arguments"], ensure_ascii=False)
    return call | {"function": call["function"] | {"arguments": arguments}}
