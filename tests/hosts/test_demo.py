import json
import subprocess

from tests.support.daemons import AFTERWORD


def test_the_demo_tells_the_story_and_leaves_nothing_behind(tmp_path, user_home, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    printed = subprocess.check_output([*AFTERWORD, "demo"], encoding="utf-8")
    story = [
        "Attached",
        "saved 👎",
        "[User feedback]",
        "2 times",
        "Never delete",
        "It matches 1 past call",
        "Afterword stopped `cd app && rm -rf .cache`",
        "version-conflict",
    ]
    places = [printed.index(words) for words in story]
    assert places == sorted(places)
    assert printed.count("rated these answers down") == 1
    assert printed.partition("7. ")[0].count("Never delete") == 2
    assert [*tmp_path.iterdir(), *user_home.iterdir()] == []


def test_a_home_that_is_given_keeps_what_was_rated(cli, rpc, app):
    for _ in range(2):
        calls = [json.loads(line) for line in cli("demo", "--json", cwd=app).stdout.splitlines()]
        assert all(call.keys() == {"method", "params", "result"} for call in calls)
    assert rpc.call("daemon.info")["attached"] == []
    assert "👎" in cli("show", cwd=app).stdout
    assert "du -xh" in cli("export", "--format", "dpo").stdout
