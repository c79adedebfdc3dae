"""The rules of the Source protocol, for every coding agent's source."""

import os
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword_daemon.sources.agents import SOURCES
from afterword_daemon.sources.protocol import Moved
from afterword_daemon.sources.transcripts import reader
from afterword_schemas.errors import LogCorrupt
from tests.support import agents, logs, needs
from tests.support.reading import Follower, addresses, follow, source_for

every_agent = pytest.mark.parametrize("kind", agents.FORMATS)
every_file = pytest.mark.parametrize("kind", agents.WRITERS[:4])
VERBS = ["ask", "answer", "use_tool", "inject", "interrupt", "fail", "compact", "rewind", "unknown"]


def perform(writer, verb, text, said):
    """Keeps `said` as the dialogue that a reader should give."""
    if verb == "rewind":
        if writer.agent == "codex" or writer.prompts:
            writer.rewind()
        while said and said.pop()[0] != "user":
            pass
        verb = "ask"
    arguments = {"use_tool": (text, "out"), "interrupt": (), "unknown": ()}.get(verb, (text,))
    getattr(writer, verb)(*arguments)
    if verb in ("ask", "answer", "use_tool"):
        said.append(("user" if verb == "ask" else "assistant", text))


@every_agent
@settings(max_examples=needs.repeats(8, 30))
@given(steps=st.lists(st.tuples(st.sampled_from(VERBS), st.booleans()), max_size=16))
def test_any_conversation_reads_the_same_as_it_grows_and_at_once(kind, tmp_path_factory, steps):
    writer, said = kind(tmp_path_factory.mktemp("user")), []
    perform(writer, "ask", "first", said)
    follower = follow(writer)
    for number, (verb, look) in enumerate(steps):
        perform(writer, verb, f"{verb} {number}", said)
        if look:
            follower.catch_up()
    assert follower.catch_up().dialogue() == said
    assert follower.events() == follow(writer).events()
    assert not follower.problems
    assert follower.replaced <= [verb for verb, _ in steps].count("rewind")


def busy(writer):
    said = []
    for number, verb in enumerate([*VERBS[:3], "ask", "use_tool", *VERBS[3:], "answer"] * 2):
        perform(writer, verb, f"{verb} {number} 迁移", said)
    return said


@every_file
def test_a_file_that_arrives_a_few_bytes_at_a_time_is_never_damaged(kind, user_home):
    writer = kind(user_home)
    busy(writer)
    whole, data = follow(writer).events(), writer.path.read_bytes()
    writer.path.write_bytes(b"")
    follower = Follower(source_for(writer), writer.address)
    for at in range(0, len(data), 41):
        logs.add_bytes(writer.path, data[at : at + 41])
        assert not follower.catch_up().problems
    assert follower.events() == whole


@every_file
def test_a_read_can_be_resumed_after_any_portion(kind, user_home, monkeypatch):
    writer = kind(user_home)
    said = busy(writer)
    whole = follow(writer).events()
    monkeypatch.setattr(reader, "_PORTION_BYTES", 1)
    follower = Follower(source_for(writer), writer.address)
    for _ in range(2 * writer.path.read_bytes().count(b"\n")):
        follower.catch_up(portions=1)
    assert follower.events() == whole
    assert follower.dialogue() == said


@every_file
def test_a_long_file_costs_only_its_new_bytes_and_a_small_checkpoint(kind, user_home, monkeypatch):
    writer = kind(user_home)
    for number in range(300):
        writer.ask(f"question {number}")
        writer.use_tool("looking", "x" * 500)
        writer.answer(f"answer {number}")
    follower, parsed = follow(writer), []
    dialect = type(follower.source.dialect(writer.address))
    parse = dialect.parse
    monkeypatch.setattr(
        dialect, "parse", lambda self, line: parsed.append(line) or parse(self, line)
    )
    writer.exchange("more", "done")
    follower.catch_up()
    assert 2 <= len(parsed) <= 8
    assert len(follower.checkpoint) < 3000
    assert follower.dialogue()[-2:] == [("user", "more"), ("assistant", "done")]


@every_file
@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.rstrip(),
        lambda data: data + b"\0" * 100,
    ],
)
def test_a_file_reads_the_same_as_editors_and_crashes_leave_it(kind, user_home, resave):
    writer = kind(user_home)
    busy(writer)
    whole = follow(writer).events()
    writer.path.write_bytes(resave(writer.path.read_bytes()))
    follower = follow(writer)
    assert (follower.events(), follower.problems) == (whole, [])


@every_file
def test_a_rewrite_is_noticed_even_at_the_same_size_and_a_touch_is_not_one(kind, user_home):
    writer = kind(user_home).exchange("old question", "yes")
    for _ in range(5):
        writer.exchange("again", "yes")
    follower = follow(writer)
    os.utime(writer.path, (1, 1))
    assert not follower.catch_up().replaced
    writer.path.write_bytes(writer.path.read_bytes().replace(b"old question", b"new question"))
    with pytest.raises(Moved):
        follower.events()
    assert follower.catch_up().dialogue()[0] == ("user", "new question")
    assert follower.replaced == 1


@every_agent
def test_a_bad_record_is_named_and_hides_nothing(kind, user_home):
    writer = kind(user_home).exchange("one", "1")
    line = writer.path.read_bytes().count(b"\n") + 1
    writer.bad()
    follower = follow(writer.exchange("two", "2"))
    assert [text for _, text in follower.dialogue()] == ["one", "1", "two", "2"]
    (problem,) = follower.problems
    assert problem.path == str(writer.path)
    assert ("A row of msg_" if kind.agent == "opencode" else f"Line {line} ") in problem.message


@pytest.mark.parametrize("kind", [agents.Codex, agents.Gemini, agents.Pi])
def test_a_damaged_header_is_named(kind, user_home):
    writer = kind(user_home).exchange("q", "a")
    writer.path.write_bytes(writer.path.read_bytes()[1:])
    with pytest.raises(LogCorrupt, match="first line"):
        source_for(writer).header(writer.address)


@every_agent
def test_half_an_emoji_does_not_lose_its_message(kind, user_home):
    writer = kind(user_home).exchange("cut \ud83d", "also \ud83d")
    assert follow(writer).dialogue() == [("user", "cut \ufffd"), ("assistant", "also \ufffd")]


@every_agent
def test_only_its_own_source_recognises_a_folder_or_a_transcript(kind, user_home, tmp_path):
    writer = kind(user_home).exchange("q", "a")
    copy = shutil.copytree(writer.folder, tmp_path / "from the laptop")
    single = shutil.copy(writer.path, tmp_path / f"saved{writer.path.suffix}")
    source = source_for(writer)
    for path in map(str, (writer.folder, writer.store, writer.path, copy, single)):
        assert [other.agent for other in SOURCES if other.recognise(path)] == [writer.agent]
        root = source.recognise(path)
        (address,) = addresses(source, root)
        assert source.header(address).id == writer.id
        assert [found for _, found in source.find(root, writer.id)] == [address]
    assert source.recognise(str(writer.folder)) == source.recognise(str(writer.store))
    assert not any(other.recognise(str(user_home)) for other in SOURCES)
