"""Markdown and tool calls as trees. No browser is needed."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from afterword_cli.ui.rendering.markdown import markdown
from afterword_cli.ui.rendering.requests import answer
from afterword_cli.ui.rendering.tools import describe

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-old\n+new\n*** End Patch"


def text_of(tree):
    return tree if isinstance(tree, str) else "".join(map(text_of, tree[2:]))


def nodes(trees):
    for tree in trees:
        if not isinstance(tree, str):
            yield tree
            yield from nodes(tree[2:])


def test_blocks_and_inlines_nest():
    assert markdown("3. **a** `b`\n4. [x] ~~c~~\n\n| n |\n|--:|\n| 1 |") == [
        [
            "ol",
            {"start": "3"},
            ["li", {}, ["strong", {}, "a"], " ", ["code", {}, "b"]],
            ["li", {}, "☑ ", ["s", {}, "c"]],
        ],
        [
            "table",
            {},
            ["thead", {}, ["tr", {}, ["th", {"kind": "right"}, "n"]]],
            ["tbody", {}, ["tr", {}, ["td", {"kind": "right"}, "1"]]],
        ],
    ]


def test_chinese_bold_and_bare_addresses():
    (paragraph,) = markdown("**注意：**请看 https://127.0.0.1/a，和 main.py")
    address = ["a", {"href": "https://127.0.0.1/a"}, "https://127.0.0.1/a"]
    assert paragraph[2:] == [["strong", {}, "注意："], "请看 ", address, "，和 main.py"]


def test_only_web_addresses_are_links_and_only_inline_images_are_images():
    text = (
        "<b>x</b> [a](javascript:alert(1)) [b](/src/é.py:3) [c](https://127.0.0.1/c) "
        "![d](http://127.0.0.1/d.png) ![e](data:image/png;base64,AA==) ![f](//127.0.0.1/f.png)"
    )
    (paragraph,) = markdown(text)
    assert text_of(paragraph).startswith("<b>x</b> [a](javascript:alert(1)) b c")
    assert [node[:2] for node in nodes(paragraph[2:])] == [
        ["span", {"kind": "path", "title": "/src/é.py:3"}],
        ["a", {"href": "https://127.0.0.1/c"}],
        ["a", {"href": "http://127.0.0.1/d.png"}],
        ["img", {"src": "data:image/png;base64,AA==", "alt": "e"}],
        ["span", {"kind": "path", "title": "//127.0.0.1/f.png"}],
    ]


@given(
    st.sampled_from(["", "python", "console", "json", "diff", "nope"]),
    st.text("a $#\"'`*{\t\n错", min_size=1),
)
def test_code_keeps_every_character(language, code):
    fence = "~" * 4
    (block,) = markdown(f"{fence}{language}\n{code}\n{fence}")
    assert text_of(block) == code


@pytest.mark.parametrize(
    "text",
    ["*a " * 3000 + "b" + " a*" * 3000, ">" * 5000 + "b", "- " * 5000 + "b"],
    ids=["emphasis", "quote", "list"],
)
@pytest.mark.slow
def test_deep_nesting_can_be_sent(text):
    assert "texts" in json.loads(answer(json.dumps({"texts": [text], "calls": []}).encode()))


@pytest.mark.parametrize(
    ("name", "arguments", "line"),
    [
        ("Bash", {"command": "ls\n  -l", "description": "List"}, "run ls -l"),
        ("shell", {"command": ["zsh", "-lc", "git status"]}, "run git status"),
        ("shell", {"command": ["rg", "a b"]}, "run rg 'a b'"),
        ("exec_command", {"cmd": "pwd"}, "run pwd"),
        ("execute", {"call_id": "c1", "command": ["sh", "-c", "pwd"]}, "run pwd"),
        ("Read", {"file_path": "a.py", "limit": 5}, "read a.py"),
        ("edit", {"path": "a.py", "oldText": "a\nb", "newText": "a\n--c\nd"}, "edit a.py +2 -1"),
        (
            "MultiEdit",
            {"file_path": "a", "edits": [{"old_string": "a", "new_string": ""}] * 2},
            "edit a +0 -2",
        ),
        ("write", {"filePath": "a.py", "content": "1\n2\n"}, "write a.py +2 -0"),
        ("apply_patch", PATCH, "edit a.py +1 -1"),
        ("apply_patch", {"input": PATCH}, "edit a.py +1 -1"),
        ("shell", {"command": ["apply_patch", PATCH]}, "edit a.py +1 -1"),
        ("Grep", {"pattern": "TODO", "path": "src"}, "search TODO"),
        ("WebFetch", {"url": "http://127.0.0.1/"}, "fetch http://127.0.0.1/"),
        ("Task", {"description": "Explore", "prompt": "Look around"}, "delegate Explore"),
        ("update_plan", {"plan": [{"step": "Test", "status": "in_progress"}]}, "plan 0/1 Test"),
        ("weather", {"days": 2, "city": "杭州"}, "other 杭州"),
        ("bash", '{"command":', 'other {"command":'),
        ("bash", [1], "other [1]"),
    ],
)
def test_a_call_in_one_line(name, arguments, line):
    call = describe(name, arguments if isinstance(arguments, str) else json.dumps(arguments))
    counts = f" +{call['added']} -{call['removed']}" * (call["added"] + call["removed"] > 0)
    assert f"{call['action']} {call['subject']}{counts}" == line


_FIELDS = st.sampled_from(
    ["command", "path", "edits", "oldText", "newText", "plan", "step", "status", "content"]
)
_VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_FIELDS, inner, max_size=4),
    max_leaves=8,
)


@given(
    st.sampled_from(["bash", "write", "read", "task"]),
    st.dictionaries(_FIELDS, _VALUES, max_size=4),
)
def test_any_arguments_give_one_line(name, arguments):
    assert "\n" not in describe(name, json.dumps(arguments))["subject"]


def test_the_command_answers_line_by_line_and_outlives_a_bad_one(cli, home):
    asked = {"texts": ["错 \ud83d"], "calls": []}
    bad, good = map(
        json.loads, cli("render", input=f"[\n{json.dumps(asked)}\n").stdout.splitlines()
    )
    assert "not a request" in bad["error"]
    assert good == {"texts": [[["p", {}, "错 \ud83d"]]], "calls": []}
    assert not home.exists()
