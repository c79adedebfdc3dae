"""`afterword lesson`, and the block that it keeps in a project's instruction files."""

import functools
import json

import pytest

from afterword_cli.lessons import instruction_files
from afterword_common import lesson_block
from tests.support.logs import turns


@pytest.fixture
def project(tmp_path):
    for name in (".git", "src"):
        (tmp_path / "app" / name).mkdir(parents=True)
    return tmp_path / "app"


@pytest.fixture
def lesson(cli, rpc, project):
    return functools.partial(cli, "lesson", cwd=project / "src")


def test_from_a_repeated_complaint_to_a_written_lesson_and_back(rpc, lesson, project, user_home):
    rpc.create("s", turns(3), cwd=str(project / "src"))
    for number, note in enumerate(["use pnpm, not npm", "npm again! pnpm", "too \x1b[2Jlong"], 1):
        rpc.rate("s", f"a{number}", note=note)
    offered = lesson("suggest").stdout
    assert "2 times" in offered and "long" not in offered and "lesson accept ID" in offered
    kept = json.loads(lesson("add", "--suggestion", "1", "Use", "pnpm.", "--json").stdout)["lesson"]
    assert (kept["text"], kept["cwd"], len(kept["ratings"])) == ("Use pnpm.", str(project), 2)
    assert "Word it as a rule" in lesson("add", "--from-rating", "--global", code=2).stderr
    assert (
        "every project: Be brief" in lesson("add", "Be brief", "--from-rating", "--global").stdout
    )
    assert "not a project" in lesson("add", "Be kind.", cwd=user_home, code=2).stderr
    row = next(line for line in lesson("list").stdout.splitlines() if kept["id"] in line)
    assert row.split()[-4:] == ["not", "checked", "2", "before"]

    claude = project / "CLAUDE.md"
    claude.write_bytes(original := b"\xef\xbb\xbf# Ours\r\n\r\ncaf\xe9\r\n")
    assert "now has 1 lesson" in lesson("write").stdout
    assert (
        claude.read_bytes().startswith(original) and b"\r\n- Use pnpm.\r\n" in claude.read_bytes()
    )
    asker = {"sessionId": "new", "cwd": str(project), "agent": "claude-code"}
    told = rpc.call("feedback.digest", **asker, lessons=True)
    assert len(told["lessons"]) == 1 and "pnpm" not in told["text"]
    assert "lesson write" in lesson("edit", kept["id"][:6], "Only pnpm.").stderr
    lesson("retire", kept["id"])
    assert lesson("show", kept["id"]).stdout.count("for " + str(project)) == 3
    lesson("write")
    assert claude.read_bytes() == original and not (project / "AGENTS.md").exists()
    lesson("retire", "nothing", code=4)


def test_each_agents_file_is_written_once_and_none_if_one_has_broken_markers(lesson, project):
    agents, claude = project / "AGENTS.md", project / "CLAUDE.md"
    assert instruction_files.targets(project) == [agents]
    agents.write_text("ours\n")
    claude.write_text("@AGENTS.md\n")
    assert instruction_files.targets(project) == [agents]
    claude.write_text("```\n@AGENTS.md\n```\n")
    assert instruction_files.targets(project) == [agents, claude]
    claude.write_text(f"{lesson_block.BEGIN}\nwhat a person wrote\n")
    lesson("add", "Be brief.")
    assert "left alone" in lesson("write", code=1).stderr
    assert agents.read_text() == "ours\n"


def test_a_check_is_added_changed_and_removed_by_flags(rpc, lesson):
    def listed():
        (found,) = rpc.call("lesson.list")["lessons"]
        return {name: found[name] for name in ("command", "adds", "path", "mode") if name in found}

    flags = ["--adds", "panic", "--path", "*.go", "--mode", "block", "--json"]
    lesson_id = json.loads(lesson("add", "No panics", *flags).stdout)["lesson"]["id"]
    lesson("edit", lesson_id, "--adds", "", "--command", "go run", "--json")
    assert listed() == {"command": ["go run"], "path": ["*.go"], "mode": "block"}
    assert "cannot be used" in lesson("edit", lesson_id, "--adds", "(", code=1).stderr
    assert "applies in *.go" in lesson("edit", lesson_id, "--no-check").stdout
    assert listed() == {"path": ["*.go"]} and "not checked" in lesson("list").stdout
    assert "needs a check" in lesson("edit", lesson_id, "--mode", "block", code=1).stderr


def test_adding_names_an_opposite_lesson_and_says_that_a_subfolder_is_not_the_limit(lesson):
    assert not lesson("add", "Use pnpm, never npm").stderr
    added = lesson("add", "Use npm, never pnpm", "--cwd", ".")
    assert "seems to contradict" in added.stdout and "--path /src/" in added.stderr


def test_a_similar_thumbs_down_counts_once_linked_and_while_it_stands(rpc, lesson, project):
    def counts():
        (found,) = rpc.call("lesson.list")["lessons"]
        return found["before"], len(found.get("similar", ()))

    rpc.create("s", turns(1), cwd=str(project))
    rpc.rate("s", "a1", note="pnpm, not npm!")
    lesson_id = json.loads(lesson("add", "Use pnpm, never npm", "--json").stdout)["lesson"]["id"]
    assert counts() == (0, 1) and "Similar: answer a1" in lesson("show", lesson_id).stdout
    lesson("link", lesson_id, "a1")
    assert counts() == (1, 0)
    rpc.call("feedback.rate", sessionId="s", messageId="a1", rating="positive")
    assert counts() == (0, 0)


def test_a_flag_in_a_lesson_is_not_dropped_from_it(rpc, lesson):
    assert "in quotes" in lesson("add", "Never", "git", "push", "--all", code=2).stderr
    lesson("add", "Never git push --all")
    assert [each["text"] for each in rpc.call("lesson.list")["lessons"]] == ["Never git push --all"]
    assert "docs/RULES.md: No such" in lesson("write", "docs/RULES.md", code=1).stderr
