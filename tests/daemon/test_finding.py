"""`feedback.search`, `feedback.stats` and `feedback.journal`."""

import collections
import contextlib
import datetime
import itertools
import random
import sqlite3

import pytest

from afterword_common.masking import Masker
from afterword_daemon.feedback import observations, queries
from afterword_daemon.lessons import delivery
from afterword_schemas.feedback import DigestParams, RecentParams, SearchParams, StatsParams
from tests.support import logs
from tests.support.logs import CREATED, answer, item, put_event, question, turn, turns

HOUR = 3_600_000
NOTES = ["Too SLOW", "Straße", "回答太慢了", "100%_'sure\"", "ＦＵＬＬ width", "ΟΔΟΣ"]


def test_a_query_matches_a_substring_in_any_case_and_has_no_wildcards(rpc):
    rpc.create("s", turns(len(NOTES)))
    for number, note in enumerate(NOTES, 1):
        rpc.rate("s", f"a{number}", note=note)
    typed = ["o slo", "STRASSE", "太慢", "%_'", "full", "οδος"]
    for query, note in zip(typed, NOTES, strict=True):
        assert [entry["note"] for entry in rpc.search(query=query)] == [note]
    for query in ("T%W", "s_ow", "' OR 1=1 --", "answer"):
        assert rpc.search(query=query) == []


def test_all_words_must_match_in_any_order_and_quotes_ask_for_a_phrase(rpc):
    notes = ["Backup before\nthe migrations", "先备份再迁移", "don’t use snake_case", "the backup"]
    rpc.create("s", turns(len(notes)))
    for number, note in enumerate(notes, 1):
        rpc.rate("s", f"a{number}", note=note)
    for query, found in {
        "migration backup ": [0],
        "ＢＡＣＫＵＰ the": [0, 3],
        '"the backup"': [3],
        "“before the” backup": [0],
        "迁移 备份": [1],
        "Don't snake_case": [2],
        " ".join(notes[0][start:][:size] for start in range(29) for size in (1, 2, 3)): [0],
        "backup OR 备份": [],
        " ": [0, 1, 2, 3],
    }.items():
        assert sorted(e["note"] for e in rpc.search(query=query)) == sorted(notes[n] for n in found)
        assert rpc.call("feedback.search", query=query, limit=1)["total"] == len(found)
    assert rpc.error("feedback.search", query="a" + "\u0301\u0316" * 50_000)["code"] == "too-large"


def test_feedback_is_filtered_and_grouped_by_agent(rpc, dsh):
    logs.write_log(dsh, "theirs", turn(1))
    rpc.call("daemon.attach", path=str(dsh))
    rpc.create("ours", turn(1))
    rpc.rate("theirs", "a1")
    rpc.rate("ours", "a1", "positive")
    assert [(e["sessionId"], e["agent"]) for e in rpc.search(agent="dsh")] == [("theirs", "dsh")]
    assert rpc.call("feedback.stats", groupBy="agent")["groups"] == [
        {"key": "afterword", "positive": 1, "negative": 0},
        {"key": "dsh", "positive": 0, "negative": 1},
    ]


def test_an_entry_quotes_the_answer_and_the_last_human_message(rpc):
    injected = question("context", "c", kind="plugin")
    rpc.create("s", [question("why? " * 99, "q"), injected, answer("so. " * 99, "a")], cwd="/p")
    rated = rpc.rate("s", "a", category="other")
    (entry,) = rpc.search()
    assert entry["prompt"] == "why? " * 40 and entry["answer"] == "so. " * 50
    assert (entry["ts"], entry["seq"], entry["model"]) == (rated["updatedAt"], 2, "m1")
    rpc.unrate("s", rated)
    assert rpc.search() == []


@pytest.fixture
def spread(start, dsh):
    """A daemon eight hours east of UTC, and 120 ratings as plain rows."""
    chance, rows = random.Random(4), []
    for number in range(12):
        session_id, events = f"s{number}", []
        cwd = chance.choice(["/work-area/app", "/work/area/app", "/work/area-app"])
        for step in range(1, 11):
            row = {
                "sessionId": session_id,
                "cwd": cwd,
                "model": chance.choice(["m1", "m2"]),
                "rating": chance.choice(["positive", "negative"]),
                "category": chance.choice([None, "other", "task-result"]),
                "ts": CREATED + chance.randrange(90) * HOUR,
                "version": f"{number}.{step}",
            }
            fields = {"rating": row["rating"], "category": row["category"]}
            rated = item(f"a{step}", row["version"], row["ts"], **fields)
            events += [*turn(step, model=row["model"]), put_event(session_id, rated)]
            rows.append(row)
        logs.write_log(dsh, session_id, events, version=3, cwd=cwd)
    rpc = start(env={"TZ": "CST-8"}).rpc
    assert rpc.call("daemon.attach", path=str(dsh))["ratings"] == 120
    return rpc, rows


