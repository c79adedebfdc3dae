import itertools
import json
import os
import shlex
import subprocess

import pytest
import yaml

from afterword_cli.hosts import HOSTS
from afterword_cli.hosts.files import Launcher
from afterword_cli.setup import installing
from tests.support import agents, needs
from tests.support.daemons import AFTERWORD
from tests.support.logs import turn

pytestmark = pytest.mark.usefixtures("no_agents_on_path")

THEIRS = {
    ".claude/settings.json": b'\xef\xbb\xbf{\r\n  "env": {"KEY": "secret"}\r\n}\r\n',
    ".claude.json": b'{"mcpServers": {}, "token": "secret"}',
    ".codex/config.toml": b'# mine\nmodel = "x"\n',
    ".gemini/settings.json": b'{\n  // mine\n  "ui": {"theme": "x"}\n}\n',
    ".pi/agent/settings.json": b"{}",
    ".config/opencode/opencode.json": b"{}",
    ".dsh/cordis.patch.yml": b"# mine\n[]\n",
}


@pytest.fixture
def home(tmp_path):
    return tmp_path / "it's my home"


@pytest.fixture(autouse=True)
def usual_dsh_home(isolated, monkeypatch):
    monkeypatch.delenv("DSH_HOME")


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def hosts_checked(cli, code=0):
    return {c["host"]: c for c in json.loads(cli("doctor", "--json", code=code).stdout)["hosts"]}


def run_hook(settings, event, **payload):
    """As the host does it: the configured line, in a shell."""
    (group,) = json.loads(settings.read_bytes())["hooks"][event]
    line, payload = group["hooks"][0]["command"], json.dumps(payload)
    return json.loads(subprocess.check_output(line, shell=True, input=payload.encode()) or "{}")


@pytest.mark.parametrize("host", HOSTS)
def test_without_apply_it_only_prints(cli, home, user_home, host):
    printed = cli("setup", host).stdout
    assert all(part in printed for part in ("hook", "mcp", "feedback-adapter", "--apply"))
    assert snapshot(user_home) == {} and not home.exists()


def test_all_installed_hosts_are_set_up_harmlessly_twice_and_undone_exactly(cli, rpc, user_home):
    write(user_home, THEIRS)
    for writer in (agents.ClaudeCode, agents.Codex, agents.Gemini, agents.Pi):
        writer(user_home).exchange("Why?", "Because.")
    rpc.call("daemon.attach", path=str(user_home / ".codex"))
    before, attached = snapshot(user_home), rpc.call("daemon.info")["attached"]

    printed = cli("setup", "--apply").stdout
    assert "BeforeAgent" in printed and "/hooks" in printed and "secret" not in printed
    assert len(rpc.call("session.list")["sessions"]) == 4
    applied = snapshot(user_home)
    assert b"\n" not in applied[user_home / ".claude/settings.json"].replace(b"\r\n", b"")
    assert b"trusted" not in applied[user_home / ".codex/config.toml"]
    checks = hosts_checked(cli)
    assert all(checks[name]["setUp"] and not checks[name]["problems"] for name in HOSTS)

    again = json.loads(cli("setup", "--apply", "--json").stdout)["hosts"]
    assert {change["action"] for host in again for change in host["changes"]} == {"unchanged"}
    assert snapshot(user_home) == applied
    for _ in range(2):
        cli("setup", "--undo")
        assert snapshot(user_home) == before
    assert rpc.call("daemon.info")["attached"] == attached


def test_entries_that_the_user_wrote_come_back(cli, rpc, user_home):
    hook = {"type": "command", "command": "afterword hook --scope task && log-it", "timeout": 5}
    server = {"command": "afterword", "args": ["mcp"], "env": {"KEY": "secret"}}
    settings = {"hooks": {"BeforeAgent": [{"hooks": [hook]}]}, "mcpServers": {"afterword": server}}
    theirs = {
        ".gemini/settings.json": json.dumps(settings, indent=2).encode(),
        ".codex/config.toml": b'[mcp_servers.afterword] # mine\ncommand = "afterword mcp"\n',
    }
    write(user_home, theirs)
    before = snapshot(user_home)
    assert cli("setup", "--apply").stdout.count("the place of your own") == 3
    assert b"log-it" not in (user_home / ".gemini/settings.json").read_bytes()
    cli("setup", "--apply")
    for said in ("is back", "stays"):
        assert cli("setup", "--undo").stdout.count(f"your own version {said}") == 3
        assert snapshot(user_home) == before


