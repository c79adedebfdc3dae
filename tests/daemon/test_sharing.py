"""What leaves the machine, as a collector sees it."""

import contextlib
import json
import os

import pytest

from afterword_common.masking import Masker
from afterword_daemon.sharing.verdicts import judge
from tests.support import logs, needs
from tests.support.collector import Collector
from tests.support.daemons import write_config
from tests.support.logs import mark, turn
from tests.support.wire import eventually

GATED = (
    "Session sharing is feedback-gated; recording feedback releases the session prefix for sharing."
)
OLD_REMARK = {"type": "feedback/record", "data": {"text": "from elsewhere"}}


@pytest.fixture
def collector():
    with contextlib.closing(Collector()) as running:
        yield running


@pytest.fixture
def configure(home, collector):
    def configure(mode, more=""):
        table = f'[sharing]\nmode = "{mode}"\nendpoint = "{collector.endpoint}"\n{more}'
        write_config(home, table if mode else "")

    return configure


def remark(rpc, session_id="s"):
    return rpc.call("feedback.record", sessionId=session_id, text="look at this")["seq"]


def drained(rpc):
    eventually(lambda: rpc.call("sharing.status")["backlogSessions"] == 0)
    return rpc.call("sharing.status")


@pytest.mark.parametrize(
    ("mode", "sentence", "sent"),
    [
        ("full", "Session sharing is enabled.", 15),
        ("feedback-only", GATED, 8),
        ("disabled", "Session sharing is disabled.", 0),
        (None, "Session sharing is not configured.", 0),
    ],
)
def test_each_mode_does_what_it_discloses(configure, start, collector, cli, mode, sentence, sent):
    configure(mode)
    with contextlib.closing(Collector()) as decoy:
        names = ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "HTTP_PROXY"]
        env = dict.fromkeys(names, decoy.endpoint) | {"OTEL_LOGS_EXPORTER": "otlp", "NO_PROXY": ""}
        daemon = start(env=env)
        daemon.rpc.create("s", turn(1))
        said = daemon.rpc.call("command.execute", sessionId="s", line="/feedback slow")
        daemon.rpc.append("s", turn(2))
        assert said["result"]["text"].endswith(sentence) and sentence in cli("status").stdout
        drained(daemon.rpc)
        daemon.stop()
    assert collector.seqs() == list(range(sent)) and decoy.requests == []
    assert ("stays on this machine" in daemon.log()) == (mode == "disabled")


def test_the_records_are_the_events_with_one_chunk_a_step(configure, start, collector):
    configure("full")
    rpc = start().rpc
    odd = mark([1, 1.5, True, None, {}, [], "\ud83d"])
    rpc.create("s", [*turn(1, deltas="abcd"), odd], cwd="/p", parentSession="root")
    drained(rpc)
    assert collector.seqs() == [0, 1, 2, 3, 7, 8, 9, 10]
    event = rpc.events("s")[7]
    session = {"session.id": "s", "session.cwd": "/p", "session.parent_id": "root"}
    attributes = session | {"event.type": "assistant/message", "event.seq": 7}
    assert collector.records[4] == {
        "time": event["time"],
        "attributes": attributes,
        "body": event["data"],
    }
    assert collector.records[-1]["body"] == {"value": [1, 1.5, True, None, {}, [], "\ufffd"]}
    assert collector.resource.keys() == {"service.name", "service.version", "user.id"}


def test_only_a_remark_made_here_and_now_releases_anything(configure, start, collector, dsh):
    daemon = start()
    daemon.rpc.create("earlier", turn(1))
    remark(daemon.rpc, "earlier")
    configure("feedback-only")
    rpc = daemon.restart()
    rpc.create("s", [*turn(1), OLD_REMARK])
    rpc.rate("s", "a1", note="a rating")
    rpc.call("feedback.observe", sessionId="s", note="an observation")
    rpc.call("command.execute", sessionId="s", line="/feedback ")
    rpc.call("session.fork", sessionId="earlier", beforeSeq=7)
    imported = logs.write_log(dsh.with_name("files"), "imported", [*turn(1), OLD_REMARK])
    rpc.call("session.import", path=str(imported))
    logs.write_log(dsh, "attached", [*turn(1), OLD_REMARK])
    rpc.call("daemon.attach", path=str(dsh))
    said = rpc.call("command.execute", sessionId="attached", line="/feedback stays")
    assert said["result"]["text"].endswith("Session sharing is disabled.")
    drained(rpc := daemon.restart())
    assert collector.requests == []

    remark(rpc)
    rpc.append("s", turn(2))
    last = remark(rpc)
    rpc.append("s", turn(3))
    drained(rpc)
    assert collector.seqs() == [seq for seq in range(last + 1) if seq != 6]
    assert len(collector.records) == last


