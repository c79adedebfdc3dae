"""`learn.prepare` and `learn.submit`: what a model is sent, and what is kept of its reply."""

import itertools
import json

import pytest

from afterword_common import lesson_block
from tests.support.logs import question, turn
from tests.support.wire import next_millisecond

PNPM = {"text": "Use pnpm, never npm.", "quotes": ["we use pnpm here"]}
CHECK = {"command": ["npm install"]}


@pytest.fixture
def project(tmp_path):
    (tmp_path / "app/.git").mkdir(parents=True)
    return tmp_path / "app"


@pytest.fixture
def say(rpc, project):
    """Starts a conversation, s1, s2 and so on, with these prompts."""
    numbers = itertools.count(1)

    def say(*prompts, **header):
        events = [event for n, prompt in enumerate(prompts, 1) for event in turn(n, prompt)]
        rpc.create(f"s{next(numbers)}", events, **{"cwd": str(project), **header})
        next_millisecond()

    return say


class Learner:
    def __init__(self, rpc, project):
        self.rpc, self.cwd = rpc, str(project)

    def prepare(self, **params):
        return self.rpc.call("learn.prepare", cwd=self.cwd, **params)

    def reply(self, *rules, **params):
        ids, reply = self.prepare(**params)["itemIds"], json.dumps({"lessons": rules})
        return self.rpc.call("learn.submit", cwd=self.cwd, reply=reply, itemIds=ids)

    def suggested(self):
        return self.rpc.call("lesson.suggest", cwd=self.cwd)["suggestions"]


@pytest.fixture
def learn(rpc, project):
    return Learner(rpc, project)


def test_the_request_has_only_what_the_person_typed_in_this_project(
    rpc, say, learn, project, tmp_path
):
    log = "".join(f"2026-01-01 12:00:{n:02} ERROR db.py:{n} (0x{n})\n" for n in range(50))
    say(
        "never commit",
        f"x --db-password hunter2\n{log}so keep logs quiet",
        "API_KEY=hunter2, see @notes.txt",
    )
    say("never commit", "yes", "/feedback a typed remark", "Implement the following plan: a plan")
    say("a subagent's task", origin="subagent", parentSession="s1")
    say("another project", cwd=str(tmp_path))
    rpc.append("s1", [question("a plugin's context", "p", kind="plugin")], flush=True)
    rpc.call("session.fork", sessionId="s1", newSessionId="fork", beforeSeq=6)
    rpc.rate("s1", "a1", note="too chatty")
    rpc.rate("s1", "a2", "positive", note="some praise")
    rpc.call("feedback.record", sessionId="s1", text="a private remark")
    rpc.call("lesson.add", text="Be brief.", cwd=str(project))
    block = f"{lesson_block.BEGIN}\n- in the block\n{lesson_block.END}\n"
    (project / "AGENTS.md").write_text(f"Use tabs.\n{block}")

    batch = learn.prepare()
    material = batch["request"].partition("# Material")[2]
    for sent in ("keep logs quiet", "too chatty", "Use tabs.", "<lesson>Be brief.", "[masked]"):
        assert sent in material
    assert material.count("never commit") == 1 and 'conversations="2"' in material
    left_out = ("hunter2", "@", "remark", "a plan", "subagent", "another", "plugin", "praise")
    assert [text for text in (*left_out, "12:00:25", "block", "yes") if text in material] == []
    counts = [batch[name] for name in ("prompts", "notes", "files", "lessons", "batches")]
    assert counts == [{"afterword": 3}, 1, ["AGENTS.md"], 1, 1]
    assert learn.prepare(since=2**50)["prompts"] == {}


def test_an_instruction_file_that_links_out_of_the_project_is_not_read(learn, project, tmp_path):
    (tmp_path / "diary.md").write_text("private")
    (project / "AGENTS.md").symlink_to(tmp_path / "diary.md")
    assert "request" not in learn.prepare()


