import codecs

import pytest

from tests.support import logs
from tests.support.logs import mark, turn, write_log


def import_log(rpc, path):
    return rpc.call("session.import", path=str(path))


@pytest.mark.parametrize("plain", [False, True])
def test_importing_again_adds_only_what_is_new(rpc, dsh, plain):
    first = [*turn(1, deltas="abcd"), {"type": "feedback/record", "data": {"text": "once"}}]
    path = write_log(dsh, "s", first, plain=plain)
    assert [import_log(rpc, path)["added"] for _ in range(2)] == [11, 0]
    assert import_log(rpc, write_log(dsh, "s", first, turn(2), plain=plain))["added"] == 6
    assert rpc.events("s") == logs.numbered(first + turn(2))
    assert len(rpc.search()) == 1


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: codecs.BOM_UTF8 + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.rstrip(),
        lambda text: b"\n" + text.replace(b"\n", b"\n\n"),
    ],
)
def test_a_log_as_an_editor_saves_it(rpc, dsh, resave):
    path = write_log(dsh, "s", turn(1), plain=True)
    path.write_bytes(resave(path.read_bytes()))
    assert import_log(rpc, path)["problems"] == []
    assert rpc.events("s") == logs.numbered(turn(1))


def test_a_torn_tail_is_named_and_the_rest_imported(rpc, dsh):
    path = write_log(dsh, "s", turn(1), turn(2))
    path.write_bytes(path.read_bytes()[:-9])
    result = import_log(rpc, path)
    assert (result["nextSeq"], result["problems"][0]["code"]) == (6, "torn-tail")


def test_a_bad_file_is_refused_whole(rpc, dsh, home):
    damaged = write_log(dsh, "damaged", turn(1), turn(2), turn(3))
    logs.flip_bit(damaged, logs.frames_of(damaged)[2][0] + 20)
    (dsh / "notes.txt").write_text("hello\n")
    for path, code in [
        (damaged, "log-corrupt"),
        (dsh / "notes.txt", "log-corrupt"),
        (write_log(dsh, "invalid", turn(1), [{"type": "new/type", "data": {}}]), "invalid-event"),
        (write_log(dsh, "later", turn(1), version=3), "format-unsupported"),
        (dsh, "invalid-params"),
        (dsh / "nowhere", "invalid-params"),
    ]:
        error = rpc.error("session.import", path=str(path))
        assert error["code"] == code and str(path) in error["message"]
    assert list((home / "sessions").iterdir()) == []


def test_an_import_never_replaces_other_events(rpc, dsh):
    import_log(rpc, write_log(dsh, "s", [mark(1)]))
    diverged = write_log(dsh, "s", [mark(2), mark(3)])
    assert rpc.error("session.import", path=str(diverged))["code"] == "seq-conflict"
    namesake = write_log(dsh, "s", [mark(1)], createdAt=5)
    assert rpc.error("session.import", path=str(namesake))["code"] == "session-exists"
    assert logs.unnumbered(rpc.events("s")) == [mark(1)]
