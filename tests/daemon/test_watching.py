"""One suite for every kind of change notice."""

import contextlib

import pytest
import trio

from afterword_daemon.platform.watchdog_notices import WatchdogNotices
from afterword_daemon.platform.watching import FolderWatch
from tests.support.wire import PATIENCE


@pytest.fixture(params=[(), (WatchdogNotices,)], ids=["native", "watchdog"])
def watch(request):
    with contextlib.closing(FolderWatch(*request.param)) as watch:
        yield watch


async def changes_until(watch, last):
    seen = set()
    with trio.fail_after(PATIENCE):
        while last not in seen:
            await watch.wait()
            changes = watch.changes()
            assert changes
            seen |= changes
    return seen


async def test_it_names_what_changed_in_the_added_folders_only(watch, tmp_path):
    added, other = tmp_path / "added", tmp_path / "other"
    added.mkdir(), other.mkdir()
    for path in (tmp_path, added, tmp_path / "missing"):
        watch.add(str(path))
    (other / "log").write_text("x")
    (added / "log").write_text("x")
    seen = await changes_until(watch, (str(added), "log"))
    assert (str(other), "log") not in seen
    (added / "log").rename(tmp_path / "moved")
    await changes_until(watch, (str(tmp_path), "moved"))
    assert watch.complete


async def test_a_file_is_still_watched_after_it_is_replaced(watch, tmp_path):
    file, new = tmp_path / "transcript", tmp_path / "new"
    file.write_text("1")
    watch.add(str(file))
    for text in "23":
        new.write_text(text)
        new.replace(file)
        assert await changes_until(watch, (str(tmp_path), file.name)) == {
            (str(tmp_path), file.name)
        }


async def test_a_watched_folder_below_another_can_be_moved(watch, tmp_path):
    session = tmp_path / "project" / "session"
    session.mkdir(parents=True)
    for path in (tmp_path, session.parent, session):
        watch.add(str(path))
    session.parent.rename(tmp_path / "archive")
    await changes_until(watch, (str(tmp_path), "archive"))
