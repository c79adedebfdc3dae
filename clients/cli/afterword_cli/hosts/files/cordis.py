"""Plugins in DSH's cordis.patch.yml, which is a YAML list of patches.

Ours is one patch, added and removed as lines. The file may hold `!!js` expressions, so it is only
ever parsed into nodes, and never written out again from them.
"""

import textwrap

import yaml

from afterword_cli.hosts.files.part import Made, Part, Uneditable
from afterword_schemas.base import Json

_EMPTY_LIST = "[]"


class CordisPlugins(Part):
    def __init__(self, path: str, plugins: list[Json]) -> None:
        super().__init__("The plugins for the hook and the MCP server", path)
        patch = [{"insert": plugins}]
        self._patch = yaml.safe_dump(patch, sort_keys=False, allow_unicode=True, width=2**20)

    def added(self, text: str, made: Made) -> str:
        root = _patches(text)
        if (span := _our_span(text, root)) is None:
            span = len(text), len(text)
            if root is not None and root.flow_style:
                span = _lines(text, root.start_mark.index, root.end_mark.index)
                if text[slice(*span)].strip() != _EMPTY_LIST:
                    raise Uneditable("Its list is written in brackets. Write it with dashes.")
                made.add(_EMPTY_LIST)
        before, after = text[: span[0]], text[span[1] :]
        before += "\n" if before and not before.endswith("\n") else ""
        indent = " " * (root.start_mark.column if root else 0)
        new = before + textwrap.indent(self._patch, indent) + after
        # A `...` that ends the document would leave ours outside the list.
        _patches(new)
        return new

    def removed(self, text: str, made: Made) -> str:
        root = _patches(text)
        if root is None or (span := _our_span(text, root)) is None:
            return text
        was_empty = _EMPTY_LIST in made and len(root.value) == 1
        made.discard(_EMPTY_LIST)
        return text[: span[0]] + f"{_EMPTY_LIST}\n" * was_empty + text[span[1] :]

    def found(self, text: str) -> list[str] | None:
        return None if _our_span(text, _patches(text)) is None else []


def _patches(text: str) -> yaml.SequenceNode | None:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise Uneditable(f"It is not valid YAML: {' '.join(str(error).split())}") from None
    if root is not None and not isinstance(root, yaml.SequenceNode):
        raise Uneditable("It is not a list of patches.")
    return root


def _our_span(text: str, root: yaml.SequenceNode | None) -> tuple[int, int] | None:
    for patch in root.value if root else []:
        plugins = _field(patch, "insert")
        if not isinstance(plugins, yaml.SequenceNode):
            continue
        ids = [_field(plugin, "id") for plugin in plugins.value]
        ours = [node is not None and str(node.value).startswith("afterword-") for node in ids]
        if any(ours):
            if not all(ours) or (root and root.flow_style):
                raise Uneditable("It lists Afterword's plugins among others. Take them out.")
            return _lines(text, patch.start_mark.index, _end_of(patch))
    return None


def _field(node: yaml.Node, name: str) -> yaml.Node | None:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return next((value for key, value in pairs if key.value == name), None)


def _end_of(node: yaml.Node) -> int:
    """Return where a node's content ends. A block's own end includes the comments after it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    return int(node.end_mark.index)


def _lines(text: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span to whole lines."""
    return text.rfind("\n", 0, start) + 1, text.find("\n", end) + 1 or len(text)
