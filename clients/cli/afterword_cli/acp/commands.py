"""What a person types to Afterword in place of a prompt. None of it reaches the agent."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

from afterword import AfterwordError, Client
from afterword_cli.acp import content
from afterword_cli.acp.recorder import Recorder
from afterword_common.prompts import parse_rating
from afterword_common.wording import rating_not_saved
from afterword_schemas import methods
from afterword_schemas.base import Json
from afterword_schemas.hooks import PromptParams

_OFFERED = {
    "-1": ("Rate the last answer down (or start a prompt with -1:)", "what was wrong"),
    "+1": ("Rate the last answer up (or start a prompt with +1:)", "what was good"),
    "feedback": ("Leave a remark on this conversation, which no model sees", "your remark"),
}
_REMARK = re.compile(r"\s*/feedback(?:\s+|$)(.*)", re.DOTALL)
# An editor puts a slash before a command that was picked from its list, and a space after it.
_PICKED_RATING = re.compile(r"^\s*/([+-]1)(?::|\s|$)")


@dataclass
class Rate:
    typed: str
    note: str | None

    def run(self, client: Client, recorder: Recorder) -> str:
        recorder.store(client)
        params = PromptParams(**recorder.hook_fields(), prompt=self.typed, rate=True)
        return client.request(methods.HOOK_PROMPT, params).block or ""

    def failure(self, reason: str) -> str:
        return rating_not_saved(reason, self.note)


@dataclass
class Remark:
    text: str

    def run(self, client: Client, recorder: Recorder) -> str:
        if not self.text:
            raise AfterwordError("Write it after the command: /feedback TEXT")
        recorder.store(client)
        return client.remark(recorder.find_or_create(client).header.id, self.text)

    def failure(self, reason: str) -> str:
        reply = f"Afterword could not save this remark. {reason}"
        return f"{reply}\nYour remark: {self.text}" if self.text else reply


def typed_in(blocks: Sequence[Json]) -> str:
    """Join what was typed. An editor may put the open file first, and a mention splits the text."""
    from_text = itertools.dropwhile(lambda block: block.get("type") != "text", blocks)
    return "".join(map(content.text_of, from_text))


def parse(blocks: Sequence[Json]) -> Rate | Remark | None:
    typed = typed_in(blocks)
    if remark := _REMARK.fullmatch(typed):
        return Remark(remark[1].strip())
    typed = _PICKED_RATING.sub(r"\1:", typed)
    rating = parse_rating(typed)
    return None if rating is None else Rate(typed, rating[1])


def with_ours(theirs: Sequence[Json]) -> list[Json]:
    """Add our commands to the agent's. Its own `/feedback` can no longer be reached."""
    ours = [
        {"name": name, "description": description, "input": {"hint": hint}}
        for name, (description, hint) in _OFFERED.items()
    ]
    return [command for command in theirs if command.get("name") not in _OFFERED] + ours
