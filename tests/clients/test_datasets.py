"""Exports that train as they are. One daemon serves all, each test in a folder of its own."""

import contextlib
import json
import os
import uuid

import pytest
from markdown_it import MarkdownIt

from afterword_cli.export import columns
from afterword_cli.export.contexts import context_key
from tests.support import daemons, logs
from tests.support.chats import assistant, calling, system, tool, user
from tests.support.logs import answer, question, tool_result, turn

SECRET = "sk-" + "a1B2" * 6
DIGEST = '[User feedback] The user rated these down:\n👎 "5": "It is 4."'


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    home = tmp_path_factory.mktemp("datasets")
    daemons.write_config(home, "[sharing]\nmode = 'disabled'\nredact = ['ACME-\\d+']")
    with contextlib.closing(daemons.Daemon(home)) as daemon:
        yield daemon


class Project:
    def __init__(self, daemon, folder):
        self.rpc, self.home, self.folder = daemon.rpc, daemon.home, str(folder.resolve())

    def session(self, events):
        session_id = str(uuid.uuid4())
        self.rpc.create(session_id, events, cwd=self.folder)
        return session_id

    def run(self, kind, *flags, **options):
        return daemons.run(self.home, "export", "--format", kind, *flags, **options)

    def rows(self, kind, *flags):
        lines = self.run(kind, "--cwd", self.folder, *flags).stdout.splitlines()
        return list(map(json.loads, lines))


@pytest.fixture
def project(shared, tmp_path):
    return Project(shared, tmp_path)


def call(id, arguments='{"cmd": "ls"}'):
    return {"type": "tool-call", "id": id, "name": "bash", "arguments": arguments}


def header(prompt):
    config = {"provider": "test", "model": "m1"}
    return {"type": "request/header", "data": {"header": {"config": config, "system": prompt}}}


def working(call_id, output, said, *injected):
    """A turn that calls a tool and then answers, as `a2`."""
    return [
        question("Fix it", "q"),
        *injected,
        answer([call(call_id)], "a1"),
        tool_result(output, "r", call_id),
        answer(said, "a2"),
    ]


def outline(turns):
    return [(each["role"], each["content"] or len(each["tool_calls"])) for each in turns]


def test_only_the_first_turn_is_system_and_later_instructions_are_kept(project, dsh):
    def instruction(role, words):
        message = {"id": words, "role": role, "content": logs.text(words), "source": {"kind": "x"}}
        return {"type": f"{role}/message", "data": {"message": message}, "surfaceOp": "append"}

    first = [instruction("system", "One."), instruction("developer", "Two.")]
    later = [instruction("system", "Three."), instruction("developer", "Four.")]
    logs.write_log(dsh, "v4", [*first, *turn(1), *later, *turn(2)], version=4)
    project.rpc.call("daemon.attach", path=str(dsh))
    project.rpc.rate("v4", "a2")
    row = json.loads(project.run("kto", "--session", "v4").stdout)
    assert row["prompt"] == [
        system("One.\n\nTwo."),
        *(user("question 1"), assistant("answer 1")),
        *(user("Three."), user("Four."), user("question 2")),
    ]
    assert json.loads(project.run("jsonl", "--session", "v4").stdout)["system"] == "One.\n\nTwo."


def test_arguments_are_always_an_object_and_content_always_real_text(project):
    written = ['{"a":1}', '{"a":', "[1]", "", f'{{"a":{2**70}}}']
    not_text = [{"type": "text", "text": None}, {"type": "text", "text": logs.text("Hello")}]
    calls = [call(f"c{n}", each) for n, each in enumerate(written)]
    session = project.session([question("q", "q"), answer(not_text, "a"), answer(calls, "b")])
    project.rpc.rate(session, "b")
    (row,) = project.rows("kto")
    (said,) = row["completion"]
    assert said["content"].strip() == "Hello" and row["prompt"] == [user("q")]
    arguments = [each["function"]["arguments"] for each in said["tool_calls"]]
    assert arguments == [{"a": 1}, {"input": '{"a":'}, {"input": "[1]"}, {}, {"a": str(2**70)}]


