"""What is particular to each agent's format."""

import contextlib
import json
import multiprocessing
import os
import shutil
import sqlite3
from concurrent.futures import ProcessPoolExecutor

import pytest
import zstandard

from afterword_daemon.sources.opencode.database import query
from afterword_schemas.errors import LogCorrupt
from afterword_schemas.messages import message_text
from tests.support import agents, logs
from tests.support.reading import (
    Follower,
    addresses,
    follow,
    messages_of,
    source_for,
    surface_of,
    texts,
)


def answers(follower):
    return [message for message in messages_of(follower.events()) if message["role"] == "assistant"]


def model_view(follower):
    return [message_text(message) for message in messages_of(surface_of(follower.events()))]


def titles(follower):
    return [e["data"]["title"] for e in follower.events() if e["type"] == "session/title"]


def call(call_id):
    return {"type": "tool_use", "id": call_id, "name": "sh", "input": {}}


def result(call_id):
    return [{"type": "tool_result", "tool_use_id": call_id, "content": "out"}]


class TestClaudeCode:
    @pytest.fixture
    def writer(self, user_home):
        return agents.ClaudeCode(user_home).exchange("q", "a")

    def test_a_split_answer_is_one_message(self, writer):
        writer.ask("go")
        writer.piece("m", {"type": "thinking", "thinking": "Hm."})
        follower = follow(writer)
        assert len(answers(follower)) == 1
        for block in [*logs.text("one"), call("c"), *logs.text("two")]:
            writer.piece("m", block)
            assert not follower.catch_up().replaced
        kinds = [block["type"] for block in answers(follower)[1]["content"]]
        assert kinds == ["reasoning", "text", "tool-call", "text"]
        assert follower.events() == follow(writer).events()

    def test_parallel_calls_keep_their_results_even_one_written_early(self, writer):
        writer.ask("go")
        first = writer.piece("m", call("c1"))
        writer.user(result("c2"), parentUuid="not written yet")
        writer.piece("m", call("c2"), parentUuid=first)
        writer.user(result("c1"), parentUuid=first)
        writer.exchange("wrong", "oops").rewind()
        events = follow(writer.exchange("right", "fine")).events()
        tools = [e["type"] for e in events if e["type"].startswith("tool/")]
        assert tools == ["tool/call", "tool/call", "tool/result", "tool/result"]

    def test_a_shell_escape_or_a_missing_parent_loses_nothing(self, writer):
        writer.exchange("two", "2")
        writer.user("<bash-input>ls</bash-input>", parentUuid="r0001")
        writer.exchange("three", "3").tip = "deleted"
        assert texts(follow(writer.exchange("four", "4")))[::2] == ["q", "two", "three", "four"]

    def test_an_answer_made_again_takes_the_place_of_the_first(self, writer):
        follower, writer.tip = follow(writer), "r0001"
        writer.answer("better")
        assert texts(follower.catch_up()) == ["q", "better"]

    def test_records_written_twice_count_once(self, writer):
        follower = follow(writer)
        logs.add_bytes(writer.path, writer.path.read_bytes())
        assert texts(follower.catch_up()) == ["q", "a"]
        assert not follower.replaced

    def test_what_was_typed_is_told_from_what_surrounds_it(self, writer):
        writer.user(
            "<ide_selection>x = 1</ide_selection>\nwhy?\n<system-reminder>r</system-reminder>"
        )
        writer.user("<command-name>/clear</command-name>")
        writer.user("skill", isMeta=True)
        writer.user("done", origin={"kind": "task-notification"})
        writer.user("inline subagent", isSidechain=True)
        for mode in ("prompt", "task-notification"):
            queued = {"type": "queued_command", "prompt": mode, "commandMode": mode}
            writer.record("attachment", attachment=queued)
        writer.user("<div>is this valid?</div>")
        assert texts(follow(writer))[2:] == ["why?", "prompt", "<div>is this valid?</div>"]

    def test_a_persons_title_wins_and_another_sessions_summary_is_none(self, writer):
        writer.write({"type": "summary", "summary": "Other", "leafUuid": "elsewhere"})
        writer.write({"type": "summary", "summary": "Ours", "leafUuid": writer.tip})
        writer.name("Mine")
        writer.write({"type": "ai-title", "aiTitle": "Guessed"})
        assert titles(follow(writer)) == ["Ours", "Mine"]

    def test_a_command_with_a_task_is_a_prompt_and_a_setting_is_not(self, user_home):
        writer = agents.ClaudeCode(user_home)
        for name, arguments in [("/model", "opus"), ("/goal", "make it green")]:
            writer.user(f"<command-name>{name}</command-name><command-args>{arguments}")
        assert texts(follow(writer)) == ["/goal make it green"]

    def test_a_subagent_is_a_session_whose_prompt_nobody_typed(self, writer):
        parent, writer.tip = writer.path, None
        writer.path = parent.with_suffix("") / "subagents/workflows/w1/agent-a1.jsonl"
        writer.path.parent.mkdir(parents=True)
        writer.user("Find the tests", isSidechain=True)
        writer.piece("m", logs.text("In tests/")[0], isSidechain=True)
        source, follower = source_for(writer), follow(writer)
        assert set(addresses(source, str(writer.store))) == {str(parent), writer.address}
        header = source.header(writer.address)
        assert (header.id, header.parent_session, header.origin) == (
            "agent-a1",
            writer.id,
            "subagent",
        )
        assert (texts(follower), titles(follower)) == (["In tests/"], ["Find the tests"])

    def test_answers_can_be_told_apart_when_a_proxy_gives_them_one_id(self, writer):
        for _ in range(2):
            writer.ask("again")
            writer.piece("msg_0", logs.text("yes")[0])
        assert [answer["id"] for answer in answers(follow(writer))][1:] == ["msg_0", "msg_0-2"]