def test_an_empty_home_is_empty_again(cli, rpc, user_home):
    assert "Name one" in cli("setup", "--apply", code=4).stderr
    for host in HOSTS:
        cli("setup", host, "--apply")
    later = agents.Codex(user_home).exchange("The first ever?", "Yes.")
    assert rpc.call("session.get", sessionId=later.id)["agent"] == "codex"
    cli("setup", "--undo")
    assert {path for path, content in snapshot(user_home).items() if content} == {later.path}
    assert [path.name for path in user_home.iterdir()] == [".codex"]


def test_the_hosts_variables_are_honoured(cli, rpc, user_home, tmp_path, monkeypatch):
    files = {
        "claude": ("CLAUDE_CONFIG_DIR", ".claude.json"),
        "codex": ("CODEX_HOME", "hooks.json"),
        "gemini": ("GEMINI_CLI_HOME", ".gemini/settings.json"),
        "opencode": ("XDG_CONFIG_HOME", "opencode/plugins/afterword.js"),
        "pi": ("PI_CODING_AGENT_DIR", "extensions/afterword.js"),
    }
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for host, (variable, name) in files.items():
        monkeypatch.setenv(variable, str(tmp_path / host))
        cli("setup", host, "--apply")
        assert (tmp_path / host / name).is_file()
    assert snapshot(user_home) == {}


def test_a_config_that_cannot_be_parsed_is_left_alone_with_the_rest_of_its_host(cli, user_home):
    write(user_home, {".codex/config.toml": b"model = \n", ".gemini/settings.json": b"{}"})
    before = snapshot(user_home / ".codex")
    said = cli("setup", "--apply", code=1).stderr
    assert "config.toml is left alone" in said and "line 1" in said
    assert snapshot(user_home / ".codex") == before
    assert hosts_checked(cli)["gemini"]["setUp"]


@pytest.mark.parametrize("locked", ["store/config.toml", "store"])
def test_a_read_only_config_is_left_alone_with_the_rest_of_its_host(cli, user_home, locked):
    write(user_home, {"store/config.toml": b"", ".codex/auth.json": b"{}"})
    (user_home / ".codex/config.toml").symlink_to(user_home / "store/config.toml")
    (user_home / locked).chmod(0o555)
    before = snapshot(user_home)
    assert "is read-only" in cli("setup", "codex", "--apply", code=1).stderr
    assert snapshot(user_home) == before


def test_undo_keeps_what_the_user_has_done_since(cli, rpc, user_home, tmp_path):
    (kept := tmp_path / "dotfiles.json").write_text("{}")
    kept.chmod(0o640)
    (user_home / ".gemini").mkdir()
    (settings := user_home / ".gemini/settings.json").symlink_to(kept)
    cli("setup", "gemini", "--apply")
    config = json.loads(kept.read_text())
    config["hooks"]["BeforeAgent"].append(theirs := {"hooks": [{"command": "mine"}]})
    kept.write_text(json.dumps(config))
    (skill := user_home / ".gemini/skills/feedback-adapter/SKILL.md").write_text("my own")
    assert "your own version" in cli("setup", "gemini", "--apply").stdout
    cli("setup", "gemini", "--undo")
    assert json.loads(kept.read_text()) == {"hooks": {"BeforeAgent": [theirs]}}
    assert settings.is_symlink() and kept.stat().st_mode & 0o777 == 0o640
    assert skill.read_text() == "my own"


def test_doctor_follows_a_hook_from_untrusted_to_running_to_broken(cli, rpc, user_home):
    cli("setup", "codex", "--apply")
    said = cli("doctor").stdout
    assert "Codex: set up; its hook has never run" in said and "trust" in said
    rpc.create("s", turn(1))
    hooks = user_home / ".codex/hooks.json"
    output = run_hook(hooks, "UserPromptSubmit", session_id="s", prompt="-1: no")
    assert "answer 1" in output["reason"]
    said = cli("doctor").stdout
    assert "its hook last ran at" in said and "trust" not in said

    hook = {"command": "/gone/afterword hook"}
    hooks.write_text(json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}))
    assert "/gone/afterword, which is gone" in hosts_checked(cli, 1)["codex"]["problems"][0]
    hooks.write_text("{")
    assert "not valid JSON" in hosts_checked(cli, 1)["codex"]["problems"][0]
    hooks.unlink()
    assert "hook is missing" in hosts_checked(cli, 1)["codex"]["problems"][0]


