"""Reads one log from its first byte to its last, and says what is wrong with it."""

import glob
import uuid
from collections.abc import Mapping
from typing import NamedTuple

from afterword_daemon.index.catalog import Record
from afterword_daemon.index.folders import OWN, Folder
from afterword_daemon.index.locate import DUPLICATE, inspect
from afterword_daemon.index.state import is_writable
from afterword_daemon.logformat import paths
from afterword_daemon.logformat.frames import Damage, LogFile
from afterword_daemon.logformat.rows import StoredEvent, parse_blocks
from afterword_daemon.maintenance.findings import REPAIR, Finding, Report
from afterword_daemon.platform import disk, system
from afterword_schemas.messages import message_of
from afterword_schemas.text import well_formed

TORN_TAIL, LOG_CORRUPT = "torn-tail", "log-corrupt"
_RESTORE = "Restore it from a backup, or move its folder out of the home, which hides its feedback."


class Identity(NamedTuple):
    session_id: str
    created_at: int
    cwd: str


def check_log(
    folder: Folder, rated: Mapping[Identity, set[str]], seen: dict[str, str], report: Report
) -> None:
    """Adds to `report`, and to `seen`: the path of the log that answers to each session id."""
    stamp = folder.stamp()
    if stamp is None:
        return None
    report.logs += 1
    record = inspect(folder, stamp)

    def find(code: str, message: str, remedy: str, *, is_problem: bool = True) -> None:
        session_id = record.header_fields().id if record.header else None
        report.findings.append(Finding(code, record.path, message, remedy, is_problem, session_id))

    if record.problem is not None:
        code = record.problem["data"]["code"]
        message = record.problem["message"].removesuffix(" Run `afterword doctor`.")
        remedy = _RESTORE if code == LOG_CORRUPT else "The file is left alone."
        return find(code, message.replace(record.path, "It", 1), remedy)
    header = record.header_fields()
    if (winner := seen.setdefault(header.id, record.path)) != record.path:
        message = f"It is ignored, because {winner} has the same session id."
        return find(DUPLICATE, message, "Nothing needs doing if it is a copy.", is_problem=False)
    try:
        count, answers, damage = _read(record)
    except OSError as error:
        return find("storage-failed", f"It cannot be read: {error.strerror}.", _RESTORE)
    report.events += count
    repairable = is_writable(folder.home.rank, record.state)
    if damage is not None and not damage.tail:
        message = f"It is damaged at byte {damage.offset}: {damage.reason}."
        message += f" The first {count} events are intact and can be read."
        copy = recovered_id(header.id)
        remedy = f"{REPAIR} copies those to a new session and leaves this log alone."
        if folder._replace(name=paths.session_folder(copy)).stamp():
            remedy = f"Session {copy} is a copy of those, with their feedback."
        return find(LOG_CORRUPT, message, f"{remedy} {_RESTORE}" if repairable else _RESTORE)
    if damage is not None and folder.home.rank == OWN and not _is_being_written(record):
        message = (
            f"It ends in {stamp.size - damage.offset} unreadable bytes, from byte {damage.offset}, "
            f"as an interrupted write leaves. The {count} events before them are intact."
        )
        remedy = (
            f"{REPAIR}, or the next append, saves those bytes beside the log and cuts them off."
        )
        find(
            TORN_TAIL, message, remedy if repairable else "They are ignored.", is_problem=repairable
        )
    identity = Identity(header.id, header.created_at, well_formed(header.cwd or ""))
    if lost := rated.get(identity, set()) - answers:
        message = f"It no longer holds the rated answers {', '.join(sorted(lost))}."
        find("target-missing", message, "Restore it from a backup. The ratings are kept.")
    for saved in sorted(glob.glob(f"{glob.escape(folder.path)}/unwritten-from-*.saved")):
        message = f"Another program changed it, so acknowledged events were saved in {saved}."
        find("unwritten-events", message, "Append them again if they matter, and remove that file.")
    return None


def recovered_id(session_id: str) -> str:
    """The id of the copy of a damaged log's start. A second repair arrives at the same one."""
    name = f"{session_id}-recovered"
    fits = len(paths.session_folder(name)) <= paths.MAX_NAME_BYTES
    return name if fits else str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _read(record: Record) -> tuple[int, set[str], Damage | None]:
    """The number of intact events, the ids of the answers among them, and what stopped it."""
    stamp, count, answers = record.state.stamp, 0, set()
    with disk.opened(record.path) as fd:
        file = LogFile(fd, stamp.size, compressed=stamp.file.endswith(".zstd"))
        try:
            for row in parse_blocks(file.blocks(record.state.resume), 0):
                count, event = row.stop, row.content
                if isinstance(event, StoredEvent) and event.type == "assistant/message":
                    answers.add(str(message_of(event.type, event.data).get("id")))
        except Damage as damage:
            return count, answers, damage
    return count, answers, None


def _is_being_written(record: Record) -> bool:
    locked = system.is_locked(f"{record.folder.path}/{paths.LOCK_NAME}")
    return locked or record.folder.stamp() != record.state.stamp
