"""The method table: the one source for dispatch, OpenRPC, the reference page and typings."""

from typing import Any, Generic, TypeVar

from msgspec import Struct

from afterword_schemas import agents as a
from afterword_schemas import checks as c
from afterword_schemas import daemon as d
from afterword_schemas import feedback as f
from afterword_schemas import hooks as k
from afterword_schemas import learning as g
from afterword_schemas import lessons as n
from afterword_schemas import maintenance as u
from afterword_schemas import recording as r
from afterword_schemas import search as q
from afterword_schemas import sessions as s
from afterword_schemas import sharing as h
from afterword_schemas.base import Absent, Json, Params, Result

P = TypeVar("P", bound=Params)
R = TypeVar("R")


class Method(Struct, Generic[P, R], frozen=True):
    name: str
    params: type[P]
    result: type[R]
    summary: str
    repeatable: bool = True
    """Whether a client that lost the reply may send the request again."""
    formatted: type[Result] | None = None
    """The result when the params name a `format`."""


class Notification(Struct, Generic[R], frozen=True):
    name: str
    params: type[R]
    summary: str


DAEMON_INFO = Method("daemon.info", Params, d.DaemonInfo, "The daemon's version, home and limits.")
DAEMON_AGENTS = Method(
    "daemon.agents",
    a.AgentsParams,
    a.Agents,
    "Which of the agents' usual folders exist, and are attached. No file is opened.",
)
DAEMON_ATTACH = Method(
    "daemon.attach",
    d.AttachParams,
    d.Attached,
    "Read an agent's conversations in place, from now on. Answers when the first scan is done.",
)
DAEMON_DETACH = Method(
    "daemon.detach",
    d.PathParams,
    Result,
    "Stop reading a home. Feedback on its sessions is kept for a later attach.",
)
DAEMON_BACKUP = Method(
    "daemon.backup",
    d.LongJobParams,
    d.BackedUp,
    "Copy the home into a new or empty folder, which then opens as a home.",
    repeatable=False,
)
DAEMON_MERGE = Method(
    "daemon.merge",
    u.MergeParams,
    u.Merged,
    "Merge another home or a backup, or record that a project has moved. Safe to repeat.",
)
DAEMON_PRUNE = Method(
    "daemon.prune",
    u.PruneParams,
    u.Pruned,
    "Erase old sessions, or list those that would be erased.",
)
DAEMON_SHUTDOWN = Method(
    "daemon.shutdown", Params, Result, "Answer, then flush and stop.", repeatable=False
)
RPC_DISCOVER: Method[Params, Json] = Method("rpc.discover", Params, Json, "The OpenRPC document.")

SESSION_CREATE = Method(
    "session.create",
    s.CreateParams,
    s.Created,
    "Create a session, on disk when answered. The id defaults to a UUID.",
    repeatable=False,
)
SESSION_APPEND = Method(
    "session.append",
    s.AppendParams,
    s.Appended,
    "Append events, all or none. Those below `durableSeq` are on disk.",
    repeatable=False,
)
SESSION_RECORD = Method(
    "session.record",
    r.ChatParams,
    r.RecordedChat,
    "Store what is new in an app's message list, durably. Creates the session, or forks it where "
    "the list diverges from it.",
)
SESSION_FLUSH = Method(
    "session.flush", s.SessionParams, s.Flushed, "Answer once all earlier appends are on disk."
)
SESSION_READ_FROM = Method(
    "session.readFrom",
    s.ReadParams,
    s.EventPage,
    "A page of durable events. `nextSeq` is the next page's `fromSeq`.",
)
SESSION_GET = Method("session.get", s.SessionParams, s.Summary, "The summary of one session.")
SESSION_LIST = Method(
    "session.list", s.ListParams, s.SessionPage, "Sessions, newest activity first, 100 by default."
)
SESSION_SEARCH = Method(
    "session.search",
    q.SessionSearchParams,
    q.HitPage,
    "Prompts and answers that hold some words, newest first, 20 by default.",
)
SESSION_MESSAGES = Method(
    "session.messages",
    s.MessagesParams,
    s.MessagePage,
    "A page of messages: the `transcript` for people, or what the `model` sees.",
    formatted=r.History,
)
SESSION_FORK = Method(
    "session.fork",
    s.ForkParams,
    s.Forked,
    "Copy the events below `beforeSeq`, a point between turns, into a new session.",
    repeatable=False,
)
SESSION_IMPORT = Method(
    "session.import",
    d.LongJobParams,
    s.Imported,
    "Copy a v0 log file, plain or zstd, into the home. Importing it again adds only new events.",
)
SESSION_DELETE = Method(
    "session.delete",
    s.SessionParams,
    Absent,
    "Erase a session and all feedback on it.",
    repeatable=False,
)
SESSION_SUBSCRIBE = Method(
    "session.subscribe",
    s.SubscribeParams,
    s.SubscribedToSession,
    "Get every event from `fromSeq` on as `session.events`, as it becomes durable.",
)
SESSION_WATCH = Method(
    "session.watch", s.WatchParams, s.Subscribed, "Get `session.changed` for any session."
)
SUBSCRIPTION_CANCEL = Method(
    "subscription.cancel", s.CancelParams, Result, "End a subscription of this connection."
)

