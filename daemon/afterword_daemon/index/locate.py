"""Finds the conversation to read for a session id, and updates the catalog's row of each copy."""

import random
from collections.abc import Callable

from afterword_daemon.index.catalog import Catalog
from afterword_daemon.index.record import LogState, Record, Root
from afterword_daemon.log.folders import Stamp
from afterword_daemon.sources.protocol import MisplacedLog
from afterword_schemas import codec
from afterword_schemas.base import Json
from afterword_schemas.errors import FormatUnsupported, LogCorrupt, StorageFailed
from afterword_schemas.text import well_formed

DUPLICATE = "duplicate-session"


def locate(
    catalog: Catalog, session_id: str, discover: Callable[[Root, str], None]
) -> Record | None:
    """Return the row of the winning copy. It has no `header` if that is unreadable.

    The row may need indexing. `discover` adds rows for copies that the catalog does not know yet,
    and is not called for the roots after the first that has a copy.
    """
    known = _refreshed(catalog, catalog.copies_of(session_id))
    for root in catalog.roots.values():
        if any(each.root < root or (each.root == root and each.header) for each in known):
            break
        discover(root, session_id)
        seen = {each.id for each in known}
        known += _refreshed(catalog, [r for r in catalog.copies_of(session_id) if r.id not in seen])
    copies = _in_order([each for each in known if each.session_id == session_id])
    for record in reversed(copies):
        if record.header is not None:
            _rank(catalog, record, copies[0])
    return copies[0] if copies else None


def is_superseded(catalog: Catalog, record: Record, discover: Callable[[Root, str], None]) -> bool:
    """Return whether the agent has continued in another file, which the row's stamp cannot show."""
    if not record.root.source.leaves_copies or record.session_id is None:
        return False
    discover(record.root, record.session_id)
    copies = catalog.copies_of(record.session_id)
    return len(copies) > 1 and _in_order(copies)[0].id != record.id


def inspect(root: Root, folder: str, address: str, stamp: Stamp) -> Record:
    """Build a new row for a conversation, from its header alone."""
    source, state = root.source, LogState(stamp, updated_at=stamp.modified_ns // 1_000_000)
    if not source.keeps_history:
        # It may have been rewritten while it had no row, so it must not pass for an earlier one.
        state.rewrites = random.getrandbits(48)
    record = Record(0, root, folder, address, state, None, source.agent_at(address))
    try:
        header = source.header(address)
    except MisplacedLog as misplaced:
        record.problem = _problem(misplaced.code, str(misplaced))
    except (LogCorrupt, FormatUnsupported) as error:
        record.session_id, record.problem = source.id_at(address), error.to_json()
    except OSError as error:
        failure = StorageFailed(f"{address} cannot be read: {error.strerror}.")
        record.session_id, record.problem = source.id_at(address), failure.to_json()
    else:
        if header is not None:
            record.header, record.listed = codec.encode(header), True
            record.session_id = well_formed(record.header_fields().id)
    return record


def start_again(catalog: Catalog, old: Record, stamp: Stamp) -> Record:
    """Replace the row of a conversation that did more than grow."""
    record = inspect(old.root, old.folder, old.address, stamp)
    # A log that was only touched keeps its subscribers.
    touched = old.root.source.keeps_history and stamp[::2] == old.state.stamp[::2]
    record.state.rewrites = old.state.rewrites + (not touched)
    catalog.replace(old, record)
    if old.listed and record.session_id == old.session_id and record.header and not record.listed:
        record.listed = True
        catalog.save(record)
    return record


def _refreshed(catalog: Catalog, records: list[Record]) -> list[Record]:
    """Return the rows whose files still exist, replacing any that must be reindexed."""
    present = []
    for record in records:
        stamp = record.root.source.stamp(record.address)
        if stamp is None:
            catalog.remove(record)
        elif record.header is None or (stamp != record.state.stamp and not record.state.can_resume):
            present.append(start_again(catalog, record, stamp))
        else:
            present.append(record)
    return present


def _in_order(copies: list[Record]) -> list[Record]:
    """Sort copies, with the winner first."""
    return sorted(copies, key=_precedence, reverse=True) if len(copies) > 1 else copies


def _precedence(record: Record) -> tuple[int, bool, str, int]:
    """Rank a copy: the newest if its agent leaves old copies behind, otherwise the first seen."""
    source, place = record.root.source, (-record.root.rank, record.header is not None)
    if source.keeps_history:
        return *place, "", -record.id
    stamp = source.stamp(record.address) or record.state.stamp
    return *place, source.generation(record.address), stamp.modified_ns


def _rank(catalog: Catalog, record: Record, winner: Record) -> None:
    problem = None
    if record is not winner and record.root.source.keeps_history:
        message = f"{record.address} is ignored: {winner.address} has the same session id."
        problem = _problem(DUPLICATE, message)
    if (record.listed, record.problem) != (record is winner, problem):
        record.listed, record.problem, record.state.is_new = record is winner, problem, True
        catalog.save(record)


def _problem(code: str, message: str) -> Json:
    return {"message": message, "data": {"code": code}}
