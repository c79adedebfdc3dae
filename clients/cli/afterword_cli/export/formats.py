"""The export formats, each a generator of bytes."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator

import msgspec

from afterword_cli.export import training
from afterword_cli.export.columns import lines_with_types_first
from afterword_cli.export.evals import evals
from afterword_cli.export.markdown import markdown
from afterword_cli.export.reading import Export
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_cli.terminal.output import json_line, local_time
from afterword_common.chat import templates
from afterword_common.escaping import harmless
from afterword_schemas.base import Json

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_CSV_COLUMNS = [
    "kind",
    "rating",
    "category",
    "note",
    "model",
    "prompt",
    "answer",
    "cwd",
    "sessionId",
    "messageId",
    "agent",
    "better",
]
_JOURNAL_KINDS = ("rating", "consumed", "deleted", "recorded")
_JOURNAL_FILTERS = {"session_id", "since", "until"}

Format = Callable[[Export], Iterator[bytes]]


def _dataset(rows: Callable[[Export], Iterator[Json]]) -> Format:
    return lambda export: lines_with_types_first(map(export.counted, rows(export)))


def _jsonl(export: Export) -> Iterator[Json]:
    for entry in export.entries():
        request, messages = export.transcript(entry) or (None, None)
        system = templates.system_prompt(request, messages or [])
        yield {**msgspec.to_builtins(entry), "system": system, "conversation": messages}


def _csv(export: Export) -> Iterator[bytes]:
    """Yield CSV with a BOM, without which Excel assumes the system's legacy encoding."""
    yield codecs.BOM_UTF8 + _csv_row(["time", *_CSV_COLUMNS])
    for entry in export.entries():
        fields = export.counted(msgspec.to_builtins(entry))
        time = local_time(entry.ts, "%Y-%m-%d %H:%M:%S")
        yield _csv_row([time, *(fields.get(column, "") for column in _CSV_COLUMNS)])


def _journal(export: Export) -> Iterator[bytes]:
    filters = export.filters
    if any(value is not None and key not in _JOURNAL_FILTERS for key, value in filters.items()):
        raise Failure("The journal can be filtered by --session, --since and --until only.", USAGE)
    since, until = filters.get("since") or 0, filters.get("until")
    yield b"# Feedback journal, exported by Afterword. One JSON object a line, oldest first.\n"
    for row in export.client.journal(filters.get("session_id")):
        if row.kind in _JOURNAL_KINDS and since <= row.ts and (until is None or row.ts < until):
            yield json_line(export.counted(msgspec.to_builtins(row)))


def _csv_row(values: Iterable[str]) -> bytes:
    """Quote every cell, so that a spreadsheet that splits on `;` finds no formula after one."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerow(map(_cell, values))
    return text.getvalue().encode()


FORMATS: dict[str, Format] = {
    "kto": _dataset(training.kto),
    "dpo": _dataset(training.dpo),
    "sft": _dataset(training.sft),
    "evals": lambda export: map(json_line, evals(export)),
    "jsonl": _dataset(_jsonl),
    "csv": _csv,
    "markdown": markdown,
    "journal": _journal,
}


def _cell(text: str) -> str:
    """Escape a cell, adding a leading apostrophe if a spreadsheet would take it for a formula."""
    text = harmless(text)
    return "'" + text if _FORMULA.match(text) else text
