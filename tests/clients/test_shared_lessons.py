"""Two people share lessons through the block in `AGENTS.md`."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from afterword_common import lesson_block
from afterword_common.lesson_block import BEGIN, END, Entry
from tests.daemon.test_lessons import add, lessons
from tests.daemon.test_repositories import clone, worktree
from tests.support import daemons


class Person:
    def __init__(self, daemon, root):
        self.home, self.rpc, self.root, self.file = (
            daemon.home,
            daemon.rpc,
            root,
            root / "AGENTS.md",
        )

    def add(self, text, **check):
        return add(self.rpc, text, cwd=str(self.root), **check)["id"]

    def run(self, *words, code=0):
        return daemons.run(self.home, "lesson", *words, cwd=self.root, code=code)

    def write(self):
        self.run("write")
        return lesson_block.lessons_in(self.file.read_text("utf-8"))

    def pull(self, other):
        self.file.write_bytes(other.file.read_bytes())

    def texts(self):
        return {each["text"] for each in lessons(self.rpc, cwd=str(self.root))}

    def suggestions(self):
        return self.rpc.call("lesson.suggest", cwd=str(self.root))["suggestions"]

    def pending(self):
        return [(each.get("change"), each["text"]) for each in self.suggestions()]

    def decide(self, method, suggestion_id=None, **params):
        suggestion_id = suggestion_id or self.suggestions()[0]["id"]
        self.rpc.call(method, suggestionId=suggestion_id, cwd=str(self.root), **params)
        return suggestion_id


@pytest.fixture
def ann(daemon, tmp_path):
    return Person(daemon, clone(tmp_path / "ann"))


@pytest.fixture
def bob(start, tmp_path):
    return Person(start(home=tmp_path / "bob-home"), clone(tmp_path / "bob"))


def test_a_teammates_new_changed_or_removed_lesson_waits_to_be_accepted(ann, bob):
    check = {"adds": ["`x` @y"], "finishWith": ["pytest"], "path": ["*.go"], "mode": "block"}
    first, second = ann.add("one", **check), ann.add("two")
    ann.write()
    bob.pull(ann)
    bob.add("three")
    assert bob.write() == {"one", "two", "three"} and bob.texts() == {"three"}
    assert sorted(bob.pending()) == [(None, "one"), (None, "two")]
    bob.run("accept")
    assert any(each.items() >= check.items() for each in lessons(bob.rpc)) and not bob.pending()

    ann.pull(bob)
    ann.rpc.call("lesson.edit", lessonId=first, text="uno", adds=[], finishWith=[])
    ann.rpc.call("lesson.retire", lessonId=second)
    assert ann.write() == {"uno", "three"}
    bob.pull(ann)
    assert bob.pending() == [("edit", "uno"), ("retire", "two")]
    assert bob.write() == {"uno", "three"} and bob.texts() == {"one", "two", "three"}
    bob.run("accept")
    assert bob.texts() == bob.write() == {"uno", "three"} and not bob.pending()
    assert not any("mode" in each for each in lessons(bob.rpc))
    assert bob.file.read_bytes() == ann.file.read_bytes()

    ann.rpc.call("lesson.edit", lessonId=first, text="one", **check)
    ann.rpc.call("lesson.edit", lessonId=second, restore=True)
    ann.write()
    bob.pull(ann)
    assert bob.write() == {"one", "two", "three"}
    assert bob.pending() == [("edit", "one"), (None, "two")]


def test_a_dismissed_undone_or_reworded_lesson_of_a_teammate_keeps_its_line(ann, bob):
    lesson_id = ann.add("one")
    ann.write()
    bob.pull(ann)
    suggestion_id = bob.decide("lesson.dismiss")
    assert bob.write() == {"one"} and not bob.pending()
    bob.decide("lesson.dismiss", suggestion_id, undo=True)
    bob.decide("lesson.accept")
    bob.decide("lesson.accept", suggestion_id, undo=True)
    assert bob.write() == {"one"} and bob.pending() == [(None, "one")]
    bob.decide("lesson.accept", text="my words")
    assert not bob.pending()
    ann.rpc.call("lesson.edit", lessonId=lesson_id, text="uno")
    ann.write()
    bob.pull(ann)
    assert bob.write() == {"uno"} and bob.pending() == [("edit", "uno")]


def test_a_branch_or_worktree_without_a_lesson_has_not_removed_it(ann, daemon, tmp_path):
    head, tree = ann.root / ".git/HEAD", Person(daemon, worktree(ann.root, tmp_path / "tree"))
    head.write_text("ref: refs/heads/feature\n")
    ann.add("one")
    ann.write()
    tree.file.write_text("# Rules\n")
    tree.add("two")
    assert not tree.pending() and tree.write() == {"one", "two"}
    ann.file.write_text("# Rules\n")
    assert ann.pending() == [("retire", "one")]
    head.write_text("ref: refs/heads/main\n")
    assert not ann.pending()
    head.write_text("ref: refs/heads/feature\n")
    ann.decide("lesson.dismiss")
    assert ann.write() == {"one", "two"}


def test_only_the_repositorys_own_lessons_are_written_or_changed_by_it(ann, tmp_path):
    outer = add(ann.rpc, "for all my work", cwd=str(tmp_path))["id"]
    ann.add("ours")
    assert ann.texts() == {"for all my work", "ours"} and ann.write() == {"ours"}
    ann.file.write_text(lesson_block.render([Entry("changed", {"adds": ["("]}, outer)]))
    added, _ = ann.suggestions()
    assert "lessonId" not in added and "left out" in added["quotes"][1]["text"]


def test_a_released_block_and_lines_that_a_person_added_are_kept(ann):
    lesson_id = ann.add("Never print @.env")
    heading = "<!-- `afterword lesson write` replaces what is between these markers. -->"
    theirs = b"* wrapped\r\n  t\xe9xt\r\n\r\n### Caf\xe9\r\nprose\r\n"
    ours = f"{BEGIN}\r\n{heading}\r\n## Lessons\r\n\r\n- Never print @.env\r\n  - why: keys\r\n"
    ann.file.write_bytes(ours.encode() + theirs + END.encode())
    assert ann.pending() == [(None, "wrapped t\ufffdxt")]
    ann.run("write")
    entry = f"- Never print \\@.env\r\n  <!-- id: {lesson_id} -->\r\n  - why: keys\r\n"
    assert ann.file.read_bytes().endswith(entry.encode() + theirs + END.encode())
    ann.run("accept")
    assert not ann.pending() and "wrapped t\ufffdxt" in ann.texts()
    ann.file.write_text(f"{BEGIN}\n<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> x\n{END}\n")
    assert "merge conflict" in ann.run("write", code=1).stderr and not ann.pending()


PROSE = st.lists(st.text(max_size=8) | st.sampled_from(["\n", "\r\n", "- x\n"])).map("".join)
WORDS = st.sampled_from(["a", " ", "@", ".env", "\\", "`", '"', "<!--", "- 中文", END, "path: x"])
TEXTS = st.lists(WORDS, min_size=1).map("".join)
CHECKS = st.dictionaries(
    st.sampled_from(["adds", "finishWith"]), st.lists(TEXTS | st.just("\n"), min_size=1, max_size=2)
)
ENTRIES = st.lists(st.builds(Entry, TEXTS.map(str.strip).filter(bool), CHECKS), min_size=1)


@settings(max_examples=40)
@given(PROSE, PROSE, ENTRIES)
def test_only_the_block_changes_and_a_lesson_stays_text(before, after, entries):
    block = lesson_block.render(entries)
    assert not re.search(r"\s@", block)
    written = lesson_block.with_block(before, lesson_block.render([Entry("old")]))
    rewritten = lesson_block.with_block(written + after, block)
    assert rewritten.startswith(before) and rewritten.endswith(after)
    read = lesson_block.parse(rewritten)
    assert [(each.text, each.check) for each in read] == [(e.text, e.check) for e in entries]
    assert lesson_block.render(read) == block


def test_a_teammates_change_says_that_it_removes_the_check(ann):
    lesson_id = add(ann.rpc, "one", cwd=str(ann.root), command=["npm"])["id"]
    ann.write()
    ann.file.write_text(lesson_block.render([Entry("one", id=lesson_id)]))
    (changed,) = ann.suggestions()
    assert changed["quotes"][1]["text"] == "Accepting removes its check."
