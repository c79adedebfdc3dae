"""Tables, wrapping and colour, as a terminal and a pipe get them."""

import os
import re

import pytest
from rich.cells import cell_len

from tests.support.logs import turn

ESCAPE = re.compile(r"\x1b\[[0-9;]*m")
TITLE = "Rename 数据库迁移脚本 in " + "x" * 40 + " today"


def terminal(**variables):
    return os.environ | {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": ""} | variables


@pytest.mark.parametrize("columns", [64, 80, 200])
def test_a_table_fits_the_terminal_and_loses_no_text(rpc, cli, columns):
    rpc.create("s", turn(1, TITLE), cwd="/p")
    printed = cli("sessions", env=terminal(COLUMNS=str(columns))).stdout
    header, *lines = ESCAPE.sub("", printed).splitlines()
    assert max(map(cell_len, [header, *lines])) <= columns
    title = "".join(line[header.index("Title") :] for line in lines)
    assert title.replace(" ", "") == TITLE.replace(" ", "")


def test_wrapped_lines_of_a_message_stay_indented(rpc, cli):
    rpc.create("s", turn(1, "Hello", "word " * 30 + "\n\n    indented\tcode"))
    lines = ESCAPE.sub("", cli("show", "s", env=terminal(COLUMNS="40")).stdout).splitlines()
    assert lines[-6:] == [*["  " + " ".join(["word"] * 7)] * 3, "  word word", "  ", lines[-1]]
    assert lines[-1] == "      indented    code"


def test_styles_reach_only_a_terminal_that_wants_them(rpc, cli):
    rpc.create("s", turn(1, "A needle"))
    assert "\x1b[1;33mneedle\x1b[0m" in cli("find", "needle", env=terminal()).stdout
    assert "\x1b[1mneedle\x1b[0m" in cli("find", "needle", env=terminal(NO_COLOR="1")).stdout
    assert "\x1b" not in cli("find", "needle", env=terminal(TERM="dumb")).stdout
    assert "\x1b" not in cli("find", "needle").stdout


def test_help_leads_with_the_daily_commands(cli):
    first_group = cli("--help").stdout.split("every day:\n")[1].split("\n\n")[0]
    assert {"learn", "lesson", "rate", "find"} <= {
        row.split()[0] for row in first_group.split("\n")
    }
