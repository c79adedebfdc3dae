"""What a person types outside an ordinary prompt is shown, and found, as their own words."""

import pytest

from afterword_schemas.messages import speaker_of
from tests.support import agents, logs
from tests.support.reading import follow, messages_of, texts

REFUSED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was"
    " a file edit, the new_string was NOT written to the file). "
)
WITH_REASON = f"{REFUSED}To tell you how to proceed, the user said:\n"


@pytest.fixture
def writer(user_home):
    return agents.ClaudeCode(user_home).exchange("q", "a")


def queue(writer, operation, content=None):
    record = {"type": "queue-operation", "operation": operation, "timestamp": writer.now()}
    writer.write(record | ({"content": content} if content else {}))


def command(name, arguments):
    return (
        f"<command-message>{name}</command-message>\n<command-name>/{name}</command-name>\n"
        f"<command-args>{arguments}</command-args>"
    )


def call(writer, call_id):
    writer.piece("m", {"type": "tool_use", "id": call_id, "name": "sh", "input": {}})


def result(writer, call_id, output="out", failed=False, **fields):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
    writer.user([block], **fields)


def test_they_are_found_as_the_persons_words(rpc, writer):
    writer.user(command("review", "only Result<T> zeppelin"))
    writer.use_tool("Editing", f"{WITH_REASON}use the zeppelin", failed=True)
    queue(writer, "enqueue", "and a zeppelin test")
    queue(writer, "remove")
    writer.answer("Done")
    writer.ask('\n\n<pasted_content id="a1">\nzeppelin log\n</pasted_content id="a1">\n')
    rpc.call("daemon.attach", path=str(writer.folder))
    hits = rpc.call("session.search", query="zeppelin")["hits"]
    assert [(hit["role"], hit["snippet"]) for hit in reversed(hits)] == [
        ("user", "/review only Result<T> zeppelin"),
        ("user", "use the zeppelin"),
        ("user", "and a zeppelin test"),
        ("user", "zeppelin log"),
    ]


def test_they_follow_the_results_of_running_calls_and_split_no_answer(writer):
    writer.ask("go")
    call(writer, "c1")
    queue(writer, "enqueue", "wait")
    queue(writer, "remove")
    call(writer, "c2")
    result(writer, "c1", f"{WITH_REASON}not that", failed=True)
    follower = follow(writer)
    result(writer, "c2", f"{REFUSED}STOP what you are doing.", failed=True)
    events = follower.catch_up().events()
    speakers = [speaker_of(message) for message in messages_of(events)]
    assert speakers[3:] == ["assistant", "tool", "tool", "user", "user"]
    assert texts(follower)[3:] == ["wait", "not that"]
    assert events == follow(writer).events()


@pytest.mark.parametrize(
    ("steps", "shown"),
    [
        ("enqueue", 0),
        ("enqueue popAll remove", 0),
        ("enqueue remove remove", 1),
        ("notice enqueue remove", 1),
        ("enqueue dequeue ask remove", 1),
        ("enqueue remove ask", 1),
        ("enqueue remove answer attachment", 1),
        ("enqueue attachment remove", 1),
        ("enqueue remove answer ask", 2),
        ("enqueue remove answer rewind", 0),
    ],
)
def test_a_queued_prompt_is_shown_each_time_that_it_reached_the_model(writer, steps, shown):
    writer.ask("go")
    follower = follow(writer)
    for step in steps.split():
        if step == "attachment":
            writer.record("attachment", attachment={"type": "queued_command", "prompt": "wait"})
        elif step == "notice":
            queue(writer, "enqueue", '{"task_id":"b1"}')
            queue(writer, "enqueue", "/model")
        elif step == "rewind":
            writer.rewind()
            writer.ask("instead")
        elif step in ("ask", "answer"):
            getattr(writer, step)("wait" if step == "ask" else "yes")
        else:
            queue(writer, step, "wait" if step in ("enqueue", "popAll") else None)
        follower.catch_up()
    assert [text for text in texts(follower)[3:] if text != "yes"] == ["wait"] * shown
    assert follower.events() == follow(writer).events()


def test_of_the_answers_to_a_models_questions_only_free_text_was_typed(writer):
    options = [{"label": "Tabs"}, {"label": "Spaces, two"}]
    questions = [{"question": name, "options": options} for name in "ABC"]
    answers = {"A": "Tabs", "B": "Tabs, Spaces, two, or both", "C": "never reformat"}
    call(writer, "c")
    details = {"questions": questions, "answers": answers}
    result(writer, "c", "User has answered your questions: …", toolUseResult=details)
    assert texts(follow(writer))[2:] == ["or both\nnever reformat"]


def test_a_refusal_in_a_subagent_is_the_persons_but_a_quoted_one_is_not(writer):
    writer.use_tool("Reading", f"{WITH_REASON}in a file")
    assert texts(follow(writer)) == ["q", "a", "Reading"]
    writer.path = writer.path.with_name("agent-a1.jsonl")
    writer.ask("a task")
    writer.use_tool("Editing", logs.text(f"{WITH_REASON}leave it"), failed=True)
    assert follow(writer).dialogue() == [("assistant", "Editing"), ("user", "leave it")]


@pytest.mark.parametrize("kind", [agents.OpenCode, agents.OpenCode2])
def test_opencodes_refusals(kind, user_home):
    writer = kind(user_home).exchange("q", "a")
    refused = "The user rejected permission to use this specific tool call"
    writer.use_tool("Editing", f"{refused} with the following feedback: use pnpm", failed=True)
    assert follow(writer).dialogue()[-1] == ("user", "use pnpm")
