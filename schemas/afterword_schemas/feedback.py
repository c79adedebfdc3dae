"""Params and results of `messageFeedback.*`, `command.*` and `feedback.*`."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from afterword_schemas.base import Absent, Id, PageSize, Params, Positive, Result, Time
from afterword_schemas.sessions import RepeatableParams, SessionParams, Subscribed
from afterword_schemas.sharing import SharingMode

MAX_REMARK_BYTES = 64 * 1024
MAX_OBSERVATION_CHARS = 500
MAX_BETTER_BYTES = 256 * 1024

Rating = Literal["positive", "negative"]
Category = Literal[
    "task-result",
    "instruction-following",
    "product-interaction",
    "service-stability",
    "resource-cost",
    "security-privacy-permission",
    "other",
]
EntryKind = Literal["rating", "remark", "observation"]
GroupBy = Literal["model", "category", "project", "day", "agent", "session"]
DigestScope = Literal["session", "task", "project"]
RecentScope = Literal["session", "task", "global"]
ObservationScope = Literal["session", "global"]


class Item(Result, kw_only=True):
    """The current rating of one message."""

    message_id: Id
    rating: Rating
    note: str | None = None
    category: Category | None = None
    better: str | None = None
    version: Id
    created_at: Time
    updated_at: Time


class Refusal(Result):
    """Why a `messageFeedback` call changed nothing. The other fields depend on `code`."""

    code: Literal[
        "note-blank", "note-too-large", "session-not-found", "target-not-found", "version-conflict"
    ]
    session_id: str | None = None
    message_id: str | None = None
    current: Item | UnsetType | None = UNSET
    max_bytes: int | None = None
    actual_bytes: int | None = None


class ListRatingsParams(SessionParams):
    """With neither `limit` nor `cursor`, every rating comes in one reply."""

    limit: PageSize | None = None
    cursor: str | None = None


class Items(Result):
    items: list[Item]
    next_cursor: str | None = None


class ListOutcome(Result):
    ok: bool
    value: Items | None = None
    error: Refusal | None = None


class PutOutcome(Result):
    ok: bool
    value: Item | None = None
    error: Refusal | None = None


class DeleteOutcome(Result):
    ok: bool
    value: Absent | None = None
    error: Refusal | None = None


class PutParams(SessionParams):
    """`better` is the answer that was wanted instead. It goes with a thumbs-down only."""

    message_id: Id
    rating: Rating
    note: str | None = None
    category: Category | None = None
    if_version: str | None = None
    better: str | None = None


class DeleteParams(SessionParams):
    message_id: Id
    if_version: str | None = None


class RateParams(SessionParams):
    """Without `messageId`, the latest turn is rated.

    With the same thumb, a reason that is left out stays, and an empty text removes it. Going back
    to a thumb restores the reasons that it had. With `ifVersion`, the call fails with
    `version-conflict` unless that is the rating's version; an empty one stands for no rating.
    """

    rating: Rating
    message_id: Id | None = None
    note: str | None = None
    category: Category | Literal[""] | None = None
    better: str | None = None
    if_version: str | None = None


class UndoParams(Params):
    """Without either field, the latest change of any rating is undone."""

    session_id: Id | None = None
    message_id: Id | None = None


class RatingChange(Result):
    """An answer's rating now, and the one that it `replaced`. `answer` is how the answer starts.

    `warning` says that the rating is saved, but its conversation could not be copied yet.
    """

    session_id: str
    message_id: str
    answer: str | None = None
    item: Item | None = None
    replaced: Item | None = None
    warning: str | None = None


class Answer(Result):
    """`text` is how the answer starts. For an answer without text, it names the tool calls."""

    message_id: str
    time: int
    text: str


class LatestAnswer(Result):
    answer: Answer | None = None


class Command(Result):
    name: str
    description: str
    hint: str


class Commands(Result):
    commands: list[Command]


class RemarkParams(RepeatableParams, kw_only=True):
    """`ifSharing` is the mode that the user was shown. In any other mode the remark is refused."""

    if_sharing: SharingMode | None = None


class ExecuteParams(RemarkParams):
    line: str


class CommandResult(Result):
    kind: Literal["success", "error"]
    text: str


class Executed(Result):
    command_id: str
    result: CommandResult


class RecordParams(RemarkParams):
    text: str


class Recorded(Result):
    seq: int | None = None


class Filters(Params, kw_only=True):
    """Each word and "quoted phrase" of `query` must be in the note or the corrected answer.

    `until` is exclusive.
    """

    query: str | None = None
    kind: EntryKind | None = None
    rating: Rating | None = None
    category: Category | None = None
    model: str | None = None
    cwd: str | None = None
    session_id: Id | None = None
    since: Time | None = None
    until: Time | None = None
    agent: str | None = None


class GroupKey(Params):
    """A row of `feedback.stats`. Without `key`, the row of the ratings that have none."""

    by: GroupBy
    key: str | None = None


class SearchParams(Filters, kw_only=True):
    """`group` keeps only the ratings that `feedback.stats` counts in that row."""

    group: GroupKey | None = None
    limit: PageSize | None = None
    cursor: str | None = None


class StatsParams(Filters, kw_only=True):
    group_by: GroupBy


class Entry(Result):
    """One piece of current feedback. `prompt` and `answer` are the first 200 characters.

    If the agent has abandoned a rated answer, `branch` is a kept session that has it at `seq`.
    `shared` is true for a remark that was sent to the collector, or is waiting to be sent.
    """

    kind: EntryKind
    session_id: str
    ts: int
    message_id: str | None = None
    seq: int | None = None
    rating: Rating | None = None
    category: Category | None = None
    note: str | None = None
    model: str | None = None
    prompt: str | None = None
    answer: str | None = None
    version: str | None = None
    created_at: int | None = None
    cwd: str | None = None
    scope: ObservationScope | None = None
    agent: str | None = None
    better: str | None = None
    branch: str | None = None
    shared: bool | None = None


class EntryPage(Result):
    """`total` counts the matches on all pages. `indexing` says that some logs are not read yet."""

    entries: list[Entry]
    next_cursor: str | None = None
    indexing: bool | None = None
    total: int | None = None


class Group(Result):
    """`key` is null for the ratings that have no category, project or model."""

    key: str | None
    positive: int
    negative: int


class Stats(Result):
    groups: list[Group]
    indexing: bool | None = None


class JournalRow(Result):
    """`kind` is `rating`, `deleted`, `consumed`, `recorded`, `remark` or `session-deleted`.

    A row that `feedback.undo` wrote has the cursor of the row that it `undoes`.
    """

    kind: str
    ts: int
    session_id: str
    message_id: str | None = None
    rating: Rating | None = None
    category: Category | None = None
    note: str | None = None
    version: str | None = None
    source: str | None = None
    scope: str | None = None
    created_at: int | None = None
    updated_at: int | None = None
    delivered_to: str | None = None
    seq: int | None = None
    better: str | None = None
    undoes: str | None = None


class FollowParams(Params):
    session_id: Id | None = None
    after_cursor: str | None = None


class JournalParams(FollowParams):
    limit: PageSize | None = None


class JournalPage(Result):
    rows: list[JournalRow]
    cursor: str
    has_more: bool


class Following(Subscribed):
    cursor: str


class FeedbackChanged(Subscribed):
    cursor: str
    row: JournalRow


class DigestParams(SessionParams):
    """`lessons` adds the project's lessons that the conversation lacks, as after a compaction.

    `cwd` and `agent` stand in for the session's own, which need not be stored yet. `compacted`
    is for a host that knows of a compaction before its transcript shows it.
    """

    scope: DigestScope | None = None
    cwd: str | None = None
    max_chars: Annotated[int, Meta(ge=100)] | None = None
    lessons: bool | None = None
    agent: str | None = None
    compacted: bool | None = None


class DigestItem(Params):
    session_id: Id
    message_id: Id
    version: Id


class DigestLesson(Params):
    id: Id
    version: Positive


class Digest(Result):
    """`more` counts what did not fit. `enabled` is given if the request had `lessons` at all."""

    text: str | None
    items: list[DigestItem]
    lessons: list[DigestLesson] | None = None
    more: int | None = None
    enabled: bool | None = None


class ConsumeParams(SessionParams):
    items: Annotated[list[DigestItem], Meta(max_length=1000)]
    lessons: Annotated[list[DigestLesson], Meta(max_length=1000)] | None = None


class ObserveParams(RepeatableParams):
    """A `global` observation needs no stored session, and then its entry's `sessionId` is empty."""

    note: str
    rating: Rating | None = None
    scope: ObservationScope | None = None


class Observed(Result):
    entry: Entry


class RecentParams(Params):
    """The reply is for a model, so its text is masked. `includeNotes` adds `note` and `better`.

    Only the entries of one project have `prompt`, `answer` and `better`: that of `cwd`, or else
    that of `sessionId`.
    """

    session_id: Id | None = None
    scope: RecentScope | None = None
    limit: Annotated[int, Meta(ge=1)] | None = None
    rating: Rating | None = None
    include_notes: bool | None = None
    cwd: str | None = None


class Entries(Result):
    entries: list[Entry]
