"""What a check matches. Nothing here is run."""

import pytest

from afterword_daemon.chat.actions import Command, Edit, actions_of
from afterword_daemon.lessons.checks import FileChange, Matcher, ScopedCheck, selects, validate
from afterword_schemas.checks import Check
from afterword_schemas.errors import InvalidParams

# For each pattern, the commands that it matches and those that it does not.
COMMANDS = {
    "npm install": (
        [
            "cd web && npm install -D x",
            "CI=1 sudo /usr/bin/npm install",
            "sudo -u web env -u A B=1 nice -n 5 npm install",
            "bash -lc 'npm install'",
            'bash -euo pipefail -c "cd a; sh -c \\"npm install\\""',
            "bash <<EOF\nnpm install\nEOF",
            "eval 'npm install'",
            "sh <<< 'npm install'",
            "echo $(npm install)",
            'echo "`npm install`"',
            "cat <<EOF\n$(npm install)\nEOF",
            "npm --prefix web install",
            "npm --cache /tmp/c install",
            "n\\pm 'inst'all",
            "npm \\\r\n  install\r\n",
            "if true; then (npm install &); fi",
            "npm.cmd install",
            "a | b | c\necho\nCI=1 npm install 2>&1 | tail",
            "ls\n\\npm install",
            "npm 2>/dev/null install",
            "npx cross-env A=1 corepack npm@10 install",
            "dotenv -e .env -- npm install",
        ],
        [
            "pnpm install",
            'echo "npm install"',
            "echo npm install",
            "grep 'npm install' README.md",
            "ls # npm install",
            "cat > a <<'EOF'\nnpm install\n$(npm install)\nEOF",
            "git commit -m \"$(cat <<'EOF'\nDon't run `npm install`\n\nnpm install\nEOF\n)\"",
            "python - <<EOF\nnpm install\nEOF",
            "npm run install",
            "npm -s run install",
            "npm --if-present run install",
            "npm install --help",
            "npm --prefix install test",
            "command -v npm install",
            "bash -n -c2 npm install",
            "npm test > install",
            "a | b | npm\ninstall x y > z",
        ],
    ),
    "git push": (
        ["git -C ../app push", "timeout -s KILL 60 git push origin main", "git -c a=b push"],
        ["git stash push", "git --no-pager stash push", 'git commit -m "git push later"'],
    ),
    "git push --force*": (["git push origin main --force-with-lease"], ["git push origin main"]),
    "git commit -n": (
        ["git commit -an", "a && git commit -F - <<E -n\nx\nE", "git commit -nm x"],
        ["git commit -m '-n is bad'", "git commit --amend", "git commit -- -n"],
    ),
    "git commit\xa0-n": (["git commit -n"], ['git commit -m"done"', "git commit -am -n"]),
    "git push*": (["git -C a push -f"], ["git stash push", "git add push.go"]),
    "yarn db:*": (["yarn db:reset"], ["yarn test"]),
    "helm install": (["helm install a --version 1"], ["helm install --help"]),
    "node --version": (["node --version"], ["node a.js"]),
    "kill -9": (["kill -9 1"], ["kill -19 1"]),
    "rm -rf": (
        ["rm -fr x", "rm -r -f x", "xargs -n 1 rm -rf", "find . -exec rm -rfv {} \\;"],
        [
            "rm -r x",
            "git rm -rf x",
            "find . -exec rm -r {} + -follow",
            "rm; find" + " -exec find" * 99,
        ],
    ),
    "rm *.csv": (["rm a.txt data/b.csv"], ["rm a.txt", "rm a.txt > b.csv"]),
    "rm node_modules": (
        ["rm -r dist ./node_modules/", "rm -r web/node_modules"],
        ["rm node_modules.txt", "pnpm rm node_modules"],
    ),
    "cat .env": (["cat a web/.env"], ["cat .env.example"]),
    "git add .": (["git add -v ./"], ["git add ./a", "git add a/."]),
    "gh pr merge": (["gh -R a/b pr merge 7"], ["gh pr view --search merge", "gh merge pr"]),
    "go test -v": (["go test ./... -v"], ["go test -cover"]),
    "go test -count=1": (["go test -count 1"], ["go test -count=10"]),
    "pip install": (
        ["python3 -m pip install x"],
        ["uv pip install x", "python a.py -m pip install"],
    ),
    "python*": (["python3 a.py"], ["uv run python a.py", "which python"]),
    "prettier --write": (["npx -y prettier --write .", "pnpm -C a exec prettier --write"], []),
    "scripts/ship.sh": (["./scripts/ship.sh", "bash /a/scripts/ship.sh"], ["./ship.sh"]),
    "sed -i": (["sed -i.bak s/a/b/ c"], ["sed -n 1p c | grep -i x"]),
    "rm 家.txt": (["echo {\U00031860; rm '家'.txt"], ["rm 国.txt"]),
    "sudo": (["sudo ls"], ["man sudo"]),
}
PATCH = """*** Begin Patch
*** Update File: a.go
@@ func a
 keep
-old
+npm install
*** Delete File: b.go
*** Add File: b.go
+new
*** Delete File: c.go
*** Update File: d.go
*** Move to: e.go
*** End Patch"""


