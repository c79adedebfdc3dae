import json
import os
import subprocess

import pytest

from afterword_cli.main import COMMANDS
from tests.support.daemons import AFTERWORD, is_owned, write_config
from tests.support.logs import answer, turn, write_log

HOSTILE = "<script>=cmd()\x1b[2J\x1b]0;x\x07\x9b1m [bold]%_'\rforged"


@pytest.fixture
def project(rpc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = [{"type": "tool-call", "id": "c1", "name": "bash", "arguments": "{}"}]
    rpc.create("abc-1", [*turn(1), *turn(2), answer(call, "tool-only")], cwd=str(tmp_path))
    rpc.create("abd-2", turn(1), cwd="/elsewhere")
    return rpc


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, home, name):
    assert "--home DIR" in cli(name, "--help").stdout
    assert not home.exists()


def test_rate_picks_the_projects_last_answer_with_text(cli, project):
    cli("rate", "down", "-m", "wrong", "--category", "task-result")
    cli("rate", "down", "--category", "other")
    (item,) = project.ratings("abc-1")
    assert (item["messageId"], item["note"], item["category"]) == ("a2", "wrong", "other")
    assert "👎 [Other] wrong" in cli("show").stdout
    cli("rate", "down", "--better", "Two\nlines")
    assert "  Better: Two\n  lines\n" in cli("show").stdout
    cli("rate", "clear")
    assert project.ratings("abc-1") == []


def test_prefixes_must_be_unique(cli, project):
    rated = json.loads(cli("rate", "up", "a1", "--session", "abd", "--json").stdout)
    assert project.ratings("abd-2") == [rated["item"]]
    for words in (["show", "ab"], ["rate", "up", "a", "--session", "abc"]):
        done = subprocess.run([*AFTERWORD, *words], capture_output=True, text=True)
        assert done.returncode and ("abc-1" in done.stderr or "a2" in done.stderr)


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        (["frobnicate"], 2, "no command"),
        (["rate", "sideways"], 2, "sideways"),
        (["rate", "down", "it was wrong"], 2, "--note"),
        (["rate", "up", "zz"], 4, "zz"),
        (["show", "nope"], 4, "nope"),
        (["search", "--since", "whenever"], 2, "whenever"),
        (["call", "session.get", "{sessionId: 1}"], 2, "JSON"),
        (["call", "no.such"], 1, "no.such"),
        (["import", "absent.jsonl"], 1, "absent.jsonl"),
        (["export", "--format", "csv", "-o", "no/folder.csv"], 1, "no folder"),
        (["export", "--format", "csv", "-o", "folder/"], 2, "name of a file"),
        (["import", "-"], 1, "not a file"),
        (["rate", "down", "太差了"], 4, "--note"),
        (["stats", "category"], 2, "--by category"),
        (["search", "one", "--query", "two"], 2, "once"),
        (["ui", "--port", "70000"], 2, "port"),
    ],
)
def test_mistakes_name_their_cause(cli, project, words, code, cause):
    assert cause in cli(*words, code=code).stderr


@pytest.mark.parametrize("words", ["show", "rate up", "sessions --cwd .", "import log.jsonl"])
def test_a_deleted_working_directory_is_named(cli, project, tmp_path, words):
    (gone := tmp_path / "gone").mkdir()
    done = cli(*words.split(), code=1, cwd=gone, preexec_fn=gone.rmdir)
    assert "working directory has been deleted" in done.stderr


@pytest.mark.parametrize("stored_as", ["real", "link"])
def test_a_project_is_found_through_a_link(cli, rpc, tmp_path, stored_as):
    (tmp_path / "real").mkdir()
    (link := tmp_path / "link").symlink_to("real")
    rpc.create("s", turn(1), cwd=str(tmp_path / stored_as))
    shell = {"cwd": link, "env": os.environ | {"PWD": str(link)}}
    rpc.rate("s", "a1", "positive", note="was fine")
    said = cli("rate", "down", **shell).stdout
    assert "was fine" in said and str(tmp_path / stored_as) in said
    for words in ("sessions --cwd .", f"search --cwd {link}/", "digest --scope project"):
        assert '"s"' in cli(*words.split(), "--json", **shell).stdout
    prompt = json.dumps({"session_id": "new", "cwd": str(link)})
    assert "answer 1" in cli("--scope", "project", "hook", input=prompt).stdout