class TestCodex:
    @pytest.fixture
    def writer(self, user_home):
        return agents.Codex(user_home).exchange("q", "a")

    def test_only_what_the_display_showed_was_typed(self, writer):
        writer.message("user", "An injection of a kind that nobody has seen")
        writer.ask("<my_task>typed</my_task>")
        writer.ask(
            "# Context from my IDE setup:\n\n## Open tabs\n\n## My request for Codex:\nfix it\n"
        )
        item = {"type": "UserMessage", "content": logs.text("paginated")}
        writer.line("event_msg", type="item_completed", item=item)
        assert texts(follow(writer))[2:] == ["<my_task>typed</my_task>", "fix it", "paginated"]

    def test_ids_outlast_compression_and_a_migration(self, writer):
        writer.exchange("wrong", "oops").rewind()
        follower = follow(writer.exchange("again", "a"))
        ids = [answer["id"] for answer in answers(follower)]
        assert len(set(ids)) == 2
        rows = writer.path.read_bytes().splitlines(keepends=True)
        kept = [row for row in rows if not any(w in row for w in (b"wrong", b"oops", b"rolled"))]
        packed = writer.path.with_name(writer.path.name + ".zst")
        packed.write_bytes(zstandard.compress(b"".join(kept)))
        assert addresses(follower.source, str(writer.folder)) == [writer.address]
        writer.path.unlink()
        assert addresses(follower.source, str(writer.folder)) == [str(packed)]
        follower.address = str(packed)
        assert [answer["id"] for answer in answers(follower.catch_up())] == ids

    def test_a_compressed_file_that_is_damaged_is_named(self, writer):
        packed = writer.path.with_name(writer.path.name + ".zst")
        packed.write_bytes(b"not zstd at all")
        with pytest.raises(LogCorrupt, match="cannot be decompressed"):
            source_for(writer).header(str(packed))

    def test_a_revert_goes_on_from_the_beginning_of_an_older_file(self, writer):
        source, size = source_for(writer), writer.path.stat().st_size
        header = source.header(writer.exchange("wrong", "oops").address)
        writer.path = writer.path.with_name(f"{writer.path.stem}_second.jsonl")
        writer.begin(history_base={"thread_id": writer.id, "end_byte_offset": size})
        assert texts(follow(writer.exchange("right", "fine"))) == ["q", "a", "right", "fine"]
        assert source.header(writer.address) == header

    @pytest.mark.parametrize(
        ("more", "origin"),
        [
            ({"forked_from_id": "p"}, None),
            ({"source": {"subagent": {"thread_spawn": {"parent_thread_id": "p"}}}}, "subagent"),
        ],
    )
    def test_forks_and_subagents_name_their_parents(self, writer, more, origin):
        inherited = writer.path.read_bytes()
        writer.path.unlink()
        writer.id = "child"
        writer.begin(**more)
        logs.add_bytes(writer.path, inherited)
        header = source_for(writer).header(writer.address)
        assert (header.id, header.parent_session, header.origin) == ("child", "p", origin)

    def test_the_flat_format(self, writer):
        said = [("user", "<environment_context>x</environment_context>"), ("user", "q")]
        items = [
            {"type": "message", "role": r, "content": t} for r, t in [*said, ("assistant", "a")]
        ]
        writer.path.write_bytes(logs.lines([{"id": "old", "timestamp": writer.now()}, *items]))
        assert texts(follow(writer)) == ["q", "a"]


