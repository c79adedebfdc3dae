"""The commands with which someone first reads and searches their agents' history."""

import json
import os
import shutil
import subprocess

from tests.support import agents, daemons, dsh_writers


def test_attach_finds_every_agent_and_the_other_commands_name_them(cli, user_home, monkeypatch):
    monkeypatch.delenv("DSH_HOME")
    kinds = [dsh_writers.Dsh, *agents.WRITERS]
    writers = [kind(user_home).exchange(f"Ask {kind.agent}", "A \x1b[2Jreply") for kind in kinds]
    said = cli("attach").stdout
    for name in ("DSH", "Claude Code", "Codex", "Gemini CLI", "pi", "OpenCode"):
        assert f"({name}): 1 session, 0 ratings." in said
    codex = writers[2]
    _, row = cli("sessions", "--agent", "codex").stdout.splitlines()
    assert row.split()[:2] == [codex.id[:8], "codex"]
    assert f"{codex.id} · codex" in cli("show", codex.id[:8]).stdout
    printed = cli("find", "2jREPLY", "--limit", "2")
    assert printed.stdout.count("2Jreply") == 2 and "\x1b" not in printed.stdout
    assert "2 of 6" in printed.stderr
    result = json.loads(cli("find", "ask", "--agent", "codex", "--json").stdout)
    assert ([hit["sessionId"] for hit in result["hits"]], result["total"]) == ([codex.id], 1)
    assert cli("detach", codex.store).stdout == f"Detached {codex.folder}.\n"
    assert cli("detach").stdout.count("Detached") == 5
    assert "afterword attach" in cli("find", "ask").stdout


def test_words_may_look_like_flags_and_a_removed_folder_can_be_detached(cli, user_home):
    gemini, pi = (kind(user_home).exchange("push --force", "No") for kind in agents.WRITERS[2:4])
    agents.Codex(user_home).exchange("q", "a")
    cli("attach")
    for words in (["--", "--force"], ["push", "--limit", "5", "--", "--force"]):
        printed = subprocess.check_output([*daemons.AFTERWORD, "find", "--json", *words])
        assert json.loads(printed)["total"] == 2
    assert "with these filters" in cli("find", "push", "--agent", "codex").stdout
    for writer in (gemini, pi):
        shutil.rmtree(writer.folder)
    assert cli("detach", gemini.folder).stdout == f"Detached {gemini.store}.\n"
    assert str(pi.store) in cli("detach").stderr


def test_the_callers_variables_count_and_nothing_is_read_before_it_is_asked(rpc, cli, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    claude, codex, gemini, pi, opencode = [k(elsewhere).exchange("q", "a") for k in agents.WRITERS]
    variables = {
        "CLAUDE_CONFIG_DIR": str(claude.folder),
        "CODEX_HOME": str(codex.folder),
        "GEMINI_CLI_HOME": str(gemini.folder.parent),
        "PI_CODING_AGENT_DIR": str(pi.store.parent),
        "XDG_DATA_HOME": str(opencode.folder.parent),
    }

    def attached():
        return [each["attached"] for each in rpc.call("daemon.agents", environ=variables)["agents"]]

    assert (attached(), rpc.session_ids()) == ([False] * 5, [])
    assert rpc.call("daemon.agents")["agents"] == []
    assert json.loads(cli("attach", "--json", env=os.environ | variables).stdout)["sessions"] == 5
    assert attached() == [True] * 5


def test_tail_follows_one_agent_through_a_rewind(rpc, home, user_home, tmp_path):
    writer = agents.Codex(user_home, cwd=tmp_path).exchange("Wrong", "Regrettable")
    later = agents.Pi(user_home, cwd=tmp_path, started=writer.clock).exchange("Other", "Agent")
    for each in (writer, later):
        rpc.call("daemon.attach", path=str(each.folder))
    command = [*daemons.AFTERWORD, "tail", "--agent", "codex", "--home", home]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as tail:
        try:
            assert "  Regrettable\n" in tail.stdout
            writer.rewind()
            writer.exchange("Right", "Better")
            assert "The conversation was changed. It now ends with:\n" in tail.stdout
            assert "  Better\n" in tail.stdout
        finally:
            tail.kill()


def test_nothing_to_read_is_an_error_that_says_what_was_looked_for(cli, user_home):
    (user_home / ".codex/sessions").mkdir(parents=True)
    said = cli("attach", code=4).stderr
    assert "Codex has no readable conversation" in said and "~/.claude" in said
    assert "rollout-*.jsonl" in cli("attach", user_home / ".codex", code=1).stderr


def test_no_file_beside_the_transcripts_is_opened(rpc, user_home):
    """Opening a file moves its access time on, when that is older than its last change."""
    writers = [kind(user_home).exchange("q", "a") for kind in agents.WRITERS]
    names = ("auth.json", ".credentials.json", "oauth_creds.json", "history.jsonl")
    secrets = [writer.folder / name for writer in writers for name in names]
    for secret in secrets:
        secret.write_text("{}")
        os.utime(secret, (1, 2))
    for writer in writers:
        assert rpc.call("daemon.attach", path=str(writer.folder))["sessions"] == 1
    assert {secret.stat().st_atime for secret in secrets} == {1}