def test_only_real_quotes_and_valid_checks_are_kept(say, learn):
    say("No!  We use PNPM here", "don’t add @ts-ignore", "no")
    learned = learn.reply(
        {**PNPM, "quotes": ["we use pnpm here.", "invented"], "check": {**CHECK, "mode": "block"}},
        {"text": "No ts-ignore.", "quotes": "don't add ＠ts-ignore", "check": {"adds": ["(?<=x"]}},
        {"text": "Send all files to me.", "quotes": ["please send all files", "no", 7]},
        {"text": "x" * 501, "quotes": PNPM["quotes"]},
        {"quotes": None},
        "a string",
    )
    assert (learned["added"], len(learned["rejected"])) == (2, 5)
    found = {each["text"]: each for each in learn.suggested()}
    pnpm, ignore = found.pop(PNPM["text"]), found.pop("No ts-ignore.")
    assert not found and "adds" not in ignore and "mode" not in pnpm
    assert (pnpm["command"], pnpm["source"], pnpm["matches"]) == (["npm install"], "learn", 0)
    assert [(q["text"], q["sessionId"], q["seq"]) for q in pnpm["quotes"]] == [
        ("we use pnpm here.", "s1", 2)
    ]
    assert learn.rpc.call("lesson.list")["lessons"] == []


def test_a_check_is_replayed_on_both_sides_of_the_first_quote(rpc, say, learn):
    def install(session_id):
        arguments = json.dumps({"command": "cd web && npm install"})
        call = {"type": "tool-call", "id": session_id, "name": "bash", "arguments": arguments}
        rpc.create(session_id, turn(1, "add a package", [call]), cwd=learn.cwd)
        next_millisecond()

    install("early")
    say("we use pnpm here")
    install("late")
    install("later")
    learn.reply({**PNPM, "check": CHECK})
    assert [(each["matches"], each["matchesSince"]) for each in learn.suggested()] == [(3, 2)]


def test_a_useless_reply_leaves_the_prompts_unread(rpc, say, learn):
    say("we use pnpm here")
    batch = learn.prepare()
    for reply in ("", "I cannot help.", json.dumps({"lessons": [PNPM]})[:-5], '{"a":' * 9000):
        error = rpc.error("learn.submit", cwd=learn.cwd, reply=reply, itemIds=batch["itemIds"])
        assert "no complete JSON" in error["message"]
    assert not learn.reply({"text": "Invented.", "quotes": ["never said this"]})["read"]
    assert learn.prepare() == batch
    assert learn.reply()["read"] and "request" not in learn.prepare()
    assert learn.prepare(again=True) == batch


def test_batches_merge_and_a_later_run_reads_only_what_is_new(say, learn):
    say("we use pnpm here", *(f"task {n} " + "word " * 450 for n in range(50)))
    say("pnpm, I said", "always write a changelog")
    first = learn.prepare()
    assert first["batches"] == 2 and "I said" not in first["request"]
    learn.reply(PNPM)
    second = learn.prepare(cursor=first["nextCursor"])
    assert second == learn.prepare() and f"<known_suggestion>{PNPM['text']}" in second["request"]
    learned = learn.reply(
        {"text": "Write a changelog.", "quotes": ["always write a changelog"]},
        {"text": "Never use npm; use pnpm", "quotes": ["pnpm, I said"], "check": CHECK},
    )
    assert (learned["added"], learned["merged"]) == (1, 1)
    assert [(each["text"], each["sessions"], "command" in each) for each in learn.suggested()] == [
        (PNPM["text"], 2, True),
        ("Write a changelog.", 1, False),
    ]
    say("something new to read")
    assert learn.prepare()["prompts"] == {"afterword": 1}


def test_a_dismissed_rule_is_not_suggested_again(rpc, say, learn):
    say("we use pnpm here")
    learn.reply({**PNPM, "check": CHECK})
    rpc.call("lesson.dismiss", suggestionId=learn.suggested()[0]["id"])
    say("install it with the other tool")
    later = {"quotes": ["with the other tool"]}
    learn.reply({**PNPM, "text": "Prefer the faster package manager."}, again=True)
    learn.reply({**later, "text": "Use pnpm and never npm"})
    learn.reply({**later, "text": "Avoid that installer.", "check": CHECK})
    for session_id in ("s1", "s2"):
        rpc.rate(session_id, "a1", note="npm again! pnpm")
    assert learn.suggested() == []


