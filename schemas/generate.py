"""Writes the files that derive from the method table: python schemas/generate.py"""

import json
import re
import textwrap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import get_args

from afterword_schemas import openrpc
from afterword_schemas.agents import AGENT_NAMES, VARIABLES
from afterword_schemas.base import Json
from afterword_schemas.feedback import Category, Rating
from afterword_schemas.text import CATEGORY_LABELS

_ROOT = Path(__file__).parents[1]
_NOTICE = "Generated from afterword_schemas.methods by schemas/generate.py."


def _choice(words: Iterable[str]) -> str:
    return " | ".join(map(json.dumps, sorted(words)))


_CHOICES = {"Rating": _choice(get_args(Rating)), "Category": _choice(get_args(Category))}


def files() -> dict[Path, str]:
    document = openrpc.document()
    return {
        _ROOT / "schemas/openrpc.json": json.dumps(document, indent=2, ensure_ascii=False) + "\n",
        _ROOT / "docs/methods.md": "\n".join(_reference(document)) + "\n",
        _ROOT / "clients/js/src/protocol.js": "\n".join(_javascript(document)) + "\n",
    }


def _type(schema: Json) -> str:
    """Return a schema's type in TypeScript's notation."""
    if "$ref" in schema:
        return str(schema["$ref"]).rpartition("/")[2]
    if "anyOf" in schema:
        return " | ".join(map(_type, schema["anyOf"]))
    if "enum" in schema:
        spelt = _choice(schema["enum"])
        return next((name for name, known in _CHOICES.items() if known == spelt), spelt)
    match schema.get("type"):
        case "array":
            return f"{_type(schema['items'])}[]"
        case "object":
            return "Record<string, any>"
        case "integer":
            return "number"
        case kind:
            return kind or "any"


def _fields(schema: Json) -> Iterator[tuple[str, str]]:
    """Yield names and types. An optional field's name ends in `?`, and results omit it if null."""
    for name, field in schema["properties"].items():
        spelt = _type(field)
        if "default" in field:
            spelt = " | ".join(part for part in spelt.split(" | ") if part != "null")
        yield name if name in schema["required"] else f"{name}?", spelt


def _results(method: Json) -> list[Json]:
    """Return the usual result, and then any for params that name a `format`."""
    schema = method["result"]["schema"]
    return list(schema.get("anyOf", [schema]))


def _javascript(document: Json) -> Iterator[str]:
    def typedef(name: str, about: str | None, fields: list[tuple[str, str]]) -> Iterator[str]:
        yield "\n/**"
        yield from textwrap.wrap(about or "", 100, initial_indent=" * ", subsequent_indent=" * ")
        if not fields:
            yield f" * @typedef {{Record<string, never>}} {name}"
        else:
            yield " * @typedef {{"
            yield from (f" *   {key}: {spelt}," for key, spelt in fields)
            yield f" * }}}} {name}"
        yield " */"

    methods = document["methods"]
    yield f"// {_NOTICE}\n"
    yield f"export const VERSION = {json.dumps(document['info']['version'])};\n"
    yield "/** Methods that are not sent again when their reply is lost. */"
    once = [method["name"] for method in methods if not method["x-repeatable"]]
    yield f"export const UNREPEATABLE = new Set({json.dumps(once, indent=2)});\n"
    yield "/** Those of them that are safe to repeat with a `writerId` and a `counter`. */"
    numbered = [m["name"] for m in methods if any(p["name"] == "counter" for p in m["params"])]
    yield f"export const NUMBERED = new Set({json.dumps(numbered, indent=2)});\n"
    labels = json.dumps(CATEGORY_LABELS, indent=2, ensure_ascii=False)
    yield f"export const CATEGORY_LABELS = {labels};"
    yield f"export const AGENT_NAMES = {json.dumps(AGENT_NAMES, indent=2)};"
    yield f"export const AGENT_VARIABLES = {json.dumps(VARIABLES, indent=2)};"
    yield from (f"\n/** @typedef {{{spelt}}} {name} */" for name, spelt in _CHOICES.items())
    for name, schema in document["components"]["schemas"].items():
        fields = list(_fields(schema))
        if schema.get("additionalProperties") is False:
            fields = [(key, f"{spelt} | null" if "?" in key else spelt) for key, spelt in fields]
        yield from typedef(name, schema.get("description"), fields)
    calls = [
        (
            json.dumps(method["name"]),
            f"{{params: {_type(method['x-params'])}, result: {_type(_results(method)[0])}}}",
        )
        for method in methods
    ]
    yield from typedef("Methods", None, calls)
    sent = [(json.dumps(n["name"]), _type(n["params"])) for n in document["x-notifications"]]
    yield from typedef("Notifications", None, sent)


def _reference(document: Json) -> Iterator[str]:
    schemas = document["components"]["schemas"]

    def inline(reference: Json) -> str:
        name = _type(reference)
        if name not in schemas:
            return "an object"
        listed = [f"`{key}: {spelt}`" for key, spelt in _fields(schemas[name])]
        about = schemas[name].get("description", "").replace("\n", " ")
        return f"{', '.join(listed)}. {about}".strip() if listed else "`{}`."

    yield f"<!-- {_NOTICE} -->\n\n# Methods\n"
    yield "`?` marks an optional field. [The protocol](protocol.md) has the rules behind these, and"
    yield "[openrpc.json](../schemas/openrpc.json) the exact ranges."
    for method in document["methods"]:
        yield f"\n## {method['name']}\n\n{method['summary']}"
        if not method["x-repeatable"]:
            yield "Not safe to repeat blindly after a lost reply."
        yield f"\n- Params: {inline(method['x-params'])}"
        plain, *formatted = _results(method)
        yield f"- Result: {inline(plain)}"
        yield from (f"- Result with `format`: {inline(each)}" for each in formatted)
    yield "\n# Notifications"
    for notification in document["x-notifications"]:
        yield f"\n## {notification['name']}\n\n{notification['summary']}\n"
        yield f"- Params: {inline(notification['params'])}"
    yield "\n# Types\n"
    yield from (f"- **{name}**: `{spelt}`." for name, spelt in _CHOICES.items())
    nested = re.findall(r"#/components/schemas/(\w+)", json.dumps(schemas))
    for name in sorted(set(nested)):
        yield f"- **{name}**: {inline({'$ref': name})}"
    yield "\n# Errors\n\n| `code` | `data.code` | Meaning |\n|---|---|---|"
    for word, error in document["components"]["errors"].items():
        yield f"| {error['code']} | `{word}` | {error['message']} |"


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