def matcher(**fields):
    return Matcher([ScopedCheck(Check(**fields), False)])


@pytest.mark.parametrize("pattern", COMMANDS)
def test_command_patterns(pattern):
    matching, others = COMMANDS[pattern]
    check = matcher(command=[pattern])
    assert [each for each in matching + others if check.broken_by(Command(each))] == matching


def test_a_required_command_counts_behind_a_runner():
    check = matcher(finish_with=["pytest"])
    for command in ("uv run --with x pytest -q", "poetry run python -m pytest", "bin/pytest"):
        assert check.satisfied_by(Command(command)) == {0}
    assert check.satisfied_by(Command("coverage run -m pytest")) == {0}
    assert matcher(finish_with=["jest"]).satisfied_by(Command("yarn --cwd web jest")) == {0}
    for command in ("uv add pytest", "yarn add pytest", "pytest --version", "pytest --help"):
        assert not check.satisfied_by(Command(command))


@pytest.mark.parametrize(
    ("fields", "before", "after", "line"),
    [
        ({"adds": [r"\bpanic\("]}, "a", "a\n  panic(1)", "panic(1)"),
        ({"adds": [r"\bpanic\("]}, "panic(1)", "panic(2)", None),
        ({"adds": [r"\bpanic\("]}, "panic(1)", "panic(1)\npanic(2)", "panic(2)"),
        ({"adds": ["^TODO$"]}, "", "a\r\nTODO\r\nb", "TODO"),
        ({"adds": ["—"]}, "", "a — \ud83d", "a — ?"),
        ({"adds": ["(a+)+$"]}, "", "a" * 10_000 + "b", None),
        ({"removes": ["assert"]}, "assert a\nassert b", "assert b", "assert a"),
        ({"removes": ["assert"]}, "a", "assert a", None),
        ({"edits": True}, "", "", ""),
        ({"edits": True, "path": ["docs/"]}, "", "", None),
    ],
    ids=range(10),
)
def test_edit_checks(fields, before, after, line):
    assert matcher(**fields).broken_by(FileChange("a.go", True, before, after)).get(0) == line