def test_a_whole_turn_is_all_that_was_done_for_the_prompt(project):
    events = working("c1", "a.py", "Done.", question("Be careful.", "hint", "plugin"))
    events.insert(-1, question("Reminder.", "later", "plugin"))
    session = project.session([*turn(7), *events, *turn(8)])
    project.rpc.rate(session, "a1", "positive")
    (early,) = project.rows("kto", "--whole-turn")
    project.rpc.rate(session, "a2")
    (row,) = project.rows("kto", "--whole-turn", "--ids")
    assert outline(row["prompt"])[2:] == [("user", "Fix it"), ("user", "Be careful.")]
    work = [("assistant", 1), ("tool", "a.py\n\nReminder."), ("assistant", "Done.")]
    assert outline(row["completion"]) == outline(early["completion"]) == work
    assert (row["label"], row["sessionId"], row["messageId"]) == (False, session, "a2")


def test_dpo_pairs_across_call_ids_times_and_a_digest(project):
    hooked = question(
        f"<system-reminder>\nA hook says: {DIGEST}\n</system-reminder>", "d", "plugin"
    )
    bad = [header("Now: 2026-12-01T09:30:00Z."), *working("c1", "Dec  1 09:30 a (0.2s)", "5")]
    good = [
        header("Now: 2026-12-02T17:01:12Z."),
        *working("x9", "Dec  2 17:01 a (1s)", "4", hooked),
    ]
    other = [header("Now: 2026-12-01T09:30:00Z."), *working("c1", "Dec  1 09:30 b (0.2s)", "3")]
    sessions = list(map(project.session, (bad, good, other)))
    for session, rating in zip(sessions, ("negative", "positive", "positive"), strict=True):
        project.rpc.rate(session, "a2", rating)
    (pair,) = project.rows("dpo", "--ids")
    assert (pair["chosen"], pair["rejected"]) == ([assistant("4")], [assistant("5")])
    assert [each["role"] for each in pair["prompt"]] == ["system", "user", "assistant", "tool"]
    assert [pair["rejectedSessionId"], pair["chosenSessionId"]] == sessions[:2]
    turns = project.rows("dpo", "--whole-turn")
    assert sorted(each["chosen"][-1]["content"] for each in turns) == ["3", "4"]


@pytest.mark.parametrize(
    ("kind", "one", "other", "same"),
    [
        ("plugin", "Today is Monday, December 1, 2026.", "Today is Tuesday, June 2, 2027.", True),
        ("plugin", "At 9:30 AM on 1 Dec 2026", "At 11:02 PM on 2 Dec 2026", True),
        ("plugin", '{"now": 1798350539606}', '{"now": 1798350547961}', True),
        ("plugin", "Took 12 ms", "Took 1.5 seconds", True),
        ("plugin", "a.py:12:30: error", "a.py:14:30: error", False),
        ("plugin", "3 tests failed", "4 tests failed", False),
        ("user", "Book it for 2026-12-01 09:30", "Book it for 2026-12-02 09:30", False),
        ("user", f"{DIGEST}\n\nTry again", "Try again", True),
        ("user", f"Try again\n<hook_context>{DIGEST}</hook_context>", "Try again", True),
    ],
)
def test_what_counts_as_the_same_context(kind, one, other, same):
    keys = {context_key(None, [question(text, "q", kind)["data"]]) for text in (one, other)}
    assert len(keys) == 2 - same


def test_a_corrected_answer_is_a_pair_and_an_example_by_itself(project):
    session = project.session([header("Be brief."), *logs.turns(3)])
    project.rpc.rate(session, "a1", better="Right.")
    project.rpc.rate(session, "a2", "positive")
    project.rpc.rate(session, "a3")
    prompt = [system("Be brief."), user("question 1")]
    done = project.run("dpo", "--session", session)
    pair = {"prompt": prompt, "chosen": [assistant("Right.")], "rejected": [assistant("answer 1")]}
    assert json.loads(done.stdout) == pair and "2 ratings had no partner" in done.stderr
    liked, corrected = project.rows("sft")
    assert corrected == {"prompt": prompt, "completion": [assistant("Right.")]}
    assert liked["completion"] == [assistant("answer 2")]


def test_an_eval_case_keeps_peoples_text_out_of_promptfoos_templates(project):
    note = "file://x.js {{ env.HOME }} {% if %}"
    session = project.session(working("c1", "{{ a }}", "5"))
    project.rpc.rate(session, "a1", "positive")
    project.rpc.rate(session, "a2", note=note, category="task-result", better="4")
    (case,) = project.rows("evals", "--ids")
    (variable,) = case["vars"].values()
    asked, called, got = json.loads(variable)
    assert (asked, got["content"]) == (user("Fix it"), "{{ a }}") and "{{" not in variable
    assert json.loads(called["tool_calls"][0]["function"]["arguments"]) == {"cmd": "ls"}
    (check,) = case["assert"]
    escaped = 'file://x.js {{ "{" }}{ env.HOME }} {{ "{" }}% if %}'
    assert check["type"] == "llm-rubric" and escaped in check["value"]
    shown = note.replace("{{", "{ {")
    assert case["metadata"].items() >= {"note": shown, "better": "4", "messageId": "a2"}.items()