RATING_LIST = Method(
    "messageFeedback.list",
    f.ListRatingsParams,
    f.ListOutcome,
    "A session's ratings, in order of first creation.",
)
RATING_PUT = Method(
    "messageFeedback.put",
    f.PutParams,
    f.PutOutcome,
    "Set a message's whole rating if its version is `ifVersion`; without one, only create.",
)
RATING_DELETE = Method(
    "messageFeedback.delete",
    f.DeleteParams,
    f.DeleteOutcome,
    "Withdraw a rating if its version is `ifVersion`. An absent one is a success.",
)

COMMAND_LIST = Method("command.list", Params, f.Commands, "The slash commands.")
COMMAND_EXECUTE = Method(
    "command.execute",
    f.ExecuteParams,
    f.Executed,
    "Run a line such as `/feedback too slow`, and log it.",
    repeatable=False,
)
FEEDBACK_RECORD = Method(
    "feedback.record",
    f.RecordParams,
    f.Recorded,
    "Leave a remark on a session without logging a command.",
    repeatable=False,
)

FEEDBACK_RATE = Method(
    "feedback.rate",
    f.RateParams,
    f.RatingChange,
    "Rate an answer, or the latest turn. A note or category that is left out keeps its value.",
)
FEEDBACK_LATEST_ANSWER = Method(
    "feedback.latestAnswer",
    s.SessionParams,
    f.LatestAnswer,
    "The answer that `feedback.rate` would rate without a `messageId`, if there is one.",
)
FEEDBACK_UNDO = Method(
    "feedback.undo",
    f.UndoParams,
    f.RatingChange,
    "Undo the latest change of a rating. Each call undoes one more.",
    repeatable=False,
)
FEEDBACK_SEARCH = Method(
    "feedback.search",
    f.SearchParams,
    f.EntryPage,
    "Current feedback, newest first, 100 by default.",
)
FEEDBACK_STATS = Method("feedback.stats", f.StatsParams, f.Stats, "Count ratings by group.")
FEEDBACK_JOURNAL = Method(
    "feedback.journal", f.JournalParams, f.JournalPage, "The history of feedback, oldest first."
)
FEEDBACK_SUBSCRIBE = Method(
    "feedback.subscribe",
    f.FollowParams,
    f.Following,
    "Get each journal row after `afterCursor`, or from now, as `feedback.changed`.",
)

FEEDBACK_DIGEST = Method(
    "feedback.digest",
    f.DigestParams,
    f.Digest,
    "A short text of the thumbs-downs that this session has not been given. Changes nothing.",
)
FEEDBACK_CONSUME = Method(
    "feedback.consume", f.ConsumeParams, Result, "Record that a session was given these items."
)
FEEDBACK_OBSERVE = Method(
    "feedback.observe",
    f.ObserveParams,
    f.Observed,
    "Record an opinion given in words, or something learnt.",
    repeatable=False,
)
FEEDBACK_RECENT = Method(
    "feedback.recent",
    f.RecentParams,
    f.Entries,
    "The latest ratings and observations: 5 by default, at most 20.",
)

