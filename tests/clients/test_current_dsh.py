"""The clients' helpers write only text that they were given, and current DSH opens it."""

import re

import pytest

from afterword import Client, errors
from tests.support import current_dsh, needs


def answers(events):
    found = (event["data"] for event in events if event["type"] == "assistant/message")
    return [data["message"]["content"][0]["text"] for data in found]


def test_the_streamed_example_of_the_docs_and_record_turn(daemon):
    page = (needs.ROOT / "docs/clients.md").read_text("utf-8")
    example = re.search(r"(?s)```python\n(from afterword import events\n.*?)```", page)[1]
    with Client(daemon.home) as client:
        session = client.create_session()
        exec(example, {"client": client, "session": session})
        client.record_turn(session, "And 3 + 3?", "6")
        client.remark(session, "Good.")
    (events,) = current_dsh.upgraded(daemon.home, session)
    assert answers(events) == ["It is 4.", "6"]


def test_record_turn_refuses_what_is_not_text(daemon):
    with Client(daemon.home) as client:
        session = client.create_session()
        for wrong in (None, [{"type": "text", "text": "Hello"}], b"Hello", 4):
            for question, answer in (("Hi", wrong), (wrong, "Hi")):
                with pytest.raises(errors.InvalidParams, match="must be a string"):
                    client.record_turn(session, question, answer)
        assert client.session(session).next_seq == 0