def test_a_remark_made_while_sharing_was_off_never_leaves(configure, start, collector, cli):
    daemon = start()
    command = {"commandId": "c", "name": "feedback", "args": " private too"}
    rated = logs.put_event("s", logs.item("a1", "v", logs.CREATED, note="a private note"))
    daemon.rpc.create("s", [*turn(1), {"type": "command/run", "data": command}])
    daemon.rpc.append("s", [rated | {"ignorable": True}])
    daemon.rpc.call("command.execute", sessionId="s", line="/feedback private")
    configure("feedback-only")
    rpc = daemon.restart()
    assert "private" not in cli("sharing", "preview", "s").stdout
    sent = [remark(rpc), remark(rpc)]
    drained(rpc)
    assert "private" not in str(collector.records) and collector.seqs()[-2:] == sent
    configure("full")
    remark(daemon.restart())
    drained(daemon.rpc)
    configure("disabled")
    remark(rpc := daemon.restart())
    shared = [each.get("shared") for each in rpc.search(kind="remark")]
    assert shared == [None, True, True, True, None]


def test_full_sends_no_earlier_history(configure, start, collector, dsh):
    daemon = start()
    daemon.rpc.create("s", turn(1))
    configure("full")
    rpc = daemon.restart()
    rpc.call("session.fork", sessionId="s", beforeSeq=6, newSessionId="fork")
    rpc.call("session.import", path=str(logs.write_log(dsh, "imported", turn(1))))
    for session_id in ("s", "fork"):
        rpc.append(session_id, [mark(1)])
    drained(rpc)
    assert collector.seqs() == collector.seqs("fork") == [6] and len(collector.records) == 2


@pytest.mark.parametrize("mode", ["full", needs.slow("feedback-only")])
@pytest.mark.parametrize("withdrawal", ["disabled", needs.slow(None), "delete"])
def test_turning_off_or_deleting_drops_what_was_not_sent(
    configure, start, collector, mode, withdrawal
):
    configure(mode)
    collector.answer = 503
    daemon = start()
    daemon.rpc.create("s", turn(1))
    remark(daemon.rpc)
    eventually(lambda: collector.requests)
    if withdrawal == "delete":
        daemon.rpc.call("session.delete", sessionId="s")
    else:
        configure(withdrawal)
        daemon.restart()
        configure(mode)
    daemon.stop()
    collector.recover()
    daemon.start()
    daemon.rpc.create("later")
    remark(daemon.rpc, "later")
    drained(daemon.rpc)
    assert (collector.seqs(), collector.seqs("later")) == ([], [0])


@pytest.mark.parametrize(
    "failure",
    [503, *map(needs.slow, ["drop", (429, {"Retry-After": "1"}), (307, {"Location": "/x"})])],
)
def test_a_passing_failure_is_retried(configure, start, collector, failure):
    configure("full")
    collector.script = [failure, failure]
    rpc = start().rpc
    rpc.create("s", turn(1))
    status = drained(rpc)
    assert collector.seqs() == list(range(6)) and len(collector.requests) == 3
    assert status["skippedRecords"] == 0 and "collector" in status["lastError"]


@pytest.mark.parametrize(("refusal", "skipped"), [(400, 6), ("partial", 2)])
def test_what_is_refused_for_good_is_skipped_and_counted(
    configure, start, collector, refusal, skipped
):
    configure("full")
    collector.script = [refusal]
    daemon = start()
    daemon.rpc.create("s", turn(1))
    drained(daemon.rpc)
    daemon.restart().append("s", [mark(1)])
    assert drained(daemon.rpc)["skippedRecords"] == skipped
    assert len(collector.requests) == 2 and collector.seqs()[-1] == 6


@pytest.mark.parametrize(
    ("answer", "advice"), [(b"<html>Sign in</html>", "login page"), (401, "token")]
)
@pytest.mark.slow
def test_records_wait_for_a_wrong_setting_to_be_corrected(
    configure, start, collector, answer, advice
):
    configure("feedback-only")
    collector.answer = answer
    daemon = start()
    daemon.rpc.create("s", turn(1))
    remark(daemon.rpc)
    eventually(lambda: len(collector.requests) > 1)
    status = daemon.rpc.call("sharing.status")
    assert (status["backlogEvents"], status["skippedRecords"]) == (7, 0)
    assert advice in status["lastError"]
    daemon.stop()
    collector.recover()
    daemon.start()
    drained(daemon.rpc)
    assert collector.seqs() == list(range(7))


