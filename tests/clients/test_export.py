import csv
import io
import json

import pytest

from tests.support import logs, needs
from tests.support.logs import answer, question, replacing, tool_result, turn


def exported(cli, kind, *flags):
    return [json.loads(row) for row in cli("export", "--format", kind, *flags).stdout.splitlines()]


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def test_kto_holds_what_the_model_saw_at_that_moment(cli, rpc):
    summary = replacing(question("summary of turn 1", "sum", "plugin"), 2, 3, [2, 3])
    rpc.create("s", [*turn(1), summary, *turn(2)])
    rpc.rate("s", "a1", "positive")
    rpc.rate("s", "a2")
    assert exported(cli, "kto") == [
        {
            "prompt": [said("user", "summary of turn 1"), said("user", "question 2")],
            "completion": [said("assistant", "answer 2")],
            "label": False,
        },
        {
            "prompt": [said("user", "question 1")],
            "completion": [said("assistant", "answer 1")],
            "label": True,
        },
    ]
    assert [row["label"] for row in exported(cli, "kto", "--rating", "up")] == [True]


def test_tool_calls_and_results_are_in_the_conversation(cli, rpc):
    call = {"type": "tool-call", "id": "c1", "name": "bash", "arguments": '{"cmd": "ls"}'}
    events = [question("q", "q"), answer([call], "a1"), tool_result("x", "r"), answer("done", "a2")]
    rpc.create("s", events)
    rpc.rate("s", "a2")
    _, asked, got = exported(cli, "kto")[0]["prompt"]
    assert asked["tool_calls"][0]["function"] == {"name": "bash", "arguments": {"cmd": "ls"}}
    assert (got["role"], got["name"], got["content"]) == ("tool", "bash", "x")


def test_dpo_pairs_answers_to_one_context(cli, rpc):
    rpc.create("s", logs.turns(2))
    rpc.call("session.fork", sessionId="s", beforeSeq=6, newSessionId="f")
    rpc.append("f", turn(2, answered="better"))
    rpc.rate("s", "a1", "positive")
    rpc.rate("s", "a2")
    rpc.rate("f", "a2", "positive")
    done = cli("export", "--format", "dpo")
    pair = json.loads(done.stdout)
    assert [each["content"] for each in pair["prompt"]] == ["question 1", "answer 1", "question 2"]
    assert pair["chosen"] == [said("assistant", "better")]
    assert pair["rejected"] == [said("assistant", "answer 2")]
    assert "1 rating had no partner" in done.stderr


@pytest.mark.parametrize("lead", ["=", "+", "-", "@", "\t=", "\r=", " =", "\n@", "＝"])
def test_a_csv_cell_is_never_a_formula(cli, rpc, tmp_path, lead):
    text = lead + 'cmd("a,b");\n中文'
    rpc.create("s", turn(1, text, text, model=text))
    rpc.rate("s", "a1", note=text)
    cli("export", "--format", "csv", "-o", tmp_path / "out.csv")
    data = (tmp_path / "out.csv").read_bytes()
    assert data.startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline=""))
    assert row["note"] == (text.replace("\r", "\\r") if "\r" in text else "'" + text)
    assert not any(cell.lstrip().startswith(tuple("=+-@＝")) for cell in row.values())


def test_jsonl_has_every_field_and_is_valid_unicode(cli, rpc):
    rpc.create("s", turn(1, answered="half \ud83d"))
    item = rpc.rate("s", "a1", note="n", category="other")
    (row,) = exported(cli, "jsonl")
    assert (row["version"], row["category"], row["model"]) == (item["version"], "other", "m1")
    assert [message["id"] for message in row["conversation"]] == ["q1", "a1"]
    assert exported(cli, "kto")[0]["completion"][0]["content"] == "half \ufffd"


def test_an_exported_journal_is_one_that_attach_takes_in(cli, start, dsh, tmp_path):
    logs.write_log(dsh, "s", turn(1))
    rpc = start().rpc
    rpc.call("daemon.attach", path=str(dsh))
    rpc.rate("s", "a1", note="wrong")
    rpc.call("feedback.observe", sessionId="s", note="lesson")
    rpc.call(
        "feedback.consume", sessionId="s", items=rpc.call("feedback.digest", sessionId="s")["items"]
    )
    journal = cli("export", "--format", "journal").stdout
    folder = dsh / "data/dsh-feedback-combined"
    folder.mkdir(parents=True)
    (folder / "feedback.jsonl").write_text(journal, "utf-8")
    other = start(home=tmp_path / "other").rpc
    assert other.call("daemon.attach", path=str(dsh))["problems"] == []
    assert {entry["note"] for entry in other.search()} == {"wrong", "lesson"}
    assert other.call("feedback.digest", sessionId="s")["text"] is None


@pytest.mark.parametrize("name", ["recorded-v0", "recorded-v4"])
def test_every_recorded_rating_exports(cli, rpc, name):
    attached = rpc.call("daemon.attach", path=str(needs.corpus(name)))
    rows = exported(cli, "kto")
    assert len(rows) == attached["ratings"] > 0
    assert {row["completion"][0]["role"] for row in rows} == {"assistant"}
