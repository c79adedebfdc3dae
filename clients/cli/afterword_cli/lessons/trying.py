"""Checks on the command line: their flags, `lesson try`, and what is printed about them."""

import argparse
import contextlib
import os
import re
import shlex
from typing import Any

from afterword import Client, errors
from afterword_cli.terminal import output, questions
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_common.escaping import one_line
from afterword_schemas import methods
from afterword_schemas.checks import (
    NO_PATTERNS,
    ActionsParams,
    Check,
    CheckHit,
    Replay,
    TryParams,
    check_fields,
    has_check,
)
from afterword_schemas.feedback import Entry
from afterword_schemas.lessons import Lesson

_PATTERN_FLAGS = {
    "command": ("PATTERN", "match a shell command that runs this, such as 'git push --force*'"),
    "adds": ("REGEX", "match an edit that adds text like this"),
    "removes": ("REGEX", "match an edit that removes text like this"),
    "finish_with": ("PATTERN", "require this command to succeed after a turn's last edit"),
    "path": ("GLOB", "limit the lesson to these files (.gitignore syntax; ! excludes)"),
}
_MODES = {"watch": "only counts", "remind": "stops once", "block": "always stops"}
_SUMMARY_HITS = 3
_OFFERED = 20
_HIT_CHARS = 120
# A check that matched this often, in this share of the sessions, probably matches too much.
_OFTEN_CALLS, _OFTEN_SHARE = 20, 0.3


def add_check_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of a check, and `--limit` for `lesson try`."""
    group = parser.add_argument_group(
        "checks", "For add, edit and try. Repeat a flag to match any value; '' removes its values."
    )
    for name, (metavar, text) in _PATTERN_FLAGS.items():
        group.add_argument(
            _flag(name), dest=f"check_{name}", action="append", metavar=metavar, help=text
        )
    group.add_argument(
        "--edits",
        dest="check_edits",
        action=argparse.BooleanOptionalAction,
        help="match any edit, creation or deletion of a file",
    )
    group.add_argument(
        "--mode",
        dest="check_mode",
        choices=_MODES,
        help="watch: only count. remind (default): stop, but allow a retry. block: always stop",
    )
    group.add_argument("--limit", type=int, metavar="N", help="try: list N calls (default: 20)")


def refuse_split_patterns(args: argparse.Namespace) -> None:
    """Keep the end of `--command npm install`, or an expanded `*.go`, out of the lesson's text."""
    text = args.words if args.action == "add" else args.words[1:]
    # The id, or a whole text in quotes, may follow a pattern.
    allowed = [each for each in text if len(text) == 1 and (" " in each or not each.isascii())]
    if args.action != "add" and args.words and re.fullmatch("[st]?[0-9a-f]+", args.words[0]):
        allowed.append(args.words[0])
    for flag, value, word in zip(args.argv, args.argv[1:], args.argv[2:], strict=False):
        if flag in map(_flag, _PATTERN_FLAGS) and word in args.words and word not in allowed:
            raise Failure(
                f"{word!r} follows `{flag} {value}`, but is not part of it. Put the pattern in "
                f"quotes, and repeat {flag} for each further one. The lesson's text goes first.",
                USAGE,
            )


def path_from_root(line: str, here: str, root: str) -> str:
    """Rewrite a `--path` that is absolute, or starts in the subfolder `here`, from the root."""
    glob = line.removeprefix("!")
    first = glob.lstrip("/").partition("/")[0]
    if first != "." and os.path.exists(os.path.join(root, first)):
        return line
    # A name with no slash before its end matches in every folder.
    starts_here = here != root and (first == "." or "/" in glob.rstrip("/"))
    if not (os.path.isabs(glob) or (starts_here and os.path.exists(os.path.join(here, first)))):
        return line
    path = os.path.normpath(os.path.join(here, glob))
    if not path.startswith(os.path.join(root, "")):
        return line
    return line.removesuffix(glob) + path[len(root) :].replace(os.sep, "/")


def check_from(args: argparse.Namespace) -> Check:
    """Return the check that the flags give. It equals `Check()` if there are none."""
    check = Check(edits=args.check_edits, mode=args.check_mode)
    for name in _PATTERN_FLAGS:
        if (values := getattr(args, f"check_{name}")) is not None:
            setattr(check, name, [value for value in values if value])
    return check


def changes_from(args: argparse.Namespace) -> dict[str, Any]:
    """Return the fields of an existing check that the flags replace, including `--no-check`."""
    return check_fields(NO_PATTERNS if args.no_check else Check(), check_from(args))


def run_try(client: Client, args: argparse.Namespace, cwd: str | None) -> None:
    """Run `lesson try` for the project at `cwd`. `args.words` may hold a lesson's id."""
    check = check_from(args)
    if len(args.words) > 1:
        raise Failure("`lesson try` takes one lesson id. Put each pattern in quotes.", USAGE)
    if not args.words and not has_check(check):
        raise Failure("Give a lesson's id, or a check such as --command 'npm install'.", USAGE)
    if args.limit is not None and not 1 <= args.limit <= 10_000:
        raise Failure("--limit must be from 1 to 10000.", USAGE)
    lesson_id = args.words[0] if args.words else None
    cwd = None if lesson_id and args.cwd is None else cwd  # A lesson knows its project.
    fields = check_fields(check)
    replay = _replay(client, TryParams(**fields, lesson_id=lesson_id, cwd=cwd, limit=args.limit))
    if args.json:
        output.print_json(replay)
    else:
        _print_replay(replay, "--limit N lists more.")


