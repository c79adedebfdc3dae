"""`afterword lesson`, and the block that it keeps in a project's instruction files."""

import functools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword_cli.lessons import instruction_files
from afterword_cli.terminal.exits import Failure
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
    assert "for every project: too [2Jlong" in lesson("add", "--from-rating", "--global").stdout
    assert "not a project" in lesson("add", "Be kind.", cwd=user_home, code=2).stderr
    row = next(line for line in lesson("list").stdout.splitlines() if kept["id"] in line)
    assert row.split()[-2:] == ["2", "0"]

    claude = project / "CLAUDE.md"
    claude.write_bytes(original := b"\xef\xbb\xbf# Ours\r\n\r\ncaf\xe9\r\n")
    assert "now has 1 lesson" in lesson("write").stdout
    assert (
        claude.read_bytes().startswith(original) and b"\r\n- Use pnpm.\r\n" in claude.read_bytes()
    )
    told = rpc.call("feedback.digest", sessionId="new", cwd=str(project), lessons=True)
    assert len(told["lessons"]) == 1 and "pnpm" not in told["text"]
    assert "lesson write" in lesson("edit", kept["id"][:6], "Only pnpm.").stderr
    lesson("retire", kept["id"])
    assert lesson("show", kept["id"]).stdout.count("for " + str(project)) == 3
    lesson("write")
    assert claude.read_bytes() == original and not (project / "AGENTS.md").exists()
    lesson("retire", "nothing", code=4)


PROSE = st.lists(st.text(max_size=8) | st.sampled_from(["\n", "\r\n", "- x\n"])).map("".join)
LESSONS = st.lists(st.sampled_from(["Be brief.", lesson_block.END, "- 中文 -->"]), min_size=1)


@given(PROSE, PROSE, LESSONS, LESSONS)
def test_only_the_block_changes(before, after, first, second):
    written = lesson_block.with_lessons(before, first)
    assert written.startswith(before) and lesson_block.with_lessons(written, first) == written
    rewritten = lesson_block.with_lessons(written + after, second)
    assert rewritten.startswith(before) and rewritten.endswith(after)
    assert lesson_block.lessons_in(rewritten) == set(second)


def test_each_agents_file_is_written_once_and_none_if_one_has_broken_markers(project):
    agents, claude = project / "AGENTS.md", project / "CLAUDE.md"
    assert instruction_files.targets(project) == [agents]
    agents.write_text("ours\n")
    claude.write_text("@AGENTS.md\n")
    assert instruction_files.targets(project) == [agents]
    claude.write_text(f"{lesson_block.BEGIN}\nwhat a person wrote\n")
    with pytest.raises(Failure, match="left alone"):
        instruction_files.write(instruction_files.targets(project), ["Be brief."])
    assert agents.read_text() == "ours\n"


def test_a_flag_in_a_lesson_is_not_dropped_from_it(rpc, lesson):
    assert "in quotes" in lesson("add", "Never", "git", "push", "--all", code=2).stderr
    lesson("add", "Never git push --all")
    assert [each["text"] for each in rpc.call("lesson.list")["lessons"]] == ["Never git push --all"]
    assert "docs/RULES.md: No such" in lesson("write", "docs/RULES.md", code=1).stderr
