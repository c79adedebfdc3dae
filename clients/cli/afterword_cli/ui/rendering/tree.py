"""A node is a string of text, or `[tag, attributes, *children]`.

`tree.js` in the JavaScript client builds only the tags and attributes that it lists.
"""

from typing import Any, TypeAlias

Node: TypeAlias = str | list[Any]


def node(tag: str, *children: Node, **attributes: str | None) -> list[Any]:
    """Build a node. `kind` becomes the element's class, and empty attributes are left out."""
    return [tag, {name: value for name, value in attributes.items() if value}, *children]