def print_summary(client: Client, lesson: Lesson) -> None:
    """Describe a saved lesson's check and its past matches. Print nothing if it has no check."""
    if has_check(lesson):
        output.say(f"Check: {describe(lesson)}.")
        replay = _replay(client, TryParams(lesson_id=lesson.id, limit=_SUMMARY_HITS))
        _print_replay(replay, f"`afterword lesson try {lesson.id}` lists more.")


def describe(check: Check) -> str:
    """Describe a check in plain words. Return "" if it has neither patterns nor paths."""

    def any_of(values: list[str]) -> str:
        return " or ".join(f"`{one_line(value)}`" for value in values)

    files = f" in {', '.join(map(one_line, check.path))}" if check.path else ""
    if not has_check(check):
        return files and f"applies{files}"
    calls = [f"a command that runs {any_of(check.command)}"] if check.command else []
    if calls and check.path:
        calls[0] += " in any folder"
    if check.edits:
        calls.append(f"any edit{files}")
    elif changes := [
        f"{verb} {any_of(values)}"
        for verb, values in (("adds", check.adds), ("removes", check.removes))
        if values
    ]:
        calls.append(f"an edit{files} that {' or '.join(changes)}")
    if check.finish_with:
        calls.append(f"finishing without {any_of(check.finish_with)} after an edit{files}")
    return f"{', or '.join(calls)} ({_MODES[check.mode or 'remind']})"


def results_text(lesson: Lesson) -> str:
    """Say in one line what the lesson's check has matched."""
    if (results := lesson.results) is None:
        return "not checked"
    before, since = results.before, results.since
    text = f"{before.calls:,} before ({before.sessions:,} of {_sessions(before.of_sessions)}), "
    if not since.of_sessions:
        return text + "no session since"
    text += f"{since.calls:,} since ({since.sessions:,} of {since.of_sessions:,})"
    counts = {"stopped": results.stopped, "retried": results.retried}
    return text + "".join(f", {count:,} {name}" for name, count in counts.items() if count)


def offer_check(client: Client, rating: Entry) -> Check:
    """List the rated turn's commands and edits, and return the check that the user picks.

    Without a terminal, list them on stderr with their flags and return an empty check.
    """
    actions = []
    with contextlib.suppress(errors.SessionNotFound, errors.TargetNotFound):
        params = ActionsParams(rating.branch or rating.session_id, rating.message_id)
        actions = client.request(methods.SESSION_ACTIONS, params).actions
    choices = [each.check for each in actions if each.kind == "edit"]
    choices += [Check(command=[one]) for each in actions for one in each.check.command or ()]
    by_flags = {_flags_of(check): check for check in choices}
    offered = list(by_flags.items())[-_OFFERED:]
    if not offered:
        return Check()
    asking = questions.is_interactive()
    tell = output.say if asking else output.warn
    tell("These checks would match what the agent did in that turn:")
    for number, (flags, _) in enumerate(offered, 1):
        tell(f"  {number}. {one_line(flags)}")
    if not asking:
        tell("To use one, pass its flags to `afterword lesson edit ID`.")
        return Check()
    while True:
        try:
            reply = input("Number of the check to use (Enter for none): ").strip().rstrip(".")
        except EOFError:
            reply = ""
        if not reply:
            return Check()
        if reply.isdecimal() and 1 <= int(reply) <= len(offered):
            return offered[int(reply) - 1][1]


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


def _flags_of(check: Check) -> str:
    words = ["--edits"] if check.edits else []
    for name in _PATTERN_FLAGS:
        words += [word for value in getattr(check, name) or () for word in (_flag(name), value)]
    return shlex.join(words)


def _sessions(count: int) -> str:
    return output.counted(count, "session")


def _replay(client: Client, params: TryParams) -> Replay:
    replay = client.request(methods.LESSON_TRY, params)
    if replay.indexing:
        client.wait_until_indexed()
        replay = client.request(methods.LESSON_TRY, params)
    return replay


def _print_replay(replay: Replay, how_to_list_more: str) -> None:
    if not replay.of_sessions:
        output.say("There are no past sessions here to try it on. `afterword attach` adds some.")
        return
    if not replay.total:
        output.say(
            f"It has never matched in {_sessions(replay.of_sessions)}. "
            "If the agent has done this before, check the pattern."
        )
        return
    output.say(
        f"It matches {output.counted(replay.total, 'past call')}, "
        f"in {replay.sessions:,} of {_sessions(replay.of_sessions)}:"
    )
    output.say("\n".join(map(_hit_line, replay.hits)))
    if len(replay.hits) < replay.total:
        output.say(how_to_list_more, "dim")
    if replay.total >= _OFTEN_CALLS and replay.sessions >= _OFTEN_SHARE * replay.of_sessions:
        output.say(
            "That is very often. If some of these are fine, narrow it or use --mode watch.",
            "yellow",
        )


def _hit_line(hit: CheckHit) -> str:
    if hit.kind == "finish":
        text = f"no `{hit.text}` after editing {hit.path}"
    elif hit.kind == "edit":
        text = ": ".join(filter(None, (hit.path, hit.text)))
    else:
        text = f"… {hit.match}" if len(hit.text) > _HIT_CHARS else hit.text
    outcome = "" if hit.outcome == "ran" else f"[{hit.outcome}] "
    conversation = one_line(f"{hit.agent} {output.short_id(hit.session_id)}")
    when = output.local_time(hit.time)
    return f"  {when}  {conversation}  {outcome}{one_line(text, _HIT_CHARS)}"