def test_a_tilde_that_the_shell_left_is_the_users_folder(cli, project, tmp_path):
    env = os.environ | {"HOME": str(tmp_path)}
    cli("backup", "~/copy", env=env)
    cli("export", "--format", "csv", "--output=~/out.csv", env=env)
    (log,) = tmp_path.glob("copy/sessions/*/abc-1/*.zstd")
    assert "0 of them new" in cli("import", f"~/{log.relative_to(tmp_path)}", env=env).stdout
    assert "abc-1" in cli("sessions", "--cwd", "~", env=env).stdout
    assert (tmp_path / "out.csv").exists() and not (tmp_path / "~").exists()


def test_an_export_keeps_its_files_mode_and_appends_to_a_descriptor(cli, project, tmp_path):
    project.rate("abc-1", "a1")
    (out := tmp_path / "out").touch(0o600)
    cli("export", "--format", "kto", "-o", out)
    with open(out, "ab") as file:
        subprocess.run([*AFTERWORD, "export", "--format=kto", "-o/dev/stdout"], stdout=file)
    assert out.stat().st_mode & 0o777 == 0o600 and out.read_text().count("completion") == 2


def test_an_attached_home_is_neither_imported_over_nor_backed_up_into(cli, dsh):
    log = write_log(dsh, "s", turn(1))
    cli("attach")
    assert "Detach" in cli("import", log, code=1).stderr
    assert "inside the home" in cli("backup", dsh / "copy", code=1).stderr
    for words in (["detach"], ["import", log], ["attach"]):
        cli(*words)
    assert not json.loads(cli("call", "session.get", '{"sessionId": "s"}').stdout)["readOnly"]


def test_status_tells_of_a_config_that_is_not_in_force(cli, daemon):
    assert "config.toml" not in cli("status").stdout
    write_config(daemon.home, "[sharing]\nmode = 'disabled'")
    assert "config.toml has changed" in cli("status").stdout


def test_json_output_parses(cli, project):
    cli("rate", "down")
    cli("remark", "slow", "today")
    for words in ["sessions", "show", "search", "stats", "status", "digest", "setup dsh", "doctor"]:
        assert json.loads(cli(*words.split(), "--json").stdout)
    found = json.loads(cli("search", "SLOW", "--since", "7d", "--json").stdout)["entries"]
    assert [entry["note"] for entry in found] == ["slow today"]
    assert json.loads(cli("search", "--until", "2020-01-01", "--json").stdout)["entries"] == []
    got = cli("call", "session.get", "-", input='\ufeff{"sessionId": "abd-2"}\r\n')
    assert json.loads(got.stdout)["nextSeq"] == 6


def test_peoples_text_cannot_drive_the_terminal(cli, rpc):
    rpc.create(HOSTILE, turn(1, HOSTILE, HOSTILE, model=HOSTILE), cwd="/p/\x1b[2J")
    rpc.rate(HOSTILE, "a1", note=HOSTILE)
    rpc.call("feedback.record", sessionId=HOSTILE, text=HOSTILE)
    for words in [
        ["sessions"],
        ["show", HOSTILE],
        ["search", "%_'"],
        ["stats"],
        ["digest", HOSTILE],
        ["rate", "down", "--session", HOSTILE],
        ["remark", "x", "--session", HOSTILE],
    ]:
        printed = cli(*words, encoding=None).stdout.decode()
        assert "<script>=cmd()" in printed, words
        assert not set(printed) & set("\x1b\x07\x9b\r"), words


def test_tail_follows_messages_and_ratings(project):
    command = [*AFTERWORD, "tail", "-n", "2"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as tail:
        try:
            assert any("answer 2" in line for line in tail.stdout)
            project.append("abc-1", [answer("brand new", "a3")])
            assert any("brand new" in line for line in tail.stdout)
            project.rate("abc-1", "a3", note="no")
            assert any("👎 no" in line for line in tail.stdout)
        finally:
            tail.kill()


def test_status_and_stop(cli, home):
    cli("status", code=5)
    cli("sessions")
    assert "not configured" in cli("status").stdout
    cli("stop")
    assert not is_owned(home)