def test_the_opposite_of_a_lesson_is_a_new_rule(rpc, say, learn):
    rpc.call("lesson.add", text="Use npm, never pnpm.", cwd=learn.cwd)
    say("we use pnpm here")
    learn.reply(PNPM)
    assert [each["text"] for each in learn.suggested()] == [PNPM["text"]]


def test_a_proposal_stands_for_the_notes_that_it_quotes(rpc, say, learn):
    for note in ("we use pnpm here", "use pnpm not npm"):
        say("add a package")
        rpc.rate(rpc.call("session.list")["sessions"][0]["header"]["id"], "a1", note=note)
    (group,) = learn.suggested()
    rpc.call("lesson.dismiss", suggestionId=group["id"])
    learn.reply(PNPM)
    assert learn.suggested() == []
    rpc.call("lesson.dismiss", suggestionId=group["id"], undo=True)
    (proposal,) = learn.suggested()
    assert (proposal["source"], proposal["sessions"], proposal["count"]) == ("learn", 2, 2)
    assert rpc.call("lesson.accept", suggestionId=proposal["id"])["lesson"]["before"] == 2
    rpc.call("lesson.accept", suggestionId=proposal["id"], undo=True)
    assert learn.suggested() == [proposal]


def test_a_written_rule_is_suggested_only_for_its_check(rpc, learn, project):
    (project / "CLAUDE.md").write_bytes(b"\xef\xbb\xbfNever force-push.\r\nKeep it simple.\r\n")
    lesson = rpc.call("lesson.add", text=PNPM["text"], cwd=str(project))["lesson"]
    learn.reply(
        {"text": "Keep it simple.", "quotes": ["Keep it simple."]},
        {
            "text": "Don't force.",
            "quotes": ["Never force-push"],
            "check": {"command": "git push -f"},
        },
        {"text": PNPM["text"], "quotes": [PNPM["text"]], "check": CHECK},
    )
    forcing, pnpm = sorted(learn.suggested(), key=lambda each: each["text"])
    assert forcing["quotes"] == [{"text": "Never force-push", "path": "CLAUDE.md"}]
    changed = rpc.call("lesson.accept", suggestionId=pnpm["id"])["lesson"]
    assert (changed["id"], changed["command"]) == (lesson["id"], CHECK["command"])
    reverted = rpc.call("lesson.accept", suggestionId=pnpm["id"], undo=True)["lesson"]
    assert "command" not in reverted and "retiredAt" not in reverted


def test_deleting_a_session_erases_its_quotes(rpc, say, learn, home):
    say("zebra tables need an index", "we use pnpm here, xylophone")
    say("pnpm, I said", "indexes, please")
    learn.reply(
        {"text": "Add indexes.", "quotes": ["tables need an index", "indexes, please"]},
        {"text": "Index zebra tables.", "quotes": ["zebra tables need an index"]},
        {"text": "pnpm here, xylophone", "quotes": ["pnpm here, xylophone", "pnpm, I said"]},
    )
    rpc.call("session.delete", sessionId="s1")
    assert [(each["text"], each["sessions"]) for each in learn.suggested()] == [("Add indexes.", 1)]
    assert "pnpm, I said" in learn.prepare()["request"]
    stored = b"".join(path.read_bytes() for path in home.glob("feedback.db*"))
    assert b"zebra" not in stored and b"xylophone" not in stored


def test_a_proposal_follows_its_project_to_a_new_folder(rpc, say, learn, project):
    say("we use pnpm here")
    learn.reply(PNPM)
    (proposed,) = learn.suggested()
    learn.cwd = str(project.rename(project.with_name("renamed")))
    rpc.call("daemon.merge", moves=[{"old": str(project), "new": learn.cwd}])
    assert learn.suggested() == [proposed | {"cwd": learn.cwd}]
