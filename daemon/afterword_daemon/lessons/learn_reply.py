"""Verifies a model's reply to `afterword learn`, and stores its rules as proposals.

Nothing in a reply is trusted. A rule is kept only with a quote that occurs in the material, and its
check only if that compiles.
"""

import contextlib
import itertools
import json
import re
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from afterword_daemon.common import projects, words
from afterword_daemon.feedback import suggestion_store
from afterword_daemon.feedback.digest_text import flatten
from afterword_daemon.feedback.suggestion_store import StoredProposal
from afterword_daemon.lessons import checks, similarity, suggestions
from afterword_daemon.lessons.learn_material import Item
from afterword_daemon.lessons.learn_request import INERT_AT
from afterword_schemas.checks import Check, has_check
from afterword_schemas.errors import InvalidParams
from afterword_schemas.learning import Learned, Rejection
from afterword_schemas.lessons import MAX_LESSON_CHARS, Quote
from afterword_schemas.text import well_formed

_MAX_RULES, _MAX_QUOTES, _MAX_JSON_STARTS = 100, 50, 2000
# A shorter quote, such as "no", would be found in some prompt by chance.
_MIN_QUOTE_BYTES = 8
_SHOWN_CHARS = 200
_CHECK_KEYS = ("command", "adds", "removes", "finishWith", "path")
_OBJECT_START = re.compile(r'\{\s*"')


class Proposal(NamedTuple):
    text: str
    check_json: str | None
    quotes: list[Quote]


class Verified(NamedTuple):
    proposals: list[Proposal]
    rejected: list[Rejection]
    is_credible: bool
    """False if the reply has rules but not one real quote, so the model did not do the job."""


def parse(reply: str) -> list[Any]:
    """Return the rules of the reply's last `{"lessons": [...]}`, which prose may surround."""
    decoder, found, end = json.JSONDecoder(strict=False), None, 0
    reply = reply.replace(INERT_AT, "@")
    for start in itertools.islice(_OBJECT_START.finditer(reply), _MAX_JSON_STARTS):
        if start.start() >= end:
            with contextlib.suppress(ValueError, RecursionError):
                value, end = decoder.raw_decode(reply, start.start())
                found = value["lessons"] if isinstance(value.get("lessons"), list) else found
    if found is None:
        beginning = _clean(reply[: 10 * _SHOWN_CHARS])[:_SHOWN_CHARS]
        said = f'It begins: "{beginning}"' if beginning else "It is empty."
        raise InvalidParams(f'The reply has no complete JSON object with a list "lessons". {said}')
    return list(found[:_MAX_RULES])


def verify(rules: list[Any], items: Sequence[Item]) -> Verified:
    """Look up each rule's quotes in all of the material, and compile its check."""
    folded = [(words.fold(item.text), item) for item in items]
    proposals, rejected, is_credible = [], [], not rules
    for rule in rules:
        fields = rule if isinstance(rule, dict) else {}
        text = _clean(fields["text"]) if isinstance(fields.get("text"), str) else ""
        quotes = _found_quotes(fields.get("quotes"), folded)
        is_credible = is_credible or bool(quotes)
        check_json = reason = None
        if not 0 < len(text) <= MAX_LESSON_CHARS:
            reason = f"A rule needs a text of at most {MAX_LESSON_CHARS} characters."
        elif not quotes:
            reason = "None of its quotes is in what you typed or in the instruction files."
        else:
            try:
                check_json = _compiled(fields.get("check"))
            except (InvalidParams, msgspec.ValidationError) as error:
                reason = f"Its check was discarded. {error}"
            # Agents already get a rule that only a file or a lesson states.
            if check_json or any(quote.session_id for quote in quotes):
                proposals.append(Proposal(text, check_json, quotes))
        if reason:
            rejected.append(Rejection(text[:_SHOWN_CHARS], well_formed(reason)))
    return Verified(proposals, rejected, is_credible)


def store(
    database: sqlite3.Connection, cwd: str, verified: Verified, read: list[Item], position: int
) -> Learned:
    """Store the proposals and mark the items as read.

    `position` is where the journal ended before the material was read. The text of a session that
    was deleted since then must not be stored again.
    """
    rows = database.execute(
        "SELECT session_id FROM deletions UNION SELECT session_id FROM journal"
        " WHERE cursor > ? AND json_extract(row, '$.kind') = 'session-deleted'",
        (position,),
    )
    deleted = {session_id for (session_id,) in rows}
    learned = Learned(0, 0, verified.rejected, verified.is_credible)
    project = projects.main_checkout(cwd)
    # Quotes of this reply are not among these, since one sentence may state two of its rules.
    earlier_quotes = suggestion_store.quotes(database)
    decisions = suggestion_store.decisions(database).values()
    accepted = {each.suggestion for each in decisions if each.state == "accepted"}
    known = {each.id: each for each in suggestions.proposals_in(database, cwd)}
    for text, check_json, all_quotes in verified.proposals:
        if not (quotes := [each for each in all_quotes if each.session_id not in deleted]):
            continue
        new = StoredProposal(
            suggestions.make_id(project, text, check_json or ""), project, text, check_json
        )
        # A check for a rule that was accepted without one is a new suggestion.
        candidates = [
            each
            for each in known.values()
            if each.id not in accepted or each.check_json or not check_json
        ]
        same = [each for each in candidates if suggestions.same_proposal(each, new)] or [
            each for each in candidates if _overlap(earlier_quotes[each.id], quotes)
        ]
        if same:
            new = same[0]._replace(check_json=same[0].check_json or check_json)
        learned.merged += bool(same)
        learned.added += not same
        known[new.id] = new
        suggestion_store.put_proposal(database, new)
        suggestion_store.add_quotes(database, new.id, quotes)
    if verified.is_credible:
        marks = [(item.session_id, item.id) for item in read if item.session_id not in deleted]
        suggestion_store.mark_learned(database, marks)
    return learned


def _found_quotes(claimed: Any, folded: list[tuple[str, Item]]) -> list[Quote]:
    """Find every place of each quote. Case, spacing and quotation marks may differ."""
    found = []
    for quote in _as_list(claimed)[:_MAX_QUOTES]:
        if not isinstance(quote, str):
            continue
        text = _clean(quote).removeprefix("...").removesuffix("...").strip(" …")
        wanted = words.fold(text).rstrip(".")
        if len(wanted.encode()) >= _MIN_QUOTE_BYTES and similarity.has_keywords(text):
            found += [_quote(text, item) for whole, item in folded if wanted in whole]
    return found


def _quote(text: str, item: Item) -> Quote:
    text = text[:MAX_LESSON_CHARS]
    if item.session_id:
        return Quote(text, item.session_id, item.seq, item.time)
    return Quote(text, path=item.source if item.kind == "file" else None)


def _compiled(given: Any) -> str | None:
    """Return the check as JSON, or None if there is none. A model never chooses the mode."""
    if isinstance(given, dict):
        given = {key: _as_list(given[key]) for key in _CHECK_KEYS if given.get(key)}
    check = msgspec.convert(given or {}, Check)
    checks.validate(check)
    if not (check.adds or check.removes or check.finish_with):
        check.path = None
    return msgspec.json.encode(check).decode() if has_check(check) else None


def _overlap(some: list[Quote], others: list[Quote]) -> bool:
    """Return whether two rules rest on the same words of the same message."""
    return any(
        one.text in other.text or other.text in one.text
        for one, other in itertools.product(some, others)
        if (one.session_id, one.time, one.path) == (other.session_id, other.time, other.path)
    )


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _clean(text: str) -> str:
    return flatten(well_formed(text))
