"""The OpenRPC document, derived from the method table."""

import inspect
from typing import Any

import msgspec

from afterword_schemas import __version__
from afterword_schemas.base import Json
from afterword_schemas.errors import WIRE_ERRORS
from afterword_schemas.methods import METHODS, NOTIFICATIONS, Method

_REFERENCE = "#/components/schemas/"


def document() -> Json:
    """Return the document. OpenRPC has no notifications, so they are under `x-notifications`."""
    types = [kind for method in METHODS.values() for kind in (method.params, method.result)]
    types += [method.formatted for method in METHODS.values() if method.formatted]
    types += [notification.params for notification in NOTIFICATIONS.values()]
    references, schemas = msgspec.json.schema_components(types, ref_template=_REFERENCE + "{name}")
    reference = dict(zip(types, references, strict=True))
    for schema in schemas.values():
        if "description" in schema:
            schema["description"] = inspect.cleandoc(schema["description"])

    def params(kind: type) -> list[Json]:
        schema = schemas[kind.__name__]
        described = [
            {"name": name, "required": name in schema["required"], "schema": field}
            for name, field in schema["properties"].items()
        ]
        return sorted(described, key=lambda param: not param["required"])

    def result(method: Method[Any, Any]) -> Json:
        plain = reference[method.result]
        return {"anyOf": [plain, reference[method.formatted]]} if method.formatted else plain

    return {
        "openrpc": "1.3.2",
        "info": {
            "title": "Afterword",
            "version": __version__,
            "description": "Generated from afterword_schemas.methods by schemas/generate.py.",
        },
        "methods": [
            {
                "name": method.name,
                "summary": method.summary,
                "paramStructure": "by-name",
                "params": params(method.params),
                "result": {"name": "result", "schema": result(method)},
                "x-params": reference[method.params],
                "x-repeatable": method.repeatable,
            }
            for method in METHODS.values()
        ],
        "x-notifications": [
            {"name": entry.name, "summary": entry.summary, "params": reference[entry.params]}
            for entry in NOTIFICATIONS.values()
        ],
        "components": {
            "schemas": schemas,
            "errors": {
                error.code: {"code": error.number, "message": error.__doc__}
                for error in WIRE_ERRORS
            },
        },
    }
