"""Real transcripts of each agent, against the prompts and answers that are known to be in them."""

import json
import shutil

from afterword_schemas.messages import blocks_of, speaker_of
from tests.support import needs
from tests.support.reading import surface_of


def texts(messages, speaker):
    chosen = [message for message in messages if speaker_of(message) == speaker]
    return [block["text"].strip() for message in chosen for block in blocks_of(message, "text")]


def missing(wanted, shown):
    """Those of `wanted` that are not among `shown`, in order."""
    rest = iter(shown)
    return [text for text in wanted if text.strip() not in rest]


def test_every_sample_gives_its_prompts_and_answers(rpc, cli, user_home):
    samples = needs.corpus("agents")
    shutil.copytree(samples / "home", user_home, dirs_exist_ok=True)
    attached = json.loads(cli("attach", "--json").stdout)
    assert (len(attached["agents"]), attached["problems"]) == (5, [])
    expected = [json.loads(path.read_bytes()) for path in (samples / "expected").iterdir()]
    assert sorted(rpc.session_ids(subagents=False)) == sorted(
        each["sessionId"] for each in expected
    )
    for sample in expected:
        session = {"sessionId": sample["sessionId"]}
        summary = rpc.call("session.get", **session)
        assert summary["agent"] == sample["agent"]
        if sample["cwd"] is None and sample["agent"] == "codex":
            # The samples list only a header's folder. This one is in the environment's description.
            assert f"<cwd>{summary['header']['cwd']}<" in (user_home / sample["file"]).read_text()
        else:
            assert summary["header"].get("cwd") == sample["cwd"]
        shown = [entry["message"] for entry in rpc.paged("session.messages", "messages", **session)]
        typed = texts(shown, "user")
        assert not missing(sample["prompts"], typed), sample["file"]
        assert not missing(sample["answers"], texts(shown, "assistant")), sample["file"]
        assert not [text for text in typed if text.startswith(tuple(sample["notPrompts"]))]
    for session_id in rpc.session_ids():
        assert surface_of(rpc.events(session_id))
