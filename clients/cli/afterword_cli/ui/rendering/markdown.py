"""Markdown as a tree. HTML in it stays text, and nothing in it makes a browser fetch anything."""

import re
from collections.abc import Iterator, Sequence

from markdown_it import MarkdownIt
from markdown_it.token import Token

from afterword_cli.ui.rendering.code import code_block
from afterword_cli.ui.rendering.tree import Node, node

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
# Each level of emphasis nests the tree, and JSON encoders recurse.
_MAX_DEPTH = 40
_WEB_ADDRESS = re.compile(r"(https?://|mailto:)", re.IGNORECASE)
# CommonMark wants a space beside bold text that ends in punctuation, and Chinese has no spaces.
_CJK_BOLD = re.compile(r"\*\*([^*\s][^*]*[\u3000-\u303f\uff00-\uff65”]|[“《（「【][^*]+)\*\*")
# In ASCII only: linkify-it includes the Chinese sentence that follows an address without a space.
_BARE_ADDRESS = re.compile(r"(https?://[\w.~:/?#@!$&+,;=%-]*[\w/=])", re.ASCII)
_TASK_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ "}


def markdown(text: str) -> list[Node]:
    return _nested(_PARSER.parse(text))


def _nested(tokens: Sequence[Token]) -> list[Node]:
    """Turn the parser's flat list of openings and closings into a tree."""
    root: list[Node] = []
    open_nodes = [root]
    for token in tokens:
        parent = open_nodes[-1]
        if token.nesting < 0:
            open_nodes.pop()
        elif token.type == "text":
            in_link = any(opened[:1] == ["a"] for opened in open_nodes[1:])
            parent.extend(_bolded(token.content) if in_link else _linked(token.content))
        elif token.nesting == 0:
            parent.extend(_leaves(token, starts_item=parent[:1] == ["li"] and len(parent) == 2))
        elif token.hidden or len(open_nodes) > _MAX_DEPTH:
            open_nodes.append(parent)
        else:
            open_nodes.append(_opening(token))
            parent.append(open_nodes[-1])
    return root


def _opening(token: Token) -> list[Node]:
    attributes = {name: str(value) for name, value in token.attrs.items()}
    if token.tag == "a":
        return _link(attributes["href"])
    alignment = attributes.get("style", "").removeprefix("text-align:")
    return node(token.tag, start=attributes.get("start"), kind=alignment)


def _leaves(token: Token, *, starts_item: bool) -> list[Node]:
    match token.type:
        case "inline":
            leaves = _nested(token.children or [])
            if starts_item and leaves and isinstance(first := leaves[0], str):
                leaves[0] = _TASK_BOXES.get(first[:4], first[:4]) + first[4:]
            return leaves
        case "fence" | "code_block":
            language = next(iter(token.info.split()), "")
            return [code_block(token.content.removesuffix("\n"), language)]
        case "code_inline":
            return [node("code", token.content)]
        case "image":
            return [_image(str(token.attrs["src"]), token.content)]
        # Models break lines where they mean to, as in a chat.
        case "softbreak" | "hardbreak" | "hr":
            return [node(token.tag)]
        case _:
            return [token.content]


def _linked(text: str) -> Iterator[Node]:
    for at, part in enumerate(_BARE_ADDRESS.split(text)):
        yield from [_link(part, part)] if at % 2 else _bolded(part)


def _bolded(text: str) -> list[Node]:
    parts = enumerate(_CJK_BOLD.split(text))
    return [node("strong", part) if at % 2 else part for at, part in parts if part]


def _link(address: str, *children: Node) -> list[Node]:
    """Render a link. A link to a file, which a page cannot open, only shows its path."""
    if _WEB_ADDRESS.match(address):
        return node("a", *children, href=address)
    return node("span", *children, kind="path", title=_PARSER.normalizeLinkText(address))


def _image(address: str, description: str) -> Node:
    """Render a remote image as a link, since fetching it would leak what a model put in the URL."""
    if address.startswith("data:"):
        return node("img", src=address, alt=description)
    return _link(address, f"🖼 {description or address}")
