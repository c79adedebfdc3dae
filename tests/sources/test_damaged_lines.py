"""Lines that hold more or less than one record, very long lines, and compressed files."""

import json

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword_daemon.sources.transcripts import lines
from afterword_schemas.errors import LogCorrupt
from tests.support import agents, logs, needs
from tests.support.reading import Follower, follow, source_for, texts

every_file = pytest.mark.parametrize("kind", agents.WRITERS[:4])
AWKWARD = 'a } { "b\\" \\\\" {"type": "user"} 迁移\\'


@every_file
def test_records_without_newlines_between_them_are_all_read(kind, user_home):
    writer = kind(user_home).exchange(AWKWARD, AWKWARD).exchange("wrong", "oops")
    writer.rewind()
    whole = follow(writer.exchange("right", "fine")).events()
    records = writer.path.read_bytes().splitlines()
    writer.path.write_bytes(b"")
    follower = Follower(source_for(writer), writer.address)
    for record in [*records, b"\n"]:
        logs.add_bytes(writer.path, record)
        assert follower.catch_up().events() == follow(writer).events()
    assert (follower.events(), follower.problems, follow(writer).problems) == (whole, [], [])


@every_file
@settings(max_examples=needs.repeats(10, 150))
@given(share=st.floats(0, 1, exclude_max=True))
def test_a_whole_record_after_a_torn_one_is_read(kind, tmp_path_factory, share):
    writer = kind(tmp_path_factory.mktemp("user")).exchange("q", "a")
    inner = {"type": "user", "id": "x", "role": "user", "message": {"content": AWKWARD}}
    torn = json.dumps({"type": "progress", "data": inner, "more": [inner, inner]}).encode()
    logs.add_bytes(writer.path, torn[: 1 + int(share * (len(torn) - 1))])
    follower = follow(writer)
    assert not follower.problems
    writer.use_tool(AWKWARD, "out")
    assert texts(follower.catch_up()) == texts(follow(writer)) == ["q", "a", AWKWARD]
    assert len(follower.problems) == 1


def compress(writer, *more):
    packed = writer.path.with_name(f"{writer.path.name}.zst")
    packed.write_bytes(zstandard.compress(writer.path.read_bytes()) + b"".join(more))
    writer.path.unlink()
    return packed


def test_a_compressed_file_is_decompressed_once_for_each_read(user_home, monkeypatch):
    writer = agents.Codex(user_home)
    writer.ask("q")
    for number in range(60):
        writer.use_tool(f"step {number}", "x" * 50_000)
    whole, packed = follow(writer).events(), compress(writer)
    opened, open_file = [], lines.open_file
    monkeypatch.setattr(lines, "open_file", lambda path: opened.append(path) or open_file(path))
    assert Follower(source_for(writer), packed).catch_up().events() == whole
    assert len(opened) <= 6  # Its header is also read by itself.


@pytest.mark.parametrize("is_first", [False, True])
def test_a_line_over_the_limit_is_refused_by_name(rpc, user_home, is_first):
    writer = agents.Codex(user_home).exchange("q", "a")
    if is_first:
        writer.path.write_bytes(b"")
    packed = compress(writer, zstandard.compress(b"x" * 2**20) * 600)
    rpc.call("daemon.attach", path=str(writer.folder))
    assert rpc.session_ids() == ([] if is_first else [writer.id])
    (problem,) = rpc.call("session.list")["problems"]
    assert str(packed) in problem["message"] and "limit of 128 MiB" in problem["message"]
    assert rpc.call("session.search", query="q")["total"] == (0 if is_first else 1)


def test_a_line_at_the_limit_is_read_and_a_longer_one_is_not(user_home, monkeypatch):
    writer = agents.ClaudeCode(user_home).exchange("q", "a" * 5000)
    longest = max(map(len, writer.path.read_bytes().splitlines(keepends=True)))
    monkeypatch.setattr(lines, "_LONG_LINE_BYTES", 1000)
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", longest)
    assert texts(follow(writer)) == ["q", "a" * 5000]
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", longest - 1)
    with pytest.raises(LogCorrupt, match="over the limit"):
        follow(writer)
