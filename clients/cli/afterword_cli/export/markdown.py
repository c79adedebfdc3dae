"""One conversation with its feedback, to attach to a bug report.

Whatever anyone wrote stands in code, where no renderer takes it for markup, a link, an image to
fetch or a mention.
"""

import re
from collections.abc import Iterator

from afterword_cli.export.reading import Export
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_cli.terminal.output import THUMBS, local_time
from afterword_common.chat import templates
from afterword_common.escaping import harmless, one_line
from afterword_schemas import codec
from afterword_schemas.feedback import Entry
from afterword_schemas.messages import blocks_of, source_of, speaker_of, tool_result_of
from afterword_schemas.sessions import Message, MessagesParams
from afterword_schemas.text import CATEGORY_LABELS

_FOLDED = {"tool": "Tool result", "context": "Context", "system": "System", "developer": "System"}
_HEADINGS = {"positive": "Thumbs-up", "negative": "Thumbs-down"}


def markdown(export: Export) -> Iterator[bytes]:
    session_id = export.filters.get("session_id")
    if session_id is None:
        raise Failure("Markdown shows one conversation. Choose it with --session.", USAGE)
    return (f"{part}\n\n".encode() for part in _Report(export, session_id).parts())


class _Report:
    def __init__(self, export: Export, session_id: str) -> None:
        self._export = export
        self._id = session_id

    def parts(self) -> Iterator[str]:
        request, messages = self._export.messages(MessagesParams(self._id))
        entries = sorted(self._export.entries(), key=lambda entry: (entry.seq or 0, entry.ts))
        placed = [entry for entry in entries if entry.seq is not None and not entry.branch]
        apart = [entry for entry in entries if entry.seq is None or entry.branch]
        yield from self._heading()
        if system := templates.system_prompt(request, []):
            yield self._folded("System prompt", system)
        for message in messages:
            while placed and (placed[0].seq or 0) < message.seq:
                yield from self._feedback(placed.pop(0))
            self._export.rows += 1
            yield from self._message(message)
        for entry in placed:
            yield from self._feedback(entry)
        if apart:
            yield "## Other feedback"
        for entry in apart:
            yield from self._feedback(entry)
            if entry.answer:
                yield "On an answer that the agent has since abandoned, which began:"
                yield self._block(entry.answer)

    def _heading(self) -> Iterator[str]:
        summary = self._export.client.session(self._id)
        facts = {
            "Session": self._id,
            "Agent": summary.agent,
            "Folder": summary.header.cwd,
            "Started": local_time(summary.header.created_at),
        }
        yield f"# {self._inline(summary.title)}" if summary.title else "# Conversation"
        yield "\n".join(f"- {name}: {self._inline(fact)}" for name, fact in facts.items() if fact)

    def _message(self, found: Message) -> Iterator[str]:
        message, speaker = found.message, speaker_of(found.message)
        text = templates.content_of(message)
        if speaker in _FOLDED:
            failed = tool_result_of(message).get("isError")
            yield self._folded("Tool error" if failed else _FOLDED[speaker], text)
            return
        model = source_of(message, "model")
        details = [speaker.title(), local_time(found.time), model and self._inline(model)]
        yield "## " + " · ".join(filter(None, details))
        for block in blocks_of(message, "reasoning"):
            if block.get("text"):
                yield self._folded("Reasoning", str(block["text"]))
        if text.strip():
            yield self._block(text)
        for call in blocks_of(message, "tool-call"):
            given = call.get("arguments", "")
            yield f"Calls {self._inline(str(call.get('name')))}:"
            yield self._block(given if isinstance(given, str) else codec.encode(given).decode())

    def _feedback(self, entry: Entry) -> Iterator[str]:
        kind = _HEADINGS.get(entry.rating or "") if entry.kind == "rating" else entry.kind.title()
        label = entry.category and CATEGORY_LABELS[entry.category]["en"]
        details = [f"{THUMBS[entry.rating]} {kind}".strip(), label, local_time(entry.ts)]
        yield "### " + " · ".join(filter(None, details))
        if entry.note:
            yield self._block(entry.note)
        if entry.better:
            yield "A better answer:"
            yield self._block(entry.better)

    def _folded(self, label: str, text: str) -> str:
        return f"<details><summary>{label}</summary>\n\n{self._block(text)}\n\n</details>"

    def _block(self, text: str) -> str:
        text = harmless(self._export.masked(text)).strip("\n")
        fence = _longer_than_any_in(text, least=3)
        return f"{fence}text\n{text}\n{fence}"

    def _inline(self, text: str) -> str:
        text = one_line(self._export.masked(text))
        ticks = _longer_than_any_in(text, least=1)
        return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max(least, 1 + max(map(len, re.findall("`+", text)), default=0))
