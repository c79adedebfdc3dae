"""Checks one log from its first byte to its last, and defines what `afterword doctor` reports."""

import contextlib
import glob
import os
import uuid
from collections.abc import Collection
from dataclasses import dataclass, field

from afterword_daemon.index.locate import DUPLICATE
from afterword_daemon.index.record import KEPT, OWN, Record
from afterword_daemon.log import paths
from afterword_daemon.log.folders import newest_log
from afterword_daemon.log.recovery import UNWRITTEN
from afterword_daemon.platform import system
from afterword_daemon.sources.dsh.reading import end_of_frames
from afterword_schemas.base import Result
from afterword_schemas.errors import FormatUnsupported, LogCorrupt
from afterword_schemas.messages import message_of

REPAIR = "`afterword doctor --repair`"


class Finding(Result):
    """What is wrong, where, and what to do. Without `is_problem` it is only information."""

    code: str
    path: str
    message: str
    remedy: str
    is_problem: bool
    session_id: str | None = None


class Report(Result):
    logs: int
    events: int
    ratings: int
    findings: list[Finding]


TORN_TAIL, LOG_CORRUPT, LOG_BEHIND = "torn-tail", "log-corrupt", "log-behind"
_RESTORE = "Restore it from a backup, or move its folder out of the home, which hides its feedback."
APPEND_AGAIN = "Append them again if they matter, and remove that file."


@dataclass
class Readable:
    """What the logs that were checked so far hold."""

    addresses: dict[str, str] = field(default_factory=dict)
    """The file that is read for each session id."""
    answers: dict[str, set[str]] = field(default_factory=dict)
    """By session id, the rated answers in that file."""
    copied: dict[str, set[str]] = field(default_factory=dict)
    """By session id, the rated answers in its kept copy."""


def check_log(
    record: Record, rated: set[str], unsettled: Collection[str], seen: Readable, report: Report
) -> None:
    """Add a log's problems to `report`, and those of the `rated` answers that it holds to `seen`.

    `unsettled` are the sessions that a killed daemon left in the write-ahead log.
    """
    if record.header is None and record.problem is None:
        return None
    report.logs += 1

    def find(code: str, message: str, remedy: str, *, is_problem: bool = True) -> None:
        session_id = record.session_id if record.header else None
        report.findings.append(
            Finding(code, record.address, message, remedy, is_problem, session_id)
        )

    if record.problem is not None:
        code = record.problem["data"]["code"]
        remedy = _RESTORE if code == LOG_CORRUPT else "The file is left alone."
        return find(code, _about_it(record.problem["message"], record), remedy)
    header = record.header_fields()
    if (winner := seen.addresses.setdefault(header.id, record.address)) != record.address:
        if record.root.rank == KEPT:
            with contextlib.suppress(OSError):
                seen.copied[header.id] = rated & _read(record)[0]
        if record.root.source.keeps_history:
            message = f"It is ignored, because {winner} has the same session id."
            find(DUPLICATE, message, "Nothing needs doing if it is a copy.", is_problem=False)
        return None
    try:
        answers, damage = _read(record)
    except OSError as error:
        return find("storage-failed", f"It cannot be read: {error.strerror}.", _RESTORE)
    report.events += record.state.next_seq
    if record.writable and header.id in unsettled:
        message = "The daemon was stopped before this log was synced. Nothing is lost."
        remedy = f"The next start, or {REPAIR}, completes it from the write-ahead log."
        return find(LOG_BEHIND, message, remedy, is_problem=False)
    if damage is not None:
        return find(LOG_CORRUPT, _about_it(damage, record), _remedy_for_damage(record))
    for problem in record.state.skipped:
        find(problem.code, problem.message, "The rest is read.", is_problem=False)
    if tail := _torn_tail(record):
        remedy = (
            f"{REPAIR}, or the next append, saves those bytes beside the log and cuts them off."
        )
        remedy = remedy if record.writable else "They are ignored."
        find(TORN_TAIL, tail, remedy, is_problem=record.writable)
    seen.answers[header.id] = rated & answers
    if record.root.rank == KEPT:
        seen.copied[header.id] = rated & answers
    pattern = os.path.join(glob.escape(record.folder), f"{UNWRITTEN}-*.saved")
    for saved in sorted(glob.glob(pattern)) if record.root.rank == OWN else ():
        message = f"Some acknowledged events no longer fitted it, and were saved in {saved}."
        find("unwritten-events", message, APPEND_AGAIN)
    return None


def recovered_id(session_id: str) -> str:
    """Return the id for a copy of a damaged log's intact events, the same in every repair."""
    name = f"{session_id}-recovered"
    fits = len(paths.session_folder(name)) <= paths.MAX_NAME_BYTES
    return name if fits else str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _read(record: Record) -> tuple[set[str], str | None]:
    """Read a log into `record.state`. Return its intact answers' ids, and the error if any."""
    answers, state = set(), record.state
    try:
        for portion in record.root.source.read(record.address, None):
            state.next_seq, state.checkpoint = portion.next_seq, portion.checkpoint
            state.skipped += portion.problems[: max(0, 3 - len(state.skipped))]
            for event in portion.events:
                if event.type == "assistant/message":
                    answers.add(str(message_of(event.type, event.data).get("id")))
    except (LogCorrupt, FormatUnsupported) as error:
        return answers, error.message
    return answers, None


def _about_it(message: str, record: Record) -> str:
    return message.removesuffix(" Run `afterword doctor`.").replace(record.address, "It", 1)


def _remedy_for_damage(record: Record) -> str:
    if not record.writable:
        return _RESTORE
    copy = recovered_id(record.header_fields().id)
    project = os.path.dirname(record.folder)
    if any(newest_log(os.path.join(project, name)) for name in paths.folder_names(copy)):
        return f"Session {copy} is a copy of those, with their feedback. {_RESTORE}"
    return f"{REPAIR} copies those to a new session and leaves this log alone. {_RESTORE}"


def _torn_tail(record: Record) -> str | None:
    state = record.state
    if record.root.rank != OWN or state.checkpoint is None:
        return None
    end = end_of_frames(state.checkpoint)
    is_being_written = (
        system.is_locked(os.path.join(record.folder, paths.LOCK_NAME))
        or record.root.source.stamp(record.address) != state.stamp
    )
    if end >= state.stamp.size or is_being_written:
        return None
    return (
        f"It ends in {state.stamp.size - end} unreadable bytes, from byte {end}, as an interrupted "
        f"write leaves. The {state.next_seq} events before them are intact."
    )