@pytest.mark.parametrize(
    ("status", "body", "waits", "refused"),
    [
        *((200, body, True, 0) for body in (b"OK", b"hi", b"\n", b"[]", b'{"error": "login"}')),
        *((status, b"", True, 0) for status in (302, 402, 403, 404, 405, 408, 415, 500, 501)),
        *((202, body, False, 0) for body in (b"", b"{}", b"\n\x00", b'{"partialSuccess": {}}')),
        (200, b'{"partialSuccess": {"rejectedLogRecords": "2"}}', False, 2),
        (422, b"", False, 5),
    ],
)
def test_only_a_collectors_own_word_settles_records(status, body, waits, refused):
    verdict = judge(status, {}, body, 5)
    assert (verdict.retry, verdict.refused) == (waits, refused)


@pytest.mark.parametrize(
    ("limit", "refusal"),
    [(2**20, (413, b"")), (1000, (413, b"")), (5000, (400, b"http: request body too large"))],
)
@pytest.mark.slow
def test_only_an_event_over_the_collectors_limit_is_skipped(
    configure, start, collector, limit, refusal
):
    configure("full")
    collector.limit, collector.over_limit = limit, refusal
    rpc = start().rpc
    rpc.create("s", [*logs.turns(2), mark("x " * limit), *turn(3)])
    status = drained(rpc)
    assert collector.seqs() == [*range(12), *range(13, 19)]
    assert status["skippedRecords"] == 1 and "too large" in status["lastError"]


def test_a_kill_between_the_remark_and_the_upload_loses_nothing(configure, start, collector, cli):
    configure("feedback-only")
    collector.answer = "drop"
    daemon = start()
    daemon.rpc.create("s", turn(1))
    remark(daemon.rpc)
    eventually(lambda: "lastError" in daemon.rpc.call("sharing.status"))
    status = cli("status").stdout
    assert "7 events in 1 session" in status and "cannot be reached" in status
    daemon.kill()
    collector.recover()
    daemon.start()
    drained(daemon.rpc)
    assert collector.seqs() == list(range(7))


@pytest.mark.slow
def test_a_collector_that_never_answers_holds_up_nothing(configure, start, collector):
    needs.linux()
    configure("full")
    collector.answer = "hang"
    daemon = start()
    daemon.rpc.create("s", turn(1))
    eventually(lambda: collector.requests)
    before = daemon.memory("VmRSS")
    for _ in range(300):
        daemon.rpc.append("s", [mark("x" * 20_000)] * 10)
    daemon.rpc.rate("s", "a1")
    remark(daemon.rpc)
    assert daemon.memory("VmRSS") < before + 30
    assert daemon.stop() == 0 and len(collector.requests) == 1


def test_the_preview_is_what_is_sent_and_secrets_stay_here(configure, start, collector, cli):
    secrets = [
        "sk-" + "a1B2" * 6,
        "ghp_" + "x" * 36,
        "AKIA" + "Q" * 16,
        "tok3n.tok3n.tok3n",
        "MIIEvQIBADANBg",
        "hunter2hunter2",
        "s3cr3t",
        "ACME-1234",
    ]
    key = f"-----BEGIN RSA PRIVATE KEY-----\n{secrets[4]}\n-----END RSA PRIVATE KEY-----"
    asked = f"{' '.join(secrets[:3])} Bearer {secrets[3]} {key} DB_PASSWORD={secrets[5]} kept"
    events = [*turn(1, asked, f"see {secrets[7]}"), mark({"apiKey": secrets[6]}), *[mark(0)] * 600]
    configure("feedback-only", "redact = ['ACME-\\d+']\nheaders = { x-key = 'header-value' }")
    daemon = start("--log-level", "debug")
    daemon.rpc.create("s", events)
    first, *previewed = map(json.loads, cli("sharing", "preview", "s").stdout.splitlines())
    assert collector.requests == []
    remark(daemon.rpc)
    status = drained(daemon.rpc)
    assert (first["resource"], previewed) == (collector.resource, collector.records[:-1])
    sent = str(collector.records)
    assert not [secret for secret in secrets if secret in sent] and "kept" in sent
    assert logs.unnumbered(daemon.rpc.events("s"))[:-1] == events
    assert collector.requests[0]["x-key"] == "header-value"
    assert "header-value" not in f"{daemon.log()}{status}{daemon.rpc.call('daemon.info')}"


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ('DB_PASSWORD="my secret phrase" ok', 'DB_PASSWORD="[masked]" ok'),
        ("secret: 'two words' ok", "secret: '[masked]' ok"),
        ('{"apiKey": "a\\"b c", "n": 1}', '{"apiKey": "[masked]", "n": 1}'),
        (r'{"cmd": "TOKEN=\"a b\" run"}', r'{"cmd": "TOKEN=\"[masked]\" run"}'),
        (r'"password=abc\nok"', r'"password=[masked]\nok"'),
        ("PGPASSWORD=p@ss;w&rd psql", "PGPASSWORD=[masked] psql"),
        ("PASSWORD      = abc\nok", "PASSWORD      = [masked]\nok"),
        ("if token == end: max_tokens=5", "if token == end: max_tokens=5"),
    ],
)
def test_a_named_value_is_masked_whole_however_it_is_written(typed, sent):
    assert Masker([]).text(typed) == sent


