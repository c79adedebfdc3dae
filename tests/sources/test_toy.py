"""A new kind of conversation takes one module and one line in a list."""

from tests.support.needs import ROOT

ONE_LINE = """
from afterword_daemon.sources.agents import SOURCES
from tests.sources.toy import Toy

SOURCES.append(Toy())
"""


def test_a_toy_source_is_listed_read_rated_followed_and_kept(start, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!r}){ONE_LINE}"
    )
    chat = tmp_path / "chats" / "first.chat"
    chat.parent.mkdir()
    chat.write_text("me: What is 2 + 2?\nabacus: 5\n")
    daemon = start(env={"PYTHONPATH": str(tmp_path)})
    rpc = daemon.rpc

    assert rpc.call("daemon.attach", path=str(chat.parent))["agent"] == "toy"
    (summary,) = rpc.call("session.list", agent="toy")["sessions"]
    assert (summary["title"], summary["model"]) == ("What is 2 + 2?", "abacus")
    assert rpc.message_ids("first") == ["m0", "m1"]
    rpc.rate("first", "m1", note="It is 4.")
    assert [(e["agent"], e["prompt"], e["answer"]) for e in rpc.search()] == [
        ("toy", "What is 2 + 2?", "5")
    ]

    rpc.call("session.subscribe", sessionId="first", fromSeq=2)
    with chat.open("a") as file:
        file.write("me: Try again.\n")
    assert rpc.notification("session.events")["events"][0]["data"]["id"] == "m2"

    chat.unlink()
    assert daemon.restart().message_ids("first") == ["m0", "m1", "m2"]