LESSON_ADD = Method(
    "lesson.add",
    n.AddLessonParams,
    n.OneLesson,
    "Save a lesson that a person wrote or approved. Adding it again only links the `ratings`.",
)
LESSON_LIST = Method(
    "lesson.list", n.ListLessonsParams, n.Lessons, "Lessons, oldest first, with their counts."
)
LESSON_EDIT = Method(
    "lesson.edit", n.EditLessonParams, n.OneLesson, "Reword, move or restore a lesson."
)
LESSON_RETIRE = Method(
    "lesson.retire", n.LessonParams, n.OneLesson, "Stop delivering a lesson. Its history stays."
)
LESSON_BLOCK = Method(
    "lesson.block",
    n.BlockParams,
    n.MergedBlocks,
    "Merge a project's lessons with its instruction files' blocks. Write them, then call it again.",
)
LESSON_SUGGEST = Method(
    "lesson.suggest",
    n.SuggestParams,
    n.Suggestions,
    "Open suggestions: teammates' lessons, then those repeated in most sessions. Stores nothing.",
)

LESSON_ACCEPT = Method(
    "lesson.accept",
    n.AcceptParams,
    n.OneLesson,
    "Turn a suggestion into a lesson.",
    repeatable=False,
)
LESSON_DISMISS = Method("lesson.dismiss", n.DismissParams, Result, "Dismiss a suggestion.")
LESSON_TRY = Method(
    "lesson.try",
    c.TryParams,
    c.Replay,
    "The past calls that a check matches, 20 by default. Changes nothing.",
)
LESSON_SUBSCRIBE = Method(
    "lesson.subscribe", Params, s.Subscribed, "Get `lesson.changed` from now on."
)
LEARN_PREPARE = Method(
    "learn.prepare",
    g.PrepareParams,
    g.LearnBatch,
    "Write a request that asks a model for the rules in a project's prompts. Sends nothing.",
)
LEARN_SUBMIT = Method(
    "learn.submit",
    g.SubmitParams,
    g.Learned,
    "Verify a model's reply, and add its rules to the suggestions.",
)
SESSION_ACTIONS = Method(
    "session.actions",
    c.ActionsParams,
    c.SessionActions,
    "A session's commands and edits, each with the lessons that it broke.",
)

HOOK_START = Method(
    "hook.start",
    k.StartParams,
    k.HookReply,
    "A conversation or subagent starts, or was compacted or rewound.",
    repeatable=False,
)
HOOK_PROMPT = Method(
    "hook.prompt",
    k.PromptParams,
    k.HookReply,
    "A prompt is about to go to the model.",
    repeatable=False,
)
HOOK_TOOL = Method(
    "hook.tool",
    k.ToolParams,
    k.HookReply,
    "A tool call is about to run. Says whether a lesson stops it.",
    repeatable=False,
)
HOOK_TOOL_RESULT = Method(
    "hook.toolResult", k.ToolResultParams, k.HookReply, "A tool call has ended.", repeatable=False
)
HOOK_STOP = Method(
    "hook.stop",
    k.StopParams,
    k.HookReply,
    "The agent is about to end its turn. Says whether a lesson sends it back.",
    repeatable=False,
)
HOOK_PREVIEW = Method(
    "hook.preview",
    k.PreviewHookParams,
    k.HookReply,
    "What `hook.prompt` would answer to an ordinary prompt now. Changes nothing.",
)

SHARING_STATUS = Method(
    "sharing.status",
    Params,
    h.SharingStatus,
    "The mode, what waits to be sent, and the last error.",
)
SHARING_PREVIEW = Method(
    "sharing.preview",
    h.PreviewParams,
    h.Preview,
    "A page of the records that would be sent ahead of a remark made now. Sends nothing.",
)

SESSION_EVENTS = Notification("session.events", s.SessionEvents, "Events that became durable.")
SESSION_CHANGED = Notification(
    "session.changed", s.SessionChanged, "A session's new summary, or null if it is gone."
)
FEEDBACK_CHANGED = Notification("feedback.changed", f.FeedbackChanged, "A new journal row.")
LESSON_CHANGED = Notification(
    "lesson.changed", n.LessonChanged, "Lessons or suggestions changed, or a check matched a call."
)
SUBSCRIPTION_ENDED = Notification(
    "subscription.ended", s.SubscriptionEnded, "The daemon ended a subscription."
)
DAEMON_PROGRESS = Notification("daemon.progress", d.Progress, "The progress of a long call.")

METHODS: dict[str, Method[Any, Any]] = {
    entry.name: entry for entry in list(globals().values()) if isinstance(entry, Method)
}
NOTIFICATIONS: dict[str, Notification[Any]] = {
    entry.name: entry for entry in list(globals().values()) if isinstance(entry, Notification)
}