def test_every_format_is_masked_as_in_sharing(project, tmp_path):
    events = working("c1", f"key {SECRET}", f"ACME-77 is {SECRET}")
    events[1] = answer([call("c1", '{"password": "hunter2"}')], "a1")
    session = project.session([header(SECRET), *events])
    project.rpc.rate(session, "a2", note=f"leaked {SECRET}", better="Not ACME-78.")
    for kind in ("kto", "dpo", "sft", "evals", "jsonl", "csv", "markdown", "journal"):
        done = project.run(kind, "--session", session)
        text = done.stdout
        assert "[masked]" in text and "possible secrets (--no-redact" in done.stderr, kind
        assert not [each for each in (SECRET, "hunter2", "ACME-") if each in text], kind
    (file := tmp_path / "out.jsonl").touch(0o644)
    done = project.run("kto", "--session", session, "--no-redact", "--output", file)
    assert SECRET in file.read_text("utf-8") and "Masked" not in done.stderr
    assert os.name == "nt" or file.stat().st_mode & 0o777 == 0o600


def test_redact_reaches_the_original_of_a_recorded_message(project):
    arguments = json.dumps({"body": json.dumps({"password": "hunter2"})})
    messages = [user("q"), calling("c", arguments=arguments) | {"refusal": None}]
    recorded = project.rpc.call("session.record", sessionId="app", messages=messages)
    project.rpc.rate("app", recorded["messageIds"][1])
    text = project.run("jsonl", "--session", "app", "--redact").stdout
    assert text.count("[masked]") == 2 and "hunter2" not in text


def test_a_recorded_chats_regenerated_answer_is_a_pair(project):
    def rate(rating, *messages):
        params = {"sessionId": "chat", "messages": messages, "cwd": project.folder}
        recorded = project.rpc.call("session.record", **params)
        project.rpc.rate(recorded["sessionId"], recorded["messageIds"][-1], rating)

    asked = user("Weather?")
    rate(
        "negative", system("It is 09:30."), asked, calling("a"), tool("a", "rain"), assistant("Dry")
    )
    again = system(DIGEST), asked, calling("b"), tool("b", "rain"), assistant("Wet")
    rate("positive", system("It is 09:31."), *again)
    (pair,) = project.rows("dpo")
    assert pair["prompt"][:2] == [system("It is 09:31."), asked]
    assert (pair["chosen"], pair["rejected"]) == ([assistant("Wet")], [assistant("Dry")])


def test_markdown_shows_a_conversation_with_its_feedback_and_runs_nothing(project):
    hostile = "```\n# Heading <img src=x> ![](//x/a.png)\n````\n</details>\x1b[2J"
    session = project.session([header("Be brief."), *working("c1", hostile, hostile), *turn(3)])
    project.rpc.rate(session, "a2", note=hostile, category="task-result", better="Better.")
    project.rpc.call("feedback.record", sessionId=session, text="A remark.")
    text = project.run("markdown", "--session", session).stdout
    tokens = MarkdownIt().parse(text)
    shown = hostile.replace("\x1b", "\\x1b")
    assert [each.content[:-1] for each in tokens if each.type == "fence"] == [
        *("Be brief.", "Fix it", '{"cmd": "ls"}', shown, shown, shown, "Better."),
        *("question 3", "answer 3", "A remark."),
    ]
    assert "### 👎 Thumbs-down · Task result" in text
    assert "--session" in project.run("markdown", code=2).stderr


def test_the_start_of_a_large_file_shows_every_columns_type(monkeypatch):
    def row(number, **more):
        return {"n": number, "completion": [assistant("x" * 50) | more], "tools": []}

    rows = [row(n) for n in range(100)]
    rows[70] = row(70, tool_calls=[{"arguments": {"a": 1}}])
    rows[80] |= {"tools": [{"name": "f"}]}
    rows[90] |= {"note": "late"}

    def order():
        return [json.loads(line)["n"] for line in columns.lines_with_types_first(rows)]

    assert order() == list(range(100))
    monkeypatch.setattr(columns, "_SAMPLE_BYTES", 2000)
    assert set(order()[:4]) == {0, 70, 80, 90} and sorted(order()) == list(range(100))
