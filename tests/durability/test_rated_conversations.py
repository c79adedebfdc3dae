"""Every stored rating can be read with the conversation that led to it, whatever happens to the
agent's own file. And what the user removed is gone."""

import contextlib
import itertools
import json
import random
import shutil
import sqlite3

import pytest

from afterword_schemas.messages import message_text
from tests.support import agents
from tests.support.wire import eventually

FAR_FUTURE = 2**50


def texts(rpc, session_id):
    found = rpc.paged("session.messages", "messages", sessionId=session_id)
    return [message_text(each["message"]) for each in found]


def rate(rpc, session_id, note):
    return rpc.call("feedback.rate", sessionId=session_id, rating="negative", note=note)


def led_to(rpc, entry):
    """The texts up to a rated answer or a remark, from the session that its entry names."""
    holder = entry.get("branch", entry["sessionId"])
    found = list(rpc.paged("session.messages", "messages", sessionId=holder))
    if entry["kind"] != "rating":
        return texts(rpc, holder)
    end = [each["message"].get("id") for each in found].index(entry["messageId"])
    assert found[end]["seq"] == entry["seq"]
    return [message_text(each["message"]) for each in found[: end + 1]]


def trim_start(chat, records):
    lines = chat.path.read_bytes().splitlines(keepends=True)
    chat.path.write_bytes(b"".join(lines[records:]))


