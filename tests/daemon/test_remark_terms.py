"""A remark is stored only under the sharing mode that its writer was told of."""

import pytest

from tests.support.logs import turn


@pytest.mark.parametrize(
    ("method", "said"),
    [("feedback.record", {"text": "slow"}), ("command.execute", {"line": "/feedback slow"})],
)
def test_a_remark_under_other_terms_writes_nothing(rpc, method, said):
    rpc.create("s", turn(1))
    refusal = rpc.error(method, sessionId="s", ifSharing="feedback-only", **said)
    assert (refusal["code"], refusal["mode"]) == ("sharing-changed", "not-configured")
    assert rpc.call("session.get", sessionId="s")["nextSeq"] == 6
    rpc.call(method, sessionId="s", ifSharing="not-configured", **said)
    assert [entry["note"] for entry in rpc.search(kind="remark")] == ["slow"]
