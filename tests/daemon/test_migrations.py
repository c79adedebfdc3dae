"""Upgrading `feedback.db`. test_released_homes.py reads the result through a daemon."""

import contextlib
import shutil
import sqlite3

import pytest

from afterword_daemon.feedback import migrations
from afterword_daemon.feedback.store import FeedbackStore
from afterword_daemon.platform import disk
from tests.support.needs import ROOT


def dump(home):
    with contextlib.closing(sqlite3.connect(home / "feedback.db")) as database:
        version = migrations.check_format(database)
        schema = database.execute("SELECT sql FROM sqlite_master ORDER BY name").fetchall()
        return version, schema, list(database.iterdump())


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(ROOT / "tests/data/released/0.1.0", tmp_path / "released")


async def test_an_upgraded_database_has_the_shape_of_a_new_one(released, tmp_path):
    for home in (released, tmp_path):
        FeedbackStore(str(home)).close()
    assert dump(released)[:2] == dump(tmp_path)[:2]
    assert dump(released)[0] == migrations.VERSION == 3


async def test_a_step_that_fails_changes_nothing_and_is_taken_again(released, monkeypatch):
    def full(database):
        raise sqlite3.OperationalError("database or disk is full")

    before = dump(released)
    with monkeypatch.context() as patched, pytest.raises(Exception, match="left as it is"):
        patched.setattr(disk, "commit", full)
        FeedbackStore(str(released))
    assert dump(released) == before
    FeedbackStore(str(released)).close()
    assert dump(released)[0] == migrations.VERSION