def test_dshs_hook_is_off_until_its_bridge_is_installed(cli, rpc, user_home):
    def bridge():
        (patch,) = yaml.safe_load((user_home / ".dsh/cordis.patch.yml").read_text())
        return patch["insert"][0]

    assert "@deepseek-ai/dsh-hook-protocol" in cli("setup", "dsh", "--apply").stdout
    assert bridge()["disabled"]
    profile = user_home / ".dsh/profiles/web"
    write(profile, {"package.json": b"{}", f"node_modules/{bridge()['name']}/package.json": b"{}"})
    assert "dsh plugin" not in cli("setup", "dsh", "--apply").stdout
    assert "disabled" not in bridge()


def test_undoing_what_was_never_done_makes_nothing(cli, home, user_home):
    cli("setup", "claude", "--undo")
    assert snapshot(user_home) == {} and not home.exists()


def test_applying_ends_with_the_next_step_and_undoing_with_what_remains(cli, rpc, home):
    assert "afterword learn" in cli("setup", "claude", "--apply").stdout.splitlines()[-1]
    cli("setup", "opencode", "--apply")
    remains = cli("setup", "claude", "--undo").stdout.partition("What remains")[2]
    assert "OpenCode" in remains and f"rm -r {shlex.quote(str(home))}" in remains


def test_undo_shows_what_the_user_had_added_to_the_hook(cli, rpc, user_home):
    cli("setup", "claude", "--apply")
    settings = user_home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace("|| true", "|| true && my-logger", 1))
    edited = settings.read_bytes()
    cli("setup", "claude", "--apply")
    assert settings.read_bytes() == edited
    assert "&& my-logger" in cli("setup", "claude", "--undo").stdout


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_no_hook_fails_once_afterword_is_gone(cli, rpc, user_home, host):
    cli("setup", host, "--apply")
    settings = HOSTS[host].parts(Launcher.installed("/"))[0].path
    groups = [group for (group,) in json.loads(settings.read_bytes())["hooks"].values()]
    for group in groups:
        line = group["hooks"][0]["command"].replace("/bin/python", "/gone/python")
        done = subprocess.run(line, shell=True, capture_output=True)
        assert (done.returncode, done.stdout) == (0, b"")
    assert hosts_checked(cli)[host]["failures"] == {"missing": len(groups)}


def test_the_installed_hook_and_its_daemon_ignore_the_projects_python_settings(
    cli, daemon, user_home, tmp_path, monkeypatch
):
    daemon.rpc.create("s", turn(1))
    cli("setup", "claude", "--apply")
    daemon.stop()
    write(tmp_path / "project", dict.fromkeys(["msgspec.py", "afterword.py"], b"raise SystemExit"))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "project"))
    monkeypatch.chdir(tmp_path / "project")
    settings = user_home / ".claude/settings.json"
    assert "saved" in run_hook(settings, "UserPromptSubmit", session_id="s", prompt="+1:")["reason"]


@pytest.mark.parametrize(
    ("host", "name", "content", "cause"),
    [
        ("claude", ".claude/settings.json", b'{"disableAllHooks": true}', "disableAllHooks"),
        ("codex", ".codex/config.toml", b"[features]\nhooks = false\n", "hooks = false"),
        ("gemini", ".gemini/settings.json", b'{"hooksConfig": {"enabled": false}}', "hooksConfig"),
    ],
)
def test_a_setting_that_turns_hooks_off_is_named(cli, rpc, user_home, host, name, content, cause):
    write(user_home, {name: content})
    assert cause in cli("setup", host, "--apply").stdout
    assert cause in hosts_checked(cli, 1)[host]["problems"][0]


