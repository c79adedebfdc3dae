"""A project is a repository: its worktrees and clones share lessons, digests and filters."""

import shutil
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword_daemon.common import git_files, projects
from tests.daemon.test_lessons import add, lessons
from tests.support.logs import turn

ORIGIN = "git@example.com:team/app.git"


def clone(root, origin=ORIGIN):
    (root / ".git").mkdir(parents=True, exist_ok=True)
    (root / "src").mkdir(exist_ok=True)
    remote = f'[remote "origin"]\n\turl = {origin}\n' if origin else ""
    (root / ".git/config").write_text(f'[remote "upstream"]\n\turl = git@other:x\n{remote}')
    return root


def worktree(main, root):
    git_dir = main / ".git/worktrees" / root.name
    git_dir.mkdir(parents=True)
    (git_dir / "commondir").write_text("../..\n")
    (git_dir / "gitdir").write_text(f"{root / '.git'}\n")
    (root / "src").mkdir(parents=True)
    (root / ".git").write_text(f"gitdir: {git_dir}\n")
    return root


def complain(rpc, session_id, cwd):
    rpc.create(session_id, turn(1), cwd=str(cwd))
    rpc.rate(session_id, "a1", note=f"note {session_id}")


def sessions(rpc, cwd):
    listed = {each["header"]["id"] for each in rpc.call("session.list", cwd=str(cwd))["sessions"]}
    rated = {each["sessionId"] for each in rpc.call("feedback.search", cwd=str(cwd))["entries"]}
    assert listed == rated
    return "".join(sorted(listed))


def heard(rpc, cwd):
    digest = rpc.call("feedback.digest", sessionId="new", scope="project", cwd=str(cwd))
    return "".join(sorted(item["sessionId"] for item in digest["items"]))


def texts(rpc, cwd):
    return sorted(each["text"] for each in lessons(rpc, cwd=str(cwd)))


@pytest.mark.parametrize(
    "url",
    [
        ORIGIN,
        "https://user:s3cret@Example.com/Team/app",
        "ssh://git@example.com:2222/team/app.git/",
        '"example.com:/team/app" # a comment\r',
    ],
)
def test_an_origin_is_compared_without_scheme_credentials_or_suffix(tmp_path, url):
    first = clone(tmp_path / "a", url)
    for root in (first, clone(tmp_path / "b", "../a"), clone(tmp_path / "c", first.as_uri())):
        assert git_files.read_repository(str(root))[1] == "example.com/team/app"


def test_worktrees_and_clones_are_one_project_even_when_deleted(daemon, tmp_path):
    rpc, work = daemon.rpc, tmp_path / "work"
    main, second = clone(work / "app"), clone(tmp_path / "copy", "https://example.com/team/app")
    tree, other = worktree(main, tmp_path / "tree"), clone(work / "app-2", "git@example.com:b")
    for session_id, cwd in zip("abcde", (main, tree / "src", second, other, work), strict=True):
        complain(rpc, session_id, cwd)
    assert add(rpc, "from the worktree", cwd=str(tree / "src"))["cwd"] == str(main)
    assert add(rpc, "from the worktree", cwd=str(second))["cwd"] == str(main)
    assert texts(rpc, tree) == texts(rpc, second / "src") == ["from the worktree"]
    assert texts(rpc, other) == texts(rpc, work) == []
    daemon.stop()
    shutil.rmtree(tree)
    shutil.rmtree(main / ".git/worktrees")
    (daemon.home / "index.db").unlink()
    rpc = daemon.restart()
    assert sessions(rpc, main) == sessions(rpc, second) == heard(rpc, second) == "abc"
    assert sessions(rpc, main / "src") == "b"
    assert (sessions(rpc, work), heard(rpc, work)) == ("ade", "e")


def test_a_repository_without_an_origin_keeps_its_lessons_when_it_gets_one(rpc, tmp_path):
    main, unrelated = clone(tmp_path / "app", None), clone(tmp_path / "new", None)
    add(rpc, "ours", cwd=str(main))
    assert texts(rpc, worktree(main, tmp_path / "tree")) == ["ours"]
    assert texts(rpc, clone(tmp_path / "local", "../app")) == ["ours"]
    assert texts(rpc, unrelated) == []
    clone(main)
    assert texts(rpc, clone(tmp_path / "copy")) == texts(rpc, tmp_path / "tree") == ["ours"]


def test_a_worktree_that_was_deleted_unseen_counts_while_git_lists_it(rpc, tmp_path):
    main = clone(tmp_path / "app")
    shutil.rmtree(worktree(main, tmp_path / "tree"))
    complain(rpc, "a", tmp_path / "tree")
    complain(rpc, "b", main)
    assert sessions(rpc, main) == "ab"


