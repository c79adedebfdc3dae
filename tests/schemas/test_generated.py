import json

import jsonschema
import pytest

from schemas import generate
from tests.support import logs
from tests.support.needs import ROOT


@pytest.mark.parametrize("path", generate.files(), ids=lambda path: path.name)
def test_generated_files_follow_the_method_table(path):
    assert path.read_text("utf-8") == generate.files()[path], "run python schemas/generate.py"


def test_the_daemon_serves_the_document_and_answers_as_it_says(rpc):
    document = json.loads((ROOT / "schemas/openrpc.json").read_bytes())
    assert rpc.call("rpc.discover") == document
    methods = {method["name"]: method for method in document["methods"]}
    session, message = {"sessionId": "s"}, {"sessionId": "s", "messageId": "a1"}
    for name, params in [
        ("daemon.info", {}),
        ("session.create", {**session, "cwd": "/p"}),
        ("session.append", {**session, "events": logs.turn(1)}),
        ("session.readFrom", {**session, "fromSeq": 0}),
        ("session.messages", session),
        ("session.list", {}),
        ("session.fork", {**session, "beforeSeq": 6}),
        ("messageFeedback.put", {**message, "rating": "negative", "note": "no"}),
        ("messageFeedback.put", {**message, "rating": "positive"}),
        ("messageFeedback.list", session),
        ("command.execute", {**session, "line": "/feedback slow"}),
        ("feedback.digest", session),
        ("feedback.search", {}),
        ("feedback.stats", {"groupBy": "category"}),
        ("feedback.journal", {}),
        ("sharing.status", {}),
    ]:
        shared = {"components": document["components"]}
        jsonschema.validate(params, methods[name]["x-params"] | shared)
        jsonschema.validate(rpc.call(name, **params), methods[name]["result"]["schema"] | shared)
