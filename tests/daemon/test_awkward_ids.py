"""Ids and paths that Windows or macOS would confuse lose nothing, on any system."""

from hypothesis import given
from hypothesis import strategies as st

from afterword_daemon.log import paths
from tests.support import logs

IDS = ["abc", "ABC", "Abc", "abc.", "abc..", "CON", "con", "nul.txt", "COM1", "X" * 255, "x" * 255]
CWD = "/" + "deep/" * 60


def assert_whole(rpc, ids):
    assert sorted(rpc.session_ids()) == sorted(ids)
    for session_id in ids:
        assert rpc.events(session_id)[-1]["data"]["value"] == session_id
        assert [item["note"] for item in rpc.ratings(session_id)] == [session_id]


def test_each_has_a_folder_that_any_system_can_hold(daemon, start, home, tmp_path):
    for session_id in IDS:
        daemon.rpc.create(session_id, [*logs.turn(1), logs.mark(session_id)], cwd=CWD)
        daemon.rpc.rate(session_id, "a1", note=session_id)
    names = [path.parent.name for path in home.rglob("*.zstd")]
    assert len({name.lower().rstrip(".") for name in names}) == len(IDS)
    assert {"abc", "X" * 255} <= set(names) and not {"CON", "nul.txt", "COM1"} & set(names)

    daemon.rpc.call("session.delete", sessionId="ABC")
    left = [session_id for session_id in IDS if session_id != "ABC"]
    assert_whole(daemon.restart(kill=True), left)
    daemon.rpc.call("daemon.backup", path=str(tmp_path / "backup"))
    assert_whole(start(home=tmp_path / "backup").rpc, left)


@given(st.lists(st.text("aA.~0 一", min_size=1, max_size=6), min_size=2, max_size=2, unique=True))
def test_a_spare_name_is_no_other_ids_name(ids):
    one, other = ids
    spare = paths.fallback_folder(one)
    assert spare.lower() not in map(str.lower, paths.folder_names(other))
    assert paths.is_portable(spare) and paths.session_id_of(spare) == one