def test_filters_pages_and_groups_agree_with_a_plain_count(spread):
    rpc, rows = spread
    zone = datetime.timezone(datetime.timedelta(hours=8))
    keys = {
        "model": lambda row: row["model"],
        "category": lambda row: row["category"],
        "project": lambda row: row["cwd"],
        "day": lambda row: str(datetime.datetime.fromtimestamp(row["ts"] / 1000, zone).date()),
    }
    since, until = CREATED + 20 * HOUR, CREATED + 60 * HOUR
    for filters, holds in [
        ({}, lambda row: True),
        ({"cwd": "/work/area/"}, lambda row: row["cwd"] == "/work/area/app"),
        ({"since": since, "until": until}, lambda row: since <= row["ts"] < until),
        ({"sessionId": "s3"}, None),
        ({"rating": "negative", "model": "m2"}, None),
        ({"category": "other", "sessionId": "s1"}, None),
    ]:
        wanted = [row for row in rows if (holds(row) if holds else filters.items() <= row.items())]
        found = rpc.search(**filters, limit=7)
        assert wanted and sorted(e["version"] for e in found) == sorted(
            r["version"] for r in wanted
        )
        assert [entry["ts"] for entry in found] == sorted((r["ts"] for r in wanted), reverse=True)
        for group_by, key in keys.items():
            groups = rpc.call("feedback.stats", groupBy=group_by, **filters)["groups"]
            counts = {
                (g["key"], side): g[side] for g in groups for side in ("positive", "negative")
            }
            expected = collections.Counter((key(row), row["rating"]) for row in wanted)
            assert +collections.Counter(counts) == expected


def test_the_journal_is_history_and_never_reuses_a_cursor(rpc):
    for session_id in "st":
        rpc.create(session_id, turn(1))
    rpc.rate("t", "a1")
    rated = rpc.rate("s", "a1", note="why")
    rpc.call(
        "feedback.consume", sessionId="t", items=rpc.call("feedback.digest", sessionId="s")["items"]
    )
    rpc.unrate("s", rated)
    rpc.call("feedback.record", sessionId="s", text="private")
    rpc.call("feedback.observe", sessionId="s", note="seen")
    rows = rpc.journal(sessionId="s")
    assert [row["kind"] for row in rows] == ["rating", "consumed", "deleted", "remark", "recorded"]
    assert rows[1]["deliveredTo"] == "t" and "private" not in str(rows)

    first = rpc.call("feedback.journal", limit=2)
    rest = rpc.call("feedback.journal", afterCursor=first["cursor"])
    assert first["hasMore"] and not rest["hasMore"]
    assert first["rows"] + rest["rows"] == rpc.journal()
    rpc.call("session.delete", sessionId="s")
    assert [row["kind"] for row in rpc.journal(afterCursor=rest["cursor"])] == ["session-deleted"]
    assert [row["sessionId"] for row in rpc.journal()] == ["t", "s"]
    assert rpc.error("feedback.journal", afterCursor="nonsense")["code"] == "invalid-params"


def test_no_query_walks_the_ratings_twice_and_one_on_a_session_not_at_all(rpc, home, dsh):
    """Counted in steps of SQLite's virtual machine, which unlike times are the same every run."""
    sessions, each = 100, 20
    for number in range(sessions):
        session_id, time = f"s{number}", CREATED + number * 24 * HOUR
        rated = [item(f"a{n}", f"v{n}", time, note="slow") for n in range(1, each + 1)]
        events = [*turns(each), *(put_event(session_id, one) for one in rated)]
        logs.write_log(dsh, session_id, events, version=3)
    rpc.call("daemon.attach", path=str(dsh))

    def steps_per_rating(query, *arguments):
        steps = []
        with contextlib.closing(sqlite3.connect(home / "feedback.db")) as database:
            database.set_progress_handler(lambda: steps.append(100), 100)
            query(database, *arguments)
        return sum(steps) / (sessions * each)

    filters = [{"cwd": "/work-area"}, {"since": 1}, {"until": 2**50}, {"query": "slow"}, {}]
    for one, other in itertools.combinations(filters, 2):
        assert steps_per_rating(queries.search, SearchParams(**one, **other)) < 100
        for group_by in ("model", "category", "project", "day"):
            params = StatsParams(group_by=group_by, **one, **other)
            assert steps_per_rating(queries.stats, params) < 100, params
    assert (
        steps_per_rating(delivery.pending, delivery.Conversation("s0"), ["s0"], DigestParams("s0"))
        < 2
    )
    assert steps_per_rating(observations.recent, ["s0"], RecentParams(), Masker([])) < 2
    assert steps_per_rating(queries.search, SearchParams(session_id="s0")) < 2
