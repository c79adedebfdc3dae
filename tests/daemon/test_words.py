"""Folding, queries and snippets, against SQLite's own FTS5."""

import contextlib
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword_daemon.common import words
from afterword_schemas.errors import TooLarge


def finds(query, text):
    expression = words.match_expression(words.terms(query))
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE VIRTUAL TABLE t USING fts5(body, tokenize={words.TOKENIZER})")
        database.execute("INSERT INTO t VALUES (?)", (words.tokens(text),))
        found = "SELECT 1 FROM t WHERE t MATCH ?"
        return bool(expression and database.execute(found, (expression,)).fetchone())


def marked(query, text, **options):
    shown, highlights = words.snippet(text, words.terms(query), **options)
    return [shown[start:stop] for start, stop in highlights]


@pytest.mark.parametrize(
    ("query", "text", "highlighted"),
    [
        ("migration backup ", "Backup before the MIGRATION.", ["Backup", "MIGRATION"]),
        ("迁移　备份", "先备份数据库，再做迁移。", ["备份", "迁移"]),
        ("迁移，备份", "先备份再迁移", ["备份", "迁移"]),
        ("redis", "用Redis做缓存", ["Redis"]),
        ("snake_case", "use snake_case_names", ["snake_case"]),
        ("don't", "I don’t know", ["don’t"]),
        ("don’t", "I don't know", ["don't"]),
        ("“dry run”", "run it dry, as a dry\nrun", ["dry run"]),
        ("full", "ＦＵＬＬ width", ["ＦＵＬＬ"]),
        ("STRASSE", "die Straße", ["Straße"]),
        ("café", "un cafe\u0301 noir", ["cafe\u0301"]),
        ("백업", "백업을 먼저", ["백업"]),
        ("ｶﾞｲﾄﾞ", "ガイドを読む", ["ガイド"]),
        ('NOT a:b* "NEAR(', "not a b, near", ["not", "a b", "near"]),
        ("🚀", "ship🚀it", ["🚀"]),
    ],
)
def test_a_query_finds_and_marks_what_a_person_expects(query, text, highlighted):
    assert finds(query, text)
    assert marked(query, text) == highlighted
    assert marked(query, f"{'é…字 ' * 500}{text}{' tail' * 500}") == highlighted


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ('"dry run"', "run dry"),
        ("a OR b", "a"),
        ("迁移", "移迁"),
        ("cat", "category"),
        ("mig*", "migration"),
        ("***", "***"),
    ],
)
def test_and_nothing_else(query, text):
    assert not finds(query, text)


@settings(max_examples=150)
@given(st.text(max_size=30), st.text(max_size=300), st.text(max_size=300))
def test_any_words_find_a_text_that_holds_them(query, before, after):
    text = f"{before} {query} {after}"
    if finds(query, text):
        assert marked(query, text)
    else:
        assert words.match_expression(words.terms(query)) is None
    assert all(term in words.fold(text) for term in words.terms(query))


def test_a_flood_of_marks_is_folded_and_refused_as_a_query():
    flood = "a" + "\u0301\u0316" * 500_000
    assert words.fold(flood) == words.tokens(flood) == "a"
    with pytest.raises(TooLarge):
        words.terms(flood)
