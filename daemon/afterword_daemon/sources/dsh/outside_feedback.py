"""Feedback that DSH and its plugin wrote, as changes for the feedback store to import. No I/O."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from afterword_schemas.base import Problem
from afterword_schemas.feedback import Category, Item, ObservationScope, Rating
from afterword_schemas.text import CATEGORY_LABELS, is_well_formed, trim, well_formed

SIDECAR, LOG, PLUGIN = "dsh-sidecar", "dsh-log", "dsh-plugin"


class Put(NamedTuple):
    item: Item
    source: str
    path: str


class Delete(NamedTuple):
    message_id: str
    time: int
    source: str


class Remark(NamedTuple):
    subject: str
    time: int
    seq: int
    text: str | None
    category: Category | None


class Observation(NamedTuple):
    time: int
    note: str
    rating: Rating | None
    scope: ObservationScope


class Consumed(NamedTuple):
    time: int
    message_id: str
    version: str | None
    delivered_to: str | None


class SidecarRow(NamedTuple):
    """All the messages that the sidecar rates.

    A rating that is not among them was deleted by `time`.
    """

    message_ids: frozenset[str]
    time: int


FeedbackChange = Put | Delete | Remark | Observation | Consumed | SidecarRow


@dataclass
class SideFeedback:
    """One session's changes from files beside the logs. `mark` changes when they do."""

    mark: str
    before_log: list[FeedbackChange] = field(default_factory=list)
    after_log: list[FeedbackChange] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


def read_item(value: Any) -> Item:
    """Parse one of DSH's rating items. Raises `ValueError`."""
    if isinstance(value, dict):
        value = {**value, "category": read_category(value.get("category"))}
    item = msgspec.convert(value, Item)
    if not is_well_formed(item.message_id + item.version):
        raise ValueError("an id holds half of a surrogate pair")
    item.note = well_formed(item.note) if item.note and trim(item.note) else None
    return item


def read_category(value: Any) -> Any:
    """Parse a category. One that only a later DSH knows becomes `other`, so the rating is kept."""
    if not isinstance(value, str):
        return None
    return value if value in CATEGORY_LABELS else "other"
