"""`afterword status`, `delete`, `prune` and `merge`."""

import json

from tests.support import agents, logs
from tests.support.logs import CREATED, turn


def old_session(rpc, name):
    rpc.create(name, logs.numbered(turn(1, asked=f"about {name}")), createdAt=CREATED)


def test_prune_asks_first_and_keeps_what_is_rated_recent_or_attached(rpc, cli, dsh):
    logs.write_log(dsh, "attached", turn(1))
    rpc.call("daemon.attach", path=str(dsh))
    for name in ("plain", "rated", "observed"):
        old_session(rpc, name)
    rpc.create("recent", turn(1))
    rpc.rate("rated", "a1")
    rpc.call("feedback.observe", sessionId="observed", note="seen")
    for months in ("3m", "03 M"):
        assert "write 90d" in cli("prune", "--older-than", months, "--yes", code=2).stderr
    refused = cli("prune", "--older-than", "90d", code=1)
    assert "about plain" in refused.stdout and "2 old sessions" in refused.stdout
    assert "--yes" in refused.stderr and len(rpc.session_ids()) == 5
    assert "Erased 1 session" in cli("prune", "--older-than", "90d", input="y\n").stdout
    done = cli("prune", "--older-than", "90d", "--include-rated", "--yes", "--json")
    assert [each["feedback"] for each in json.loads(done.stdout)["sessions"]] == [1, 1]
    assert rpc.session_ids() == ["recent", "attached"] and rpc.search() == []


def test_what_was_rated_or_written_to_while_the_list_was_read_stays(rpc):
    for name in ("rated", "written", "plain"):
        old_session(rpc, name)
    until = CREATED + 1000
    listed = rpc.call("daemon.prune", until=until, dryRun=True)["sessions"]
    rpc.rate("rated", "a1")
    rpc.append("written", turn(2))
    old_session(rpc, "unlisted")
    pruned = rpc.call("daemon.prune", until=until, only=[each["sessionId"] for each in listed])
    assert (len(listed), [each["sessionId"] for each in pruned["sessions"]]) == (3, ["plain"])


def test_delete_says_what_goes_and_erases_a_kept_copy_with_its_feedback(rpc, cli, home, user_home):
    writer = agents.Codex(user_home)
    writer.exchange("a private question", "a private answer")
    rpc.call("daemon.attach", path=str(writer.folder))
    assert "Delete it in codex" in cli("delete", writer.id, "--yes", code=1).stderr
    rpc.rate(writer.id, rpc.message_ids(writer.id)[-1], note="a private note")
    writer.path.unlink()
    held = json.loads(cli("status", "--json").stdout)["holdings"]
    assert (held["kept"], held["ratings"]) == (1, 1) and held["space"]["kept"] > 0
    asked = cli("delete", writer.id[:8], input="n\n", code=1).stdout
    assert "the only copy that is left, with 1 rating" in asked and len(rpc.search()) == 1
    cli("delete", writer.id[:8], input="yes\n")
    assert rpc.session_ids() == rpc.search() == []
    assert not [
        path for path in home.rglob("*") if path.is_file() and b"private" in path.read_bytes()
    ]


def test_merge_says_which_rating_it_kept_and_status_needs_no_daemon(rpc, cli, home, tmp_path):
    old_session(rpc, "s")
    old_session(rpc, "deleted")
    rpc.rate("s", "a1", note="older")
    rpc.call("daemon.backup", path=str(tmp_path / "backup"))
    rpc.rate("s", "a1", "positive", note="newer")
    rpc.call("session.delete", sessionId="deleted")
    assert cli("merge", "backup", cwd=tmp_path).stdout.splitlines() == [
        "Merged 1 session.",
        "Both rated a1 in s. Kept the newer, ours: 👍 newer",
    ]
    cli("stop")
    said = cli("status", code=5).stdout
    assert "2 (2 afterword)" in said and "1 rating, 0 remarks" in said and "session logs" in said
    assert not (home / "feedback.db-wal").exists()
    (home / "index.db").unlink()
    assert "2 (2 afterword)" in cli("status", code=5).stdout


def test_a_move_of_a_folder_that_holds_nothing_says_so(rpc, cli):
    rpc.create("s", turn(1), cwd="/app")
    assert "is under /ap." in cli("merge", "--map", "/ap=/new").stdout