class TestGemini:
    @pytest.fixture
    def writer(self, user_home):
        return agents.Gemini(user_home).exchange("q", "a")

    def test_a_compression_keeps_ids_and_a_rewind_finds_the_copies(self, writer):
        before = answers(follow(writer.exchange("two", "2")))
        kept = [writer.made("user", "two"), writer.made("gemini", "2")]
        writer.compact("so far", kept)
        writer.compact("so far", kept)
        follower = follow(writer)
        assert (answers(follower), model_view(follower)) == (before, ["so far", "two", "2"])
        writer.write({"$rewindTo": kept[0]["id"]})
        assert texts(follower.catch_up()) == ["q", "a"]

    def test_a_history_that_is_written_out_again_counts_once(self, writer):
        follower = follow(writer.exchange("two", "2"))
        before = answers(follower)
        said = [("user", "q"), ("gemini", "a"), ("user", "two"), ("gemini", "2")]
        copies = [writer.made(kind, [{"text": text}]) for kind, text in said]
        writer.write(*copies, {"$set": {"messages": copies}})
        assert answers(follower.catch_up()) == before
        writer.write({"$rewindTo": copies[2]["id"]})
        assert texts(follower.catch_up()) == ["q", "a"]

    def test_an_earlier_message_is_replaced_where_it_stands(self, writer):
        writer.write(draft := writer.made("gemini", "draft"))
        follower = follow(writer.exchange("two", "2"))
        writer.write(draft | {"content": "final"})
        assert texts(follower.catch_up()) == ["q", "a", "final", "two", "2"]

    def test_a_snapshot_counts_when_it_is_all_there_is(self, user_home):
        writer = agents.Gemini(user_home)
        parts = [{"text": "Hm.", "thought": True}, {"text": "a"}]
        writer.write(
            {"$set": {"messages": [writer.made("user", "q"), writer.made("gemini", parts)]}}
        )
        assert texts(follow(writer)) == ["q", "a"]

    def test_what_was_typed_is_not_its_expansion(self, writer):
        writer.write(writer.made("user", "a long template", displayContent=[{"text": "/review"}]))
        files = [{"text": "see @a"}, {"text": "\n--- Content from referenced files ---"}, "secret"]
        writer.write(
            writer.made("user", files), writer.made("user", "Please continue.", displayContent="q")
        )
        assert texts(follow(writer))[2:] == ["/review", "see @a"]

    def test_the_older_format_is_written_whole_and_gives_way_to_its_copy(self, writer):
        header, *messages = map(json.loads, writer.path.read_bytes().splitlines())
        old = writer.path.with_suffix(".json")
        old.write_text(json.dumps(header | {"messages": messages}, indent=2))
        follower = Follower(source_for(writer), old).catch_up()
        assert follower.events() == follow(writer).events()
        assert addresses(follower.source, str(writer.store)) == [writer.address]
        longer = json.dumps(header | {"messages": [*messages, writer.made("user", "more")]})
        for written in (longer[:50], longer):
            old.write_text(written)
            follower.catch_up()
        assert (texts(follower), follower.replaced) == (["q", "a", "more"], 0)


class TestPi:
    def test_ids_outlast_the_migration_from_format_1(self, user_home):
        writer = agents.Pi(user_home).exchange("q", "a").exchange("again", "a")
        migrated = answers(follow(writer))
        header, *entries = map(json.loads, writer.path.read_bytes().splitlines())
        bare = [{k: v for k, v in each.items() if k not in ("id", "parentId")} for each in entries]
        writer.path.write_bytes(logs.lines([header, *bare]))
        assert answers(follow(writer)) == migrated

    def test_a_fork_names_its_parent_and_expansions_were_not_typed(self, user_home):
        writer = agents.Pi(user_home)
        writer.path.unlink()
        writer.begin(parentSession="C:\\pi\\2026-09-21T14-13-20-000Z_p.jsonl")
        writer.ask('<skill name="s">body</skill>\n\n<file name="a">text</file>\nexplain')
        assert source_for(writer).header(writer.address).parent_session == "p"
        assert texts(follow(writer)) == ["explain"]