def test_a_watcher_hears_of_a_worktree_that_is_made_later(daemon, tmp_path):
    main, watcher = clone(tmp_path / "app"), daemon.connect()
    watcher.call("session.watch", cwd=str(main))
    daemon.rpc.create("a", turn(1), cwd=str(worktree(main, tmp_path / "tree")))
    assert watcher.notification("session.changed")["sessionId"] == "a"


def test_a_home_that_stored_only_folders_learns_their_repositories(daemon, tmp_path):
    main = clone(tmp_path / "app")
    complain(daemon.rpc, "a", worktree(main, tmp_path / "tree"))
    daemon.stop()
    database = sqlite3.connect(daemon.home / "feedback.db", isolation_level=None)
    assert database.execute("DELETE FROM checkouts").rowcount
    database.close()
    assert sessions(daemon.restart(), main) == "a"


NAMES = st.lists(st.sampled_from(["/a", "/a0", "/a-b", "/b"]), max_size=3).map("".join)


@given(st.dictionaries(NAMES, st.booleans()), NAMES)
def test_the_nearest_folder_decides_in_sql(included, path):
    condition, values = projects._binary_search("p || '/'", projects._bounds(included), 0)
    database = sqlite3.connect(":memory:")
    (found,) = database.execute(f"SELECT {condition} FROM (SELECT ? AS p)", [*values, path])
    database.close()
    above = [stem for stem in included if projects.is_under(path or "/", [stem])]
    assert found[0] == included.get(max(above, key=len, default=None), False)


def test_a_second_laptop_joins_the_project_after_a_merge(rpc, start, tmp_path):
    theirs, laptop = clone(tmp_path / "laptop/app"), start(home=tmp_path / "other")
    complain(laptop.rpc, "a", worktree(theirs, tmp_path / "laptop/tree"))
    for text in ("theirs", "both"):
        add(laptop.rpc, text, cwd=str(theirs))
    laptop.stop()
    shutil.rmtree(tmp_path / "laptop")
    ours = clone(tmp_path / "code")
    add(rpc, "both", cwd=str(ours))
    rpc.call("daemon.merge", path=str(laptop.home))
    assert (texts(rpc, ours), sessions(rpc, ours)) == (["both", "theirs"], "a")


def test_a_merged_lesson_follows_its_repository_if_its_path_holds_another(rpc, start, tmp_path):
    laptop = start(home=tmp_path / "other")
    add(laptop.rpc, "theirs", cwd=str(clone(tmp_path / "app")))
    laptop.stop()
    unrelated, ours = clone(tmp_path / "app", "git@example.com:b"), clone(tmp_path / "code")
    assert texts(rpc, ours) == sessions(rpc, ours).split() == []
    rpc.call("daemon.merge", path=str(laptop.home))
    assert (texts(rpc, ours), texts(rpc, unrelated)) == (["theirs"], [])


def test_pruning_a_folder_spares_the_other_checkouts(rpc, tmp_path):
    for name in "ab":
        rpc.create(name, turn(1), cwd=str(clone(tmp_path / name)))
    pruned = rpc.call("daemon.prune", until=2**50, cwd=str(tmp_path / "a"), dryRun=True)
    assert [each["sessionId"] for each in pruned["sessions"]] == ["a"]


def test_moving_a_project_back_returns_only_what_was_moved(daemon):
    rpc = daemon.rpc
    for name, cwd in (("a", "/old/src"), ("b", "/new/src")):
        complain(rpc, name, cwd)
        add(rpc, name, cwd=cwd)
    for _ in range(2):
        rpc.call("daemon.merge", moves=[{"old": "/old", "new": "/new"}])
    assert (sessions(rpc, "/new"), texts(rpc, "/new/src")) == ("ab", ["a", "b"])
    back = rpc.call("daemon.merge", moves=[{"old": "/new/", "new": "/old"}])
    assert (back["sessions"], back["ratings"], back["lessons"]) == (1, 1, 1)
    rpc = daemon.restart()
    assert (sessions(rpc, "/old"), texts(rpc, "/old/src")) == ("a", ["a"])
    assert (sessions(rpc, "/new"), texts(rpc, "/new/src")) == ("b", ["b"])


def test_stats_count_a_repository_as_one_project(rpc, tmp_path):
    main = clone(tmp_path / "app")
    folders = (main / "src", worktree(main, tmp_path / "a-tree"), clone(tmp_path / "copy"), "/p")
    for name, cwd in zip("abcd", folders, strict=True):
        complain(rpc, name, cwd)
    groups = rpc.call("feedback.stats", groupBy="project")["groups"]
    assert [(each["key"], each["negative"]) for each in groups] == [(str(main), 3), ("/p", 1)]
    assert rpc.call("feedback.search", group={"by": "project", "key": str(main)})["total"] == 3
