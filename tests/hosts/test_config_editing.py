"""The edits of `afterword setup`, on text alone."""

import json
import subprocess
import tomllib

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from afterword_cli.hosts.files import (
    CordisPlugins,
    HookCommand,
    JsonHook,
    JsonServer,
    TomlServer,
    json_text,
)
from afterword_cli.hosts.files.launcher import find_in_line, our_command, shell_line
from afterword_cli.hosts.files.part import Uneditable
from tests.support import needs

MCP = ["/opt/my tools/afterword", "mcp", "--home", "/home/zoë/.afterword"]
WORDS = ["/bin/python", "-EP", "-m", "afterword_cli", "hook", "--scope", "task", "--host", "codex"]
FALLBACK = " || echo missing >>/h/failures || true"
LINE = " ".join(WORDS)
OURS = {"type": "command", "command": LINE + FALLBACK}
THEIRS = {"type": "command", "command": "notify 'afterword hook'"}
MATCHERS = {"UserPromptSubmit": None, "PreToolUse": "Bash"}
HOOK = JsonHook("settings.json", MATCHERS, HookCommand(WORDS, FALLBACK), lambda event: {})
SERVER, TOML = JsonServer("settings.json", MCP), TomlServer("config.toml", MCP)
PLUGINS = CordisPlugins("cordis.patch.yml", [{"id": "afterword-mcp", "args": MCP}])


def there_and_back(part, text):
    made = set()
    added = part.added(text, made)
    assert part.found(text) is None and part.found(added) is not None
    assert part.added(added, made) == added
    assert part.removed(added, made) == text and not made
    return added


@pytest.mark.parametrize("part", [HOOK, SERVER], ids=["hook", "server"])
@pytest.mark.parametrize(
    "text",
    [
        "",
        "{}",
        '{"model":"opus","n":1e3,"big":1e+21,"2e+":1.5E+3}',
        '{"hooks": {}, "mcpServers": {}}\n',
        '{\n\t"hooks": {\n\t\t"UserPromptSubmit": []\n\t}\n}',
        '// 我的设置\n{\n    "u": "http://x/*y*/", // why\n    /* "a": 1, */ "b": [] // last\n}\n',
        "{ // nothing yet\n}",
        '{"a": 1, "mcpServers": {"x": 1}, "mcpServers": {"other": {"command": "x"}}}',
        json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [THEIRS]}], "Stop": []}}, indent=2),
    ],
)
def test_json_comes_back_to_the_byte(part, text):
    added = there_and_back(part, text)
    remaining = iter(added)
    assert all(char in remaining for char in text), "nothing of the user's is reworded"


_GAP = st.sampled_from(["", " ", "\n", "\n  ", " // c, }\n", " /* ] */ "])


@given(st.lists(st.tuples(_GAP, _GAP), min_size=1, max_size=4), st.data())
def test_deleting_any_member_keeps_the_others_and_every_comment(gaps, data):
    text = "[" + ",".join(f"{before}{n}{after}" for n, (before, after) in enumerate(gaps)) + "]"
    gone = data.draw(st.integers(0, len(gaps) - 1))
    rest = json_text.delete(text, [gone])
    assert json_text.load(rest) == [n for n in range(len(gaps)) if n != gone]
    assert rest.count("/") == text.count("/")
    assert json_text.load(json_text.insert(text, [-1], "new")) == [*range(len(gaps)), "new"]


def test_a_hook_from_an_earlier_install_is_replaced_where_it_stands():
    old = {"type": "command", "command": "'/old venv/python' -P -m afterword_cli hook --home /h"}
    text = json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [old, THEIRS]}]}})
    added = HOOK.added(text, set())
    assert json.loads(added)["hooks"]["UserPromptSubmit"] == [{"hooks": [OURS, THEIRS]}]
    assert json.loads(HOOK.removed(added, set()))["hooks"]["UserPromptSubmit"] == [
        {"hooks": [THEIRS]}
    ]


OLD = "'/old venv/afterword' hook --scope project --host codex"


@pytest.mark.parametrize(
    ("edited", "updated"),
    [
        (OLD, LINE + FALLBACK),
        (f"VAR=5 {OLD}", f"VAR=5 {LINE}{FALLBACK}"),
        (f"{OLD} && other 'x y'", f"{LINE}{FALLBACK} && other 'x y'"),
        (f"cd /; timeout 5 {OLD}; other # why", f"cd /; timeout 5 {LINE}{FALLBACK}; other # why"),
        (f"{OLD} # why", f"{LINE}{FALLBACK} # why"),
        (f"{OLD} --verbose 2>>log", f"{LINE} --verbose 2>>log{FALLBACK}"),
        (f"{OLD} | tee log", f"{LINE} | tee log{FALLBACK}"),
        (OLD.replace("project", "session"), LINE.replace("task", "session") + FALLBACK),
        (LINE.replace("task", "project"), LINE.replace("task", "project") + FALLBACK),
    ],
)
def test_an_edit_of_the_hook_is_kept(edited, updated):
    needs.posix()
    hook = {"type": "command", "command": edited, "timeout": 5}
    added = HOOK.added(json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}), set())
    hooks = json.loads(added)["hooks"]
    assert hooks["UserPromptSubmit"] == [{"hooks": [hook | {"command": updated}]}]
    assert our_command(hooks["PreToolUse"][0]["hooks"][0], "hook") == HOOK.found(added)
    assert HOOK.added(added, set()) == added