def test_paths():
    files = ["a.go", "a_test.go", "src/b.go", "lib/src/c.py"]
    for globs, wanted in [
        (["*.go", "!*_test.go"], ["a.go", "src/b.go"]),
        (["*.go", "!src/"], ["a.go", "a_test.go"]),
        (["!*.go"], ["lib/src/c.py"]),
        (["src"], ["src/b.go", "lib/src/c.py"]),
        (["./src"], ["src/b.go"]),
        (["{src, lib}/**/*.{go,py}"], ["src/b.go", "lib/src/c.py"]),
        (["[ab].go"], ["a.go", "src/b.go"]),
    ]:
        assert [each for each in files if selects(globs, each)] == wanted
    assert selects(["app/[id]/*.tsx"], "app/[id]/page.tsx")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"adds": ["panic("]}, "missing \\)"),
        ({"removes": ["a(?!b)"]}, "lookaround"),
        ({"adds": ["x*"]}, "every text"),
        ({"adds": ["\\pL{900}"]}, "too large"),
        ({"command": ["curl | sh"]}, "one program"),
        ({"command": ["^npm"]}, "not a regular expression"),
        ({"command": ["“npm install”"]}, "program's name"),
        ({"command": ["'npm install'"]}, "quotes too many"),
        ({"finish_with": ["echo 'a"]}, "unclosed quote"),
        ({"command": [" "]}, "blank"),
        ({"command": ["git push.*--force"]}, "not a regular expression"),
        ({"command": ["git push:*"]}, "leave out its ending"),
        ({"command": ["git push ..."]}, "leave out its ending"),
        ({"command": ["git push —force"]}, "typographic"),
        ({"command": ["npm install, yarn add"]}, "several commands"),
        ({"path": ["../a"]}, "relative to the root"),
        ({"path": ["!"]}, "blank"),
        ({"path": ["*.ts,*.tsx"]}, "several paths"),
        ({"path": ["*.ts *.tsx"]}, "several paths"),
        ({"path": ["'*.go'"]}, "quotes too many"),
        ({"path": ["src\\gen"]}, "between folders"),
        ({"path": ["{a,b}" * 40]}, "more than 100"),
        ({"adds": ["/console\\.log/"]}, "slashes"),
    ],
)
def test_a_bad_pattern_is_refused_with_the_reason(fields, reason):
    with pytest.raises(InvalidParams, match=reason):
        validate(Check(**fields))


def test_every_agents_calls_become_the_same_actions():
    for tool, arguments in [
        ("Bash", {"command": "ls -l"}),
        ("exec_command", '{"cmd": "ls -l"}'),
        ("shell", {"command": ["zsh", "-lc", "ls -l"]}),
        ("local_shell", {"command": ["ls", "-l"]}),
        ("run_shell_command", {"command": "ls -l", "dir_path": "a"}),
        ("run_command", "ls -l"),
    ]:
        assert actions_of(tool, arguments) == [Command("ls -l")]
    for tool, arguments in [
        ("Edit", {"file_path": "a", "old_string": "x", "new_string": "y"}),
        ("replace", {"file_path": "a", "old_string": "x", "new_string": "y"}),
        ("edit", {"path": "a", "edits": [{"oldText": "x", "newText": "y"}]}),
        ("edit", {"path": "a", "edits": {"oldText": "x", "newText": "y"}}),
        ("edit", {"path": "a", "edits": '[{"oldText": "x", "newText": "y"}]'}),
        ("edit", {"filePath": "a", "oldString": "x", "newString": "y"}),
        ("str_replace_editor", {"path": "a", "old_str": "x", "new_str": "y"}),
        ("apply_patch", {"operation": {"type": "update_file", "path": "a", "diff": "@@\n-x\n+y"}}),
    ]:
        assert actions_of(tool, arguments) == [Edit("a", "x", "y")]
    assert actions_of("write_file", {"file_path": "a", "content": "y"}) == [Edit("a", None, "y")]
    for tool, arguments in [
        ("Read", {"file_path": "a"}),
        ("str_replace_editor", {"command": "view", "path": "a"}),
        ("Bash", None),
        ("Edit", [1]),
        ("Bash", {"command": 7}),
    ]:
        assert actions_of(tool, arguments) == []


def test_a_patch_is_read_however_it_is_sent():
    def edits(folder=""):
        return [
            Edit(f"{folder}a.go", "keep\nold", "keep\nnpm install"),
            Edit(f"{folder}b.go", None, "new"),
            Edit(f"{folder}c.go", None, ""),
            Edit(f"{folder}d.go", "", ""),
            Edit(f"{folder}e.go", "", ""),
        ]

    for arguments in (PATCH, {"command": PATCH}, {"patchText": PATCH.replace("\n", "\r\n")}):
        assert actions_of("apply_patch", arguments) == edits()
    assert actions_of("shell", {"command": ["apply_patch", PATCH]})[:-1] == edits()
    command = f"cd b && apply_patch <<'EOF'\n{PATCH}\nEOF"
    assert actions_of("Bash", {"command": command, "workdir": "/a"})[:-1] == edits("/a/b/")
    assert not matcher(command=["npm install"]).broken_by(Command(command))
    quoting = f"cat > notes.md <<'EOF'\n{PATCH}\nEOF"
    assert actions_of("Bash", {"command": quoting}) == [Command(quoting)]
