"""Messages as `show` and `tail` print them."""

from afterword_cli.terminal.console import wrap
from afterword_cli.terminal.output import local_time, out, say, short_id, verdict
from afterword_common.escaping import harmless, one_line
from afterword_schemas.feedback import Item
from afterword_schemas.messages import (
    blocks_of,
    message_text,
    source_of,
    speaker_of,
    tool_result_of,
)
from afterword_schemas.sessions import Message

_STYLES = {"user": "bold cyan", "assistant": "bold magenta"}
_BRIEF_CHARS = 100


def print_message(entry: Message, rated: Item | None, *, everything: bool) -> None:
    """Print a message. Without `everything`, tool calls, output and context take one line each."""
    message, speaker = entry.message, speaker_of(entry.message)
    text = message_text(tool_result_of(message))
    if speaker not in _STYLES and not everything:
        say(f"  {speaker}: {one_line(text, _BRIEF_CHARS)}", "dim")
        return
    details = [local_time(entry.time)]
    if speaker == "assistant":
        details += [source_of(message, "model") or "", short_id(str(message.get("id", "")))]
    out.print()
    heading = one_line(" · ".join(filter(None, details)))
    out.print((speaker, _STYLES.get(speaker, "bold")), " ", (heading, "dim"))
    if everything:
        for block in blocks_of(message, "reasoning"):
            _indented(str(block.get("text")), "dim italic")
    _indented(text, "")
    for block in blocks_of(message):
        if block.get("type") in ("image", "file"):
            say(f"  [{block['type']}]", "dim")
    for call in blocks_of(message, "tool-call"):
        line = f"{call.get('name')} {call.get('arguments', '')}"
        say(f"  calls {line if everything else one_line(line, _BRIEF_CHARS)}", "dim")
    if rated is not None:
        style = "green" if rated.rating == "positive" else "red"
        _indented(verdict(rated.rating, rated.category, rated.note), style)
        if rated.better:
            _indented(f"Better: {rated.better}", "green")


def _indented(text: str, style: str) -> None:
    """Print text indented, so that no line of a message can be mistaken for a heading."""
    if not text.strip():
        return
    lines = harmless(text.rstrip()).split("\n")
    if out.is_terminal:
        lines = [part for line in lines for part in wrap(line.expandtabs(), max(out.width - 2, 2))]
    out.print(("\n".join(f"  {line}" for line in lines), style))
