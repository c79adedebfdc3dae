"""Whatever a record holds, a source gives valid events or names a problem, and reads on."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import agents, logs, needs
from tests.support.reading import follow

ODD = [None, True, 0, -1, 1e300, 2**70, "", " ", "\ud83d", "\0", "9999-12-31", [], [[]], [7], {}]
ODD += [{"type": []}, [{"type": "text"}], [{"text": 7}], {"kind": {}}, "r0001"]


def places(value):
    """Each container in `value`, with each of its keys."""
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


def told(writer):
    writer.ask("look", image=True)
    writer.use_tool("looking", "found")
    writer.inject("note")
    writer.fail("down")
    writer.exchange("wrong", "oops").rewind()
    writer.exchange("right", "fine").compact("so far")
    writer.name("Title")
    return writer


@pytest.mark.parametrize("kind", agents.WRITERS[:4])
@settings(max_examples=needs.repeats(15, 120))
@given(random=st.randoms(use_true_random=True))
def test_fields_of_any_type(kind, tmp_path_factory, random):
    writer = told(kind(tmp_path_factory.mktemp("user")))
    first, *records = map(json.loads, writer.path.read_bytes().splitlines())
    for holder, key in random.sample(list(places(records)), 12):
        holder[key] = random.choice(ODD)
    writer.path.write_bytes(logs.lines([first, *records]))
    writer.exchange("still there?", "yes")
    assert follow(writer).dialogue()[-1] == ("assistant", "yes")


@pytest.mark.parametrize("kind", agents.WRITERS[:4])
@settings(max_examples=needs.repeats(15, 60))
@given(random=st.randoms(use_true_random=True))
def test_bytes_of_any_value(kind, tmp_path_factory, random):
    writer = told(kind(tmp_path_factory.mktemp("user")))
    data = bytearray(writer.path.read_bytes())
    for _ in range(8):
        at = random.randrange(data.index(b"\n") + 1, len(data) - 3)
        data[at : at + 2] = random.choice([random.randbytes(2), b"\n", b"[" * 5000, b'\\"'])
    writer.path.write_bytes(data)
    writer.exchange("still there?", "yes")
    assert follow(writer).dialogue()[-1] == ("assistant", "yes")


@settings(max_examples=needs.repeats(15, 100))
@given(random=st.randoms(use_true_random=True))
def test_rows_of_any_shape(tmp_path_factory, random):
    writer = agents.OpenCode(tmp_path_factory.mktemp("user"))
    state = {"status": "completed", "input": {}, "output": "o", "attachments": [{"mime": "a/b"}]}
    call = {"type": "tool", "tool": "sh", "callID": "c", "state": state}
    error = {"name": "APIError", "data": {"message": "down"}}
    rows = [
        [{"role": "user"}, *logs.text("q"), {"type": "compaction", "tail_start_id": "x"}],
        [{"role": "assistant", "modelID": "m", "time": {"completed": 1}}, *logs.text("a"), call],
        [{"role": "assistant", "error": error, "summary": False, "finish": "stop"}],
        [{"role": "assistant", "summary": True, "parentID": "x"}, *logs.text("so far")],
    ]
    for holder, key in random.sample([each for row in rows for each in places(row)], 6):
        holder[key] = random.choice(ODD)
    for row in rows:
        writer.message(*(json.dumps(each) if number else each for number, each in enumerate(row)))
    writer.exchange("still there?", "yes")
    assert follow(writer).dialogue()[-1] == ("assistant", "yes")


@settings(max_examples=needs.repeats(15, 50))
@given(random=st.randoms(use_true_random=True))
def test_version_2_rows_of_any_shape(tmp_path_factory, random):
    writer = agents.OpenCode2(tmp_path_factory.mktemp("user"))
    printed = [*logs.text("o"), {"type": "file", "uri": agents.PIXEL_URL, "mime": "image/png"}]
    state = {"status": "completed", "input": {}, "content": printed}
    said = [*logs.text("a"), {"type": "tool", "name": "sh", "id": "c", "state": state}]
    rows = {
        "user": {"text": "q", "files": [{"mime": "image/png", "data": agents.PIXEL}]},
        "assistant": {"model": {"id": "m"}, "time": {"completed": 1}, "content": said},
        "shell": {"command": "ls", "status": "exited", "output": {"output": "o"}},
        "compaction": {"status": "completed", "summary": "s", "metadata": {"recent": "r"}},
        "idle": {"outcome": "failed", "error": {"type": "provider.error", "message": "down"}},
    }
    for holder, key in random.sample([each for row in rows.values() for each in places(row)], 6):
        holder[key] = random.choice(ODD)
    for kind, row in rows.items():
        writer.row(kind, row)
    writer.exchange("still there?", "yes")
    assert follow(writer).dialogue()[-1] == ("assistant", "yes")