def test_the_second_hook_that_an_older_release_added_goes():
    needs.posix()
    groups = [{"hooks": [{"command": line}]} for line in (f"VAR=5 {OLD}", OLD)]
    added = HOOK.added(json.dumps({"hooks": {"UserPromptSubmit": groups}}), set())
    (group,) = json.loads(added)["hooks"]["UserPromptSubmit"]
    assert group["hooks"] == [{"command": f"VAR=5 {LINE}{FALLBACK}"}]


@pytest.mark.parametrize(
    "text",
    [
        "",
        'model = "x" # mine',
        '# top\n\n[mcp_servers.other]\ncommand = "x"\n\n# about the TUI\n[tui]\na = [\n 1,\n]\n',
        'mcp_servers.other.command = "x"\n',
        "[mcp_servers]\n\n\n",
    ],
)
def test_toml_comes_back_to_the_byte(text):
    entry = tomllib.loads(there_and_back(TOML, text))["mcp_servers"]["afterword"]
    assert [entry["command"], *entry["args"]] == MCP


def test_toml_servers_may_be_an_inline_table():
    text = 'mcp_servers = { other = { command = "x" } } # mine\n'
    added = TOML.added(text, set())
    assert set(tomllib.loads(added)["mcp_servers"]) == {"other", "afterword"}
    removed = TOML.removed(added, set())
    assert tomllib.loads(removed) == tomllib.loads(text) and "# mine" in removed


def test_what_was_written_below_our_toml_table_stays():
    env = '\n[mcp_servers.afterword.env]\nA = "1"\n'
    later = '\n# about the TUI\n[tui]\ntheme = "dark"\n'
    text = TOML.added("a = 1\n", set()).replace("/opt/my tools", "/old") + env + later
    updated = TOML.added(text, set())
    assert "/old" not in updated and updated.endswith(env + later)
    assert TOML.removed(updated, set()) == "a = 1\n" + later


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment\n",
        "# DSH's template\n[]\n",
        "- id: llm # mine\n  disabled: !!js process.env.X\n\n# the end\n",
        "---\n  - insert:\n      - id: mine\n",
    ],
)
def test_yaml_comes_back_to_the_byte(text):
    patches = yaml.load(there_and_back(PLUGINS, text), yaml.BaseLoader)
    assert patches[-1] == {"insert": [{"id": "afterword-mcp", "args": MCP}]}


@pytest.mark.parametrize(
    ("part", "text", "cause"),
    [
        (HOOK, '// one\n{"a": 1,}', "line 2"),
        (HOOK, "[]", "not a JSON object"),
        (HOOK, '{"hooks": null}', "`hooks` is not"),
        (HOOK, '{"hooks": {"UserPromptSubmit": {}}}', "array"),
        (SERVER, '{"mcpServers": {"afterword": {"url": "x"}}}', "another MCP server"),
        (TOML, "model = ", "not valid TOML"),
        (TOML, "mcp_servers = 1", "not a table"),
        (PLUGINS, "- a: [", "not valid YAML"),
        (PLUGINS, "a: 1", "not a list"),
        (PLUGINS, "[{id: x}]", "brackets"),
        (PLUGINS, "- insert:\n  - id: afterword-mcp\n  - id: mine\n", "among others"),
    ],
)
def test_what_cannot_be_edited_names_its_cause(part, text, cause):
    with pytest.raises(Uneditable, match=cause):
        part.added(text, set())


AWKWARD = ["two words", "it's", "‘curly’", "$HOME", "a&b;c", '"', "项目"]


def test_a_shell_gets_each_word_whole():
    line = shell_line(["printf", r"%s\n", *AWKWARD], "linux")
    assert (
        subprocess.check_output([needs.program("sh"), "-c", line]).decode().splitlines() == AWKWARD
    )


def test_windows_lines_are_powershells():
    plain = [r"C:\Tools\afterword.exe", "hook", "--home", r"C:\Users\me\.afterword"]
    assert shell_line(plain, "win32") == " ".join(plain)
    spaced = [r"C:\Users\Jo O'Neil\afterword.exe", "hook"]
    assert shell_line(spaced, "win32") == r"& 'C:\Users\Jo O''Neil\afterword.exe' hook"
    line = f"$env:A = 5; {shell_line([*spaced, *AWKWARD], 'win32')}; exit 0"
    assert find_in_line(line, "hook", "win32") == ("$env:A = 5; ", [*spaced, *AWKWARD], "; exit 0")
    assert our_command({"command": spaced[0], "args": ["hook"]}, "hook") == spaced


def test_on_windows_claude_code_gets_args_only_if_a_path_needs_quotes():
    def install(python, text):
        command = HookCommand([python, *WORDS[1:]]).for_any_windows_shell()
        return JsonHook("settings.json", {"Stop": None}, command, lambda _: {}).added(text, set())

    def entry(text):
        return json.loads(text)["hooks"]["Stop"][0]["hooks"][0]

    spaced = install(r"C:\Jo Doe\python.exe", "{}")
    assert [entry(spaced)["command"], *entry(spaced)["args"]] == [
        r"C:\Jo Doe\python.exe",
        *WORDS[1:],
    ]
    line = " ".join(["C:/Jo/python.exe", *WORDS[1:]])
    assert entry(install(r"C:\Jo\python.exe", spaced)) == {"type": "command", "command": line}