def test_a_folder_where_no_hook_runs_is_named(cli, rpc, user_home, app):
    write(app, {".claude/settings.local.json": b'{"disableAllHooks": true}'})
    assert "disableAllHooks" in cli("setup", "claude", "--apply", cwd=app).stdout
    assert "folders that you trust" in cli("setup", "gemini", "--apply", cwd=app).stdout
    rules = {str(app): "TRUST_PARENT", str(app / "src"): "DO_NOT_TRUST"}
    write(user_home, {".gemini/trustedFolders.json": json.dumps(rules).encode()})
    assert "folders that you trust" not in cli("doctor", cwd=app).stdout
    assert "folders that you trust" in cli("doctor", cwd=app / "src").stdout


def test_geminis_trust_follows_its_variables(user_home, app, monkeypatch):
    write(user_home, {"rules.json": json.dumps({str(app): "TRUST_FOLDER"}).encode()})
    for name, value, is_trusted in [
        ("GEMINI_CLI_TRUSTED_FOLDERS_PATH", str(user_home / "rules.json"), True),
        ("GEMINI_CLI_TRUST_WORKSPACE", "false", False),
        ("GEMINI_CLI_TRUSTED_FOLDERS_PATH", str(user_home / "absent.json"), False),
        ("GEMINI_CLI_TRUST_WORKSPACE", "true", True),
        ("GEMINI_RESTRICTED_MODE", "true", False),
    ]:
        monkeypatch.setenv(name, value)
        assert (HOSTS["gemini"].check_folder(str(app)) is None) == is_trusted


@pytest.mark.parametrize(("setting", "folder"), [("~/chats", "chats"), ("x", ".pi/agent/sessions")])
def test_pis_history_is_where_its_settings_say(user_home, setting, folder):
    write(user_home, {".pi/agent/settings.json": json.dumps({"sessionDir": setting}).encode()})
    assert HOSTS["pi"].history() == str(user_home / folder)


@pytest.mark.parametrize("rewrites", [2, 1000])
def test_a_host_that_rewrites_its_file_meanwhile_is_set_up_whole_or_not_at_all(
    user_home, home, monkeypatch, rewrites
):
    write(user_home, {".claude/settings.json": b"{}", ".claude.json": b'{"n": 0}'})
    parts = HOSTS["claude"].parts(Launcher.installed(str(home)))
    added, count = parts[1].added, itertools.count(1)

    def added_while_claude_writes(text, made):
        parts[1].path.write_text(json.dumps({"n": min(next(count), rewrites)}))
        return added(text, made)

    monkeypatch.setattr(parts[1], "added", added_while_claude_writes)
    monkeypatch.setattr(installing, "_PAUSE_SECONDS", 0)
    actions = [outcome.action for outcome in installing.install(parts, installing.Receipt())]
    if rewrites == 2:
        assert actions == ["added"] * 3 and json.loads(parts[1].path.read_text())["n"] == 2
    else:
        assert actions == ["refused"] and parts[0].path.read_bytes() == b"{}"
        assert not parts[2].path.exists()


def test_a_set_up_of_release_0_2_is_noticed_and_upgraded_in_place(cli, rpc, user_home, home):
    script = Launcher.installed(str(home)).program[0]
    words = [script, "hook", "--rate", "--scope", "project", "--host", "codex", "--home", str(home)]
    old = {"type": "command", "command": shlex.join(words), "timeout": 30}
    theirs = {"hooks": [{"type": "command", "command": "mine"}]}
    hooks = {"hooks": {"UserPromptSubmit": [{"hooks": [old]}, theirs]}}
    write(user_home, {".codex/hooks.json": json.dumps(hooks).encode()})
    assert "older release" in hosts_checked(cli, 1)["codex"]["problems"][0]
    cli("setup", "codex", "--apply")
    hooks = json.loads((user_home / ".codex/hooks.json").read_bytes())["hooks"]
    ours, kept = hooks["UserPromptSubmit"]
    assert kept == theirs and "--scope task" in ours["hooks"][0]["command"] and "Stop" in hooks
    assert not hosts_checked(cli)["codex"]["problems"]


def test_a_closed_output_does_not_stop_the_set_up_halfway(home, user_home):
    needs.posix()
    reading, writing = os.pipe()
    os.close(reading)
    command = [*AFTERWORD, "setup", "claude", "--apply", "--home", str(home)]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert "Broken pipe" not in done.stderr
    assert (
        json.loads((home / "setup.json").read_bytes()) and (user_home / ".claude/projects").is_dir()
    )
