"""Answers a render request from the transcript element, keeping the request's order."""

import json

from afterword_cli.ui.rendering.markdown import markdown
from afterword_cli.ui.rendering.tools import describe


def answer(request: bytes) -> str:
    """Render `{texts, calls: [{name, arguments}]}` as `{texts, calls}`, or return `{error}`.

    The standard library's JSON is used because it lets the lone surrogates of a log through.
    """
    try:
        asked = json.loads(request)
        texts = [markdown(text) for text in asked["texts"]]
        calls = [describe(call["name"], call["arguments"]) for call in asked["calls"]]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        return json.dumps({"error": f"This is not a request to render: {error!r}."})
    return json.dumps({"texts": texts, "calls": calls})