@pytest.mark.parametrize("kind", [agents.Pi, agents.OpenCode])
def test_compactions_keep_the_latest_messages_in_the_models_view(kind, user_home):
    writer, kept = kind(user_home).exchange("one", "1"), []
    for prompt in ("two", "three"):
        writer.ask(prompt)
        kept.append(writer.tip)
    writer.compact("first", kept[0])
    assert model_view(follow(writer)) == ["first", "two", "three"]
    writer.compact("second", kept[0])
    assert model_view(follow(writer)) == ["second", "two", "three"]
    writer.exchange("four", "4").compact("third", kept[1])
    assert model_view(follow(writer)) == ["third", "three", "four", "4"]


class TestOpenCode:
    @pytest.fixture
    def writer(self, user_home):
        return agents.OpenCode(user_home).exchange("q", "a")

    def test_an_answer_waits_until_it_is_finished_or_left(self, writer):
        writer.reply(*logs.text("half"), time={})
        writer.ask("queued")
        follower = follow(writer)
        assert texts(follower) == ["q", "a"]
        writer.answer("next")
        assert texts(follower.catch_up()) == ["q", "a", "half", "queued", "next"]

    def test_an_undo_hides_messages_until_it_is_undone(self, writer):
        follower = follow(writer.exchange("two", "2"))
        for revert, count in [(json.dumps({"messageID": writer.prompts[1]}), 2), (None, 4)]:
            stamp = follower.source.stamp(writer.address)
            writer.sql(("UPDATE session SET revert = ?", (revert,)))
            assert follower.source.stamp(writer.address) != stamp
            assert len(texts(follower.catch_up())) == count

    def test_a_touched_row_replaces_the_conversation_only_if_it_says_something_else(self, writer):
        follower = follow(writer.exchange("two", "2"))
        edit = "UPDATE part SET time_updated = time_updated + 1, data = replace(data, '\"q\"', ?)"
        for text, replaced in [("q", 0), ("r", 1)]:
            stamp = follower.source.stamp(writer.address)
            writer.sql((edit, (json.dumps(text),)))
            assert follower.source.stamp(writer.address) != stamp
            assert (texts(follower.catch_up())[0], follower.replaced) == (text, replaced)

    @pytest.mark.parametrize("left", [[], ["-wal"], ["-wal", "-shm"]])
    def test_no_byte_changes_whatever_the_writer_left(self, writer, tmp_path, left):
        with contextlib.closing(sqlite3.connect(writer.path)) as running:
            running.execute("SELECT * FROM session").fetchall()
            writer.exchange("only in the log", "yes")
            for suffix in ["", *left]:
                shutil.copy(f"{writer.path}{suffix}", tmp_path / f"opencode.db{suffix}")
        writer.path = tmp_path / "opencode.db"
        before = {path: path.read_bytes() for path in tmp_path.iterdir()}
        assert len(texts(follow(writer))) == (4 if left else 2)
        assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before

    def test_credentials_cannot_be_read(self, writer):
        with pytest.raises(LogCorrupt, match="prohibited"):
            query(str(writer.path), lambda opened: opened.execute("SELECT secret FROM credential"))

    def test_it_can_be_read_while_opencode_opens_writes_and_closes_it(self, writer):
        follower = follow(writer)
        # In one process, SQLite would give the writer the reader's read-only shared memory.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            writing = pool.submit(writer.exchanges, 40)
            while not writing.done():
                follower.catch_up().events()
        writing.result()
        assert len(texts(follower.catch_up())) == 82
        assert not follower.replaced

    def test_a_database_that_was_at_rest_is_seen_to_change(self, writer):
        os.utime(writer.path, (1, 1))
        source, root = source_for(writer), str(writer.folder)
        before = source.listing(root, root).conversations
        assert before == {writer.address: source.stamp(writer.address)}
        writer.ask("more")
        assert source.stamp(writer.address) != before[writer.address]
        assert source.listing(root, root).conversations != before

    def test_a_damaged_database_is_named(self, writer):
        writer.path.write_bytes(b"not a database" * 100)
        (address,) = addresses(source_for(writer), str(writer.folder))
        with pytest.raises(LogCorrupt, match="not a database"):
            source_for(writer).header(address)