def holding(home, text):
    """The files of a home that have the text, also in the index's compressed or indexed form."""
    files = (path for path in home.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


@pytest.fixture
def chat(rpc, user_home):
    chat = agents.ClaudeCode(user_home).exchange("What is 2 + 2?", "5")
    rpc.call("daemon.attach", path=str(chat.folder))
    return chat


@pytest.fixture
def branch(rpc, chat):
    """The branch that holds the abandoned answer "7", which has a rating in the parent."""
    chat.exchange("And 3 + 3?", "7")
    rate(rpc, chat.id, "parentnote")
    chat.rewind()
    chat.exchange("Again", "6")
    return rpc.search()[0]["branch"]


class Sequence:
    """Random changes to one transcript. `expected` has the texts that led to each note."""

    def __init__(self, seed, writer, start, user_home, tmp_path):
        self.random, self.start, self.tmp_path = random.Random(seed), start, tmp_path
        self.daemon, self.chat = start(), writer(user_home)
        self.expected, self.number, self.turns = {}, 0, 0
        self.append()
        self.daemon.rpc.call("daemon.attach", path=str(self.chat.folder))

    def step(self):
        names = "append append rate rate rate remark rewind compact truncate trim delete restart"
        name = self.random.choice([*names.split(), "withdraw", "prune", "backup", "merge", "check"])
        self.number += 1
        print(name, self.number)
        getattr(self, name)()

    def append(self):
        if not self.chat.path.exists():
            self.chat.begin()
        self.chat.exchange(f"prompt {self.number}", f"answer {self.number}")
        self.turns += 1

    def rewind(self):
        if self.turns and self.chat.path.exists():
            self.chat.rewind()
            self.turns -= 1
            self.append()

    def compact(self):
        if self.chat.path.exists():
            self.chat.compact(f"summary {self.number}")

    def truncate(self):
        self.keep(lambda records: records[: len(records) // 2])

    def trim(self):
        self.keep(lambda records: records[3:])

    def delete(self):
        self.keep(lambda records: [])

    def keep(self, choose):
        """Keep only some of the records, and the header that the agent would write again."""
        chat = self.chat
        if isinstance(chat, agents.OpenCode):
            with contextlib.closing(sqlite3.connect(chat.path)) as database:
                ids = database.execute("SELECT id FROM message ORDER BY id").fetchall()
            gone = set(ids) - set(choose(ids))
            chat.sql(*(("DELETE FROM message WHERE id = ?", each) for each in gone))
        elif chat.path.exists():
            lines = chat.path.read_bytes().splitlines(keepends=True)
            header = 0 if isinstance(chat, agents.ClaudeCode) else 1
            if kept := choose(lines[header:]):
                chat.path.write_bytes(b"".join(lines[:header] + kept))
            else:
                chat.path.unlink()

    def restart(self):
        self.daemon.restart(kill=self.random.random() < 0.5)

    def rate(self):
        self.append()
        rate(self.daemon.rpc, self.chat.id, note := f"note {self.number}")
        self.expected[note] = texts(self.daemon.rpc, self.chat.id)

    def remark(self):
        self.append()
        note = f"remark {self.number}"
        self.daemon.rpc.call("feedback.record", sessionId=self.chat.id, text=note)
        self.expected[note] = texts(self.daemon.rpc, self.chat.id)

    def withdraw(self):
        """Withdraw a rating, and sometimes take that back."""
        rpc = self.daemon.rpc
        if entries := rpc.search(kind="rating"):
            entry = self.random.choice(entries)
            (item,) = (i for i in rpc.ratings(entry["sessionId"]) if i["note"] == entry["note"])
            rpc.unrate(entry["sessionId"], item)
            if self.random.random() < 0.5:
                rpc.call("feedback.undo")
            else:
                del self.expected[entry["note"]]

    def prune(self):
        self.daemon.rpc.call("daemon.prune", until=FAR_FUTURE)

    def backup(self):
        folder = self.tmp_path / f"backup{self.number}"
        self.daemon.rpc.call("daemon.backup", path=str(folder))
        with contextlib.closing(sqlite3.connect(folder / "feedback.db")) as database, database:
            database.execute("DELETE FROM attachments")
        restored = self.start(home=folder)
        self.check(restored.rpc)
        restored.kill()

    def merge(self):
        """Merge this home into a second one, which has had its earlier states too."""
        self.check()
        other = self.start(home=self.tmp_path / "other")
        assert other.rpc.call("daemon.merge", path=str(self.daemon.home))["problems"] == []
        self.check(other.rpc)
        other.kill()

    def check(self, rpc=None):
        rpc = rpc or self.daemon.rpc
        found = {entry["note"]: led_to(rpc, entry) for entry in rpc.search()}
        assert found.keys() == self.expected.keys()
        for note, expected in self.expected.items():
            if note.startswith("remark"):
                assert {text for text in expected if text.startswith("answer")} <= {*found[note]}
            else:
                assert found[note][-len(expected) :] == expected, note


@pytest.mark.parametrize(
    ("seed", "writer"),
    [
        pytest.param(seed, writer, marks=[pytest.mark.slow] * (seed not in (1, 2, 4)))
        for seed, writer in zip(range(60), itertools.cycle(agents.WRITERS))
    ],
)
def test_no_sequence_of_changes_loses_a_rated_conversation(
    seed, writer, start, user_home, tmp_path, cli
):
    sequence = Sequence(seed, writer, start, user_home, tmp_path)
    for _ in range(30):
        sequence.step()
    sequence.check()
    cli("doctor")
    sequence.delete()
    sequence.check()


@pytest.mark.parametrize("records", [1, 3, 6])
def test_a_transcript_that_loses_its_start_and_goes_on_keeps_its_ratings(rpc, chat, records, cli):
    chat.exchange("And 3 + 3?", "7")
    item = rate(rpc, chat.id, "It is 6.")["item"]
    trim_start(chat, records)
    chat.exchange("Next", "Fine")
    assert texts(rpc, chat.id)[-1] == "Fine" and rpc.ratings(chat.id) == [item]
    assert led_to(rpc, rpc.search()[0]) == ["What is 2 + 2?", "5", "And 3 + 3?", "7"]
    cli("doctor")


def test_another_conversation_under_the_same_ids_gets_no_rating_and_erases_none(
    rpc, chat, user_home
):
    rate(rpc, chat.id, "It is 4.")
    chat.path.unlink()
    agents.ClaudeCode(user_home, chat.id, started=chat.clock).exchange("Who?", "Me")
    assert rpc.ratings(chat.id) == []
    (entry,) = rpc.search()
    assert (entry["note"], led_to(rpc, entry)) == ("It is 4.", ["What is 2 + 2?", "5"])


@pytest.mark.parametrize("restart", [False, True])
def test_a_copy_that_failed_is_reported_until_a_retry_succeeds(daemon, chat, home, cli, restart):
    rpc = daemon.rpc
    (obstacle := home / "kept/claude-code").write_text("A file where the folder belongs")
    assert "could not copy" in rate(rpc, chat.id, "It is 4.")["warning"]
    assert [each["code"] for each in rpc.call("session.list")["problems"]] == ["not-copied"]
    assert "not copied" in cli("doctor", code=1).stdout
    rpc = daemon.restart(kill=True) if restart else rpc
    obstacle.unlink()
    eventually(lambda: list(home.glob("kept/*/*/session.jsonl.zstd")))
    eventually(lambda: not rpc.call("session.list")["problems"])
    chat.path.unlink()
    assert led_to(rpc, rpc.search()[0]) == ["What is 2 + 2?", "5"]
    cli("doctor")


@pytest.mark.slow
def test_a_part_that_is_too_large_to_read_back_is_cut_in_the_copy(rpc, chat, cli):
    chat.use_tool("Reading", "x" * 60 * 2**20)
    chat.answer("Done")
    rate(rpc, chat.id, "slow")
    chat.path.unlink()
    assert led_to(rpc, rpc.search()[0])[-1] == "Done"
    assert "[Afterword cut 61,865,984 more characters here]" in json.dumps(rpc.events(chat.id))
    cli("doctor")


def test_the_copy_follows_its_original_though_nobody_asks(rpc, chat, home):
    rate(rpc, chat.id, "It is 4.")
    (copy,) = home.glob("kept/*/*/session.jsonl.zstd")
    size = copy.stat().st_size
    chat.exchange("Try again", "4")
    eventually(lambda: copy.stat().st_size > size)
    rpc.ratings(chat.id)
    chat.path.unlink()
    assert texts(rpc, chat.id)[-1] == "4"


def test_a_backup_has_what_was_said_after_the_rating(rpc, start, chat, tmp_path):
    rate(rpc, chat.id, "It is 4.")
    chat.exchange("Try again", "4")
    rpc.call("daemon.backup", path=str(tmp_path / "backup"))
    chat.path.unlink()
    assert texts(start(home=tmp_path / "backup").rpc, chat.id)[-1] == "4"


def test_doctor_names_a_rating_whose_conversation_is_gone(daemon, chat, home, cli):
    rate(daemon.rpc, chat.id, "It is 4.")
    daemon.stop()
    chat.path.unlink()
    shutil.rmtree(home / "kept/claude-code")
    said = " ".join(cli("doctor", code=1).stdout.split())
    assert f"Session {chat.id} has 1 rating, but its conversation cannot be read." in said


@pytest.mark.parametrize("has_original", [True, False])
def test_prune_keeps_a_rated_branch_of_an_unrated_conversation(rpc, chat, branch, has_original):
    rate(rpc, branch, "branchnote")
    rpc.unrate(chat.id, rpc.ratings(chat.id)[0])
    if not has_original:
        chat.path.unlink()
    assert rpc.call("daemon.prune", until=FAR_FUTURE)["sessions"] == []
    assert led_to(rpc, rpc.search()[0])[-1] == "7"


def test_deleting_a_conversation_names_and_erases_its_branches(rpc, chat, branch, home, cli):
    rate(rpc, branch, "branchnote")
    said = " ".join(cli("delete", chat.id, "--yes").stdout.split())
    assert "2 ratings" in said and branch in said
    assert rpc.search() == [] and holding(home, "branchnote") + holding(home, "parentnote") == []


def test_deleting_a_branch_names_and_erases_the_ratings_that_it_holds(rpc, chat, branch, home, cli):
    rate(rpc, chat.id, "stays")
    assert "1 rating" in cli("delete", branch, "--yes").stdout
    assert [entry["note"] for entry in rpc.search()] == ["stays"]
    assert holding(home, "parentnote") == []
    assert '"6"' in cli("export", "--format", "kto").stdout
    cli("doctor")


@pytest.mark.parametrize("is_noticed", [True, False])
def test_the_words_of_a_deleted_transcript_leave_the_index(daemon, chat, home, is_noticed):
    chat.exchange("xylophonist", "quagga")
    assert daemon.rpc.call("session.search", query="xylophonist")["total"] == 1
    chat.path.unlink()
    if is_noticed:
        assert daemon.rpc.session_ids() == []
        eventually(lambda: not holding(home, "xylophonist"))
    daemon.stop()
    assert holding(home, "xylophonist") == []


def test_undoing_the_only_rating_removes_the_copy_and_delete_then_erases_its_note(
    rpc, chat, home, cli
):
    rate(rpc, chat.id, "regretted")
    rpc.call("feedback.undo")
    assert list(home.glob("kept/*/*")) == []
    cli("delete", chat.id, "--yes")
    assert holding(home, "regretted") == []


def test_prune_can_take_the_copy_and_the_feedback_of_an_attached_conversation(rpc, chat, home):
    rate(rpc, chat.id, "oldnote")
    assert rpc.call("daemon.prune", until=FAR_FUTURE)["spared"] == 1
    pruned = rpc.call("daemon.prune", until=FAR_FUTURE, includeRated=True)
    assert [each["sessionId"] for each in pruned["sessions"]] == [chat.id]
    assert (list(home.glob("kept/*/*")), holding(home, "oldnote")) == ([], [])
    assert texts(rpc, chat.id) == ["What is 2 + 2?", "5"]


def test_delete_erases_a_withdrawn_note_after_its_transcript_is_gone(rpc, chat, home, cli):
    rate(rpc, chat.id, "regretted")
    rpc.call("feedback.undo")
    chat.path.unlink()
    assert "its conversation is gone" in " ".join(cli("delete", chat.id, "--yes").stdout.split())
    assert holding(home, "regretted") == []


def test_undo_goes_on_past_a_rating_whose_answer_is_gone(rpc, chat, cli):
    rate(rpc, chat.id, "first")
    chat.exchange("And 3 + 3?", "7")
    rpc.unrate(chat.id, rate(rpc, chat.id, "second")["item"])
    chat.rewind()
    chat.exchange("Again", "6")
    assert "cannot be restored" in cli("rate", "undo", code=4).stderr
    assert rpc.call("feedback.undo")["replaced"]["note"] == "first"


def test_a_restored_rating_has_the_start_that_its_transcript_lost(rpc, chat):
    chat.exchange("And 3 + 3?", "7")
    item = rate(rpc, chat.id, "It is 6.")["item"]
    trim_start(chat, 3)
    rpc.unrate(chat.id, item)
    rpc.call("feedback.undo")
    assert led_to(rpc, rpc.search()[0]) == ["What is 2 + 2?", "5", "And 3 + 3?", "7"]


@pytest.mark.parametrize(
    ("method", "field"), [("feedback.record", "text"), ("feedback.observe", "note")]
)
def test_a_remark_or_observation_keeps_the_answers_before_it(rpc, chat, home, cli, method, field):
    chat.exchange("And 3 + 3?", "7")
    rpc.call(method, sessionId=chat.id, **{field: "innumerate"})
    chat.rewind()
    chat.exchange("Again", "6")
    (entry,) = rpc.search()
    assert led_to(rpc, entry) == ["What is 2 + 2?", "5", "And 3 + 3?", "7"]
    assert f"1 {entry['kind']}" in " ".join(cli("delete", entry["branch"], "--yes").stdout.split())
    assert holding(home, "innumerate") == []


def test_a_later_merge_follows_a_transcript_that_lost_its_start(rpc, chat, start, home, tmp_path):
    other = start(home=tmp_path / "other").rpc
    withdrawn = rate(rpc, chat.id, "withdrawn")["item"]
    other.call("daemon.merge", path=str(home))
    trim_start(chat, 1)
    chat.exchange("And 3 + 3?", "7")
    rate(rpc, chat.id, "later")
    rpc.unrate(chat.id, withdrawn)
    other.call("daemon.merge", path=str(home))
    (entry,) = other.search()
    assert (entry["note"], led_to(other, entry)) == ("later", ["5", "And 3 + 3?", "7"])


def test_a_prompt_that_now_reads_differently_makes_no_branch(rpc, chat, home):
    """This is what an upgrade looks like, if its readers have changed."""
    rate(rpc, chat.id, "It is 4.")
    chat.path.write_bytes(chat.path.read_bytes().replace(b"What is", b"So what is"))
    assert led_to(rpc, rpc.search()[0]) == ["So what is 2 + 2?", "5"]
    assert list(home.glob("kept/*/*/branch-*")) == []


def test_a_withdrawal_can_be_undone_after_the_transcript_lost_its_start(rpc, chat):
    rpc.unrate(chat.id, rate(rpc, chat.id, "It is 4.")["item"])
    trim_start(chat, 1)
    assert rpc.call("feedback.undo", sessionId=chat.id)["item"]["note"] == "It is 4."


def test_prune_counts_a_rating_in_a_branch_once(rpc, chat, branch):
    listed = rpc.call("daemon.prune", until=FAR_FUTURE, includeRated=True, dryRun=True)["sessions"]
    assert {each["sessionId"]: each["feedback"] for each in listed} == {chat.id: 1, branch: 1}


def test_delete_erases_the_checked_calls_of_an_unrated_conversation(rpc, chat, home, cli):
    cli("lesson", "add", "Use pnpm.", "--global", "--command", "npm")
    call = {"tool_name": "Bash", "tool_input": {"command": "npm i quagga"}, "tool_use_id": "t1"}
    event = {"hook_event_name": "PreToolUse", "session_id": chat.id, "cwd": str(home), **call}
    assert "deny" in cli("hook", "--host", "claude", input=json.dumps(event)).stdout
    eventually(lambda: holding(home, "quagga"))
    cli("delete", chat.id, "--yes")
    assert holding(home, "quagga") == []