@pytest.mark.parametrize("outage", [False, True])
@pytest.mark.parametrize("mode", ["feedback-only", "full"])
@pytest.mark.slow
def test_consent_ends_where_a_restored_log_does(configure, start, collector, home, mode, outage):
    configure(mode)
    collector.answer = 503 if outage else 200
    daemon = start()
    daemon.rpc.create("s", [mark("kept")])
    (log,) = home.glob("sessions/*/s/*.zstd")
    backup = log.read_bytes()
    daemon.rpc.append("s", [mark("lost")] * 5)
    remark(daemon.rpc)
    if not outage:
        drained(daemon.rpc)
    daemon.stop()
    log.write_bytes(backup)
    collector.records.clear()
    daemon.start()
    daemon.rpc.append("s", [mark("new")])
    collector.recover()
    rpc = daemon.restart()
    drained(rpc)
    assert (1 in collector.seqs()) == (mode == "full")
    remark(rpc)
    drained(rpc)
    assert set(collector.seqs()) == {1, 2} | ({0} if outage else set())


def test_a_log_restored_while_sharing_is_off_is_shared_whole(configure, start, collector, home):
    configure("feedback-only")
    daemon = start()
    daemon.rpc.create("s", [mark("kept")])
    (log,) = home.glob("sessions/*/s/*.zstd")
    backup = log.read_bytes()
    remark(daemon.rpc)
    drained(daemon.rpc)
    configure("disabled")
    daemon.stop()
    log.write_bytes(backup)
    daemon.start()
    daemon.rpc.append("s", [mark("new")])
    configure("feedback-only")
    remark(daemon.restart())
    drained(daemon.rpc)
    assert collector.seqs() == [0, 1, 1, 2]


@pytest.mark.parametrize("moved_out", [False, True])
def test_full_passes_over_imported_events(configure, start, collector, home, dsh, moved_out):
    configure("full")
    daemon = start()
    events = [mark("here"), mark("elsewhere"), OLD_REMARK]
    daemon.rpc.call("session.import", path=str(logs.write_log(dsh / "short", "s", [])))
    daemon.rpc.append("s", events[:1], flush=True)
    eventually(collector.seqs)
    drained(daemon.rpc)
    if moved_out:
        daemon.stop()
        next(home.glob("sessions/*/s")).rename(dsh / "moved")
        daemon.start()
    daemon.rpc.call("session.import", path=str(logs.write_log(dsh / "long", "s", events)))
    daemon.rpc.append("s", [mark("here again")], flush=True)
    eventually(lambda: 3 in collector.seqs())
    assert collector.seqs() == [0, 3]


def test_a_backup_sends_none_of_its_homes_backlog(configure, start, collector, tmp_path):
    configure("feedback-only")
    collector.answer = 503
    daemon = start()
    daemon.rpc.create("s", turn(1))
    remark(daemon.rpc)
    daemon.rpc.call("daemon.backup", path=str(tmp_path / "copy"))
    assert daemon.rpc.call("sharing.status")["backlogEvents"] == 7
    assert start(home=tmp_path / "copy").rpc.call("sharing.status")["backlogEvents"] == 0


def test_an_uploading_mode_needs_an_endpoint_and_the_extra(configure, home, cli, tmp_path):
    write_config(home, '[sharing]\nmode = "full"\n')
    assert "needs `endpoint`" in cli("serve", code=1).stderr
    configure("feedback-only")
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['opentelemetry'] = None\n")
    without_extra = os.environ | {"PYTHONPATH": str(tmp_path)}
    assert "[otel]" in cli("serve", code=1, env=without_extra).stderr
