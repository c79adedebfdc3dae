"""Keep lessons: short rules that the hook gives to every conversation of a project.

afterword lesson add "Use pnpm, never npm"     for this repository; with --global, for all
afterword lesson add TEXT --command PATTERN    with a check that stops the agent (see below)
afterword lesson add --from-rating             word a rule from your latest thumbs-down here
afterword lesson try --command PATTERN         the past calls that a check would have stopped
afterword lesson suggest                       review what could become a lesson
afterword lesson accept [ID ["YOUR WORDS"]]    a suggestion; without ID, all teammates' changes
afterword lesson dismiss ID                    hide a suggestion for good
afterword lesson list                          with what each check has matched
afterword lesson show ID                       its history, and linked or similar thumbs-downs
afterword lesson link ID [ANSWER]              count a thumbs-down (default: the latest) for it
afterword lesson edit ID ["NEW TEXT"]
afterword lesson retire ID
afterword lesson write [FILE]                  merge into a block of AGENTS.md or CLAUDE.md
"""

import argparse
import os
import shlex
from collections.abc import Callable

from msgspec.structs import asdict

from afterword import Client, errors
from afterword.paths import folder_filter
from afterword_cli.lessons import listing, reviewing, trying
from afterword_cli.terminal import output, selection
from afterword_cli.terminal.exits import NOT_FOUND, USAGE, Failure
from afterword_common.escaping import one_line
from afterword_schemas import lessons as wire
from afterword_schemas import methods
from afterword_schemas.checks import Check, has_check
from afterword_schemas.feedback import Entry

Action = Callable[[Client, argparse.Namespace], None]

_NOTE_CHARS = 200
_PLACE_FLAGS = "--cwd or --global"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=_ACTIONS, default="list")
    parser.add_argument("words", nargs="*", metavar="WORD", help="the id, text or file, as above")
    parser.add_argument(
        "--global",
        dest="everywhere",
        action="store_true",
        help="add, edit: for every project. write: put in the global lessons too",
    )
    parser.add_argument("--cwd", metavar="DIR", help="the project, if it is not the current one")
    parser.add_argument(
        "--all",
        action="store_true",
        help="list, suggest, try: in every project; retired lessons too",
    )
    parser.add_argument(
        "--from-rating",
        nargs="?",
        const="",
        metavar="ANSWER",
        help="add: link the rating of this answer (default: the latest), and offer checks",
    )
    parser.add_argument("--session", help="add, link: the rating's session id, or a unique prefix")
    parser.add_argument("--suggestion", type=int, metavar="N", help="add: take this suggestion")
    parser.add_argument("--restore", action="store_true", help="edit: restore a retired lesson")
    parser.add_argument("--no-check", action="store_true", help="edit, accept: remove the check")
    parser.add_argument("--undo", action="store_true", help="accept, dismiss: undo that")
    trying.add_check_flags(parser)
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    if args.words and args.action in ("list", "suggest"):
        raise Failure(f"`afterword lesson {args.action}` takes no text.", USAGE)
    if args.cwd is not None and args.everywhere and args.action != "write":
        raise Failure("A lesson is either --global or for one --cwd, not both.", USAGE)
    _refuse_misplaced_flags(args)
    trying.refuse_split_patterns(args)
    if args.check_path and not args.everywhere and (project := selection.project(args.cwd)):
        here = project if args.cwd else folder_filter(".") or project
        args.check_path = [trying.path_from_root(each, here, project) for each in args.check_path]
    with Client(args.home) as client:
        _ACTIONS[args.action](client, args)


def _refuse_misplaced_flags(args: argparse.Namespace) -> None:
    """Keep `lesson add Never run git push --all` from saving a rule that forbids every push."""
    action = "accept" if args.action == "add" and args.suggestion is not None else args.action
    allowed_in = {
        "--all": (args.all, ("list", "suggest", "try", "accept", "dismiss")),
        "--undo": (args.undo, ("accept", "dismiss")),
        "--restore": (args.restore, ("edit",)),
        "--no-check": (args.no_check, ("edit", "accept")),
        "--limit": (args.limit is not None, ("try",)),
        "--suggestion": (args.suggestion is not None and args.action != "add", ()),
        "--from-rating": (args.from_rating is not None, ("add",)),
        "--session": (args.session is not None, ("add", "link")),
        "A check": (trying.check_from(args) != Check(), ("add", "edit", "try", "accept")),
    }
    for flag, (is_given, actions) in allowed_in.items():
        if is_given and action not in actions:
            hint = "If it belongs to the lesson, put the whole text in quotes."
            raise Failure(f"{flag} means nothing to this `lesson {args.action}`. {hint}", USAGE)


def _add(client: Client, args: argparse.Namespace) -> None:
    if args.suggestion is not None:
        _in_project(reviewing.run_add_numbered)(client, args)
        return
    text, check, entry = " ".join(args.words), trying.check_from(args), None
    if args.from_rating is not None or args.session is not None:
        entry = _rating(client, args, args.from_rating)
        text = text or _ask_for_rule(entry)
        if not has_check(check) and not args.json:
            offered = asdict(trying.offer_check(client, entry))
            check = Check(**{name: getattr(check, name) or offered[name] for name in offered})
    elif not text:
        raise Failure("Give the lesson's text, or start from a rating with --from-rating.", USAGE)
    params = wire.AddLessonParams(text, **asdict(check))
    if entry is not None:
        params.ratings, params.cwd = [_link_to(entry)], entry.cwd
    if args.everywhere:
        params.scope, params.cwd = "global", None
    elif args.cwd is not None or params.cwd is None:
        params.scope, params.cwd = "project", selection.required_project(args.cwd, _PLACE_FLAGS)
    _report(client, args, "Saved", client.request(methods.LESSON_ADD, params))


def _ask_for_rule(entry: Entry) -> str:
    """Ask the user to word a rule. A note such as "who told you to commit?" is not one."""
    note = f'The note says: "{one_line(entry.note, _NOTE_CHARS)}"' if entry.note else ""
    if text := reviewing.ask_for_rule(note or "The rating has no note."):
        return text
    command = 'afterword lesson add "YOUR RULE" --from-rating'
    advice = f"Word it as a rule for the agent: {command}"
    raise Failure(f"{note}. {advice}" if note else advice, USAGE)


def _list(client: Client, args: argparse.Namespace) -> None:
    client.wait_until_indexed()
    params = wire.ListLessonsParams(None if args.all else selection.project(args.cwd), args.all)
    found = client.request(methods.LESSON_LIST, params)
    if args.json:
        output.print_json(found)
    else:
        listing.print_list(found.lessons)


def _show(client: Client, args: argparse.Namespace) -> None:
    start = _lesson_id(args).lower()
    client.wait_until_indexed()
    every = client.request(methods.LESSON_LIST, wire.ListLessonsParams(include_retired=True))
    found = [lesson for lesson in every.lessons if lesson.id.startswith(start)]
    if not found:
        raise errors.LessonNotFound(f"No lesson's id starts with {start!r}.")
    for lesson in found:
        if args.json:
            output.print_json({"lesson": lesson})
        else:
            listing.print_whole(lesson)


def _edit(client: Client, args: argparse.Namespace) -> None:
    lesson_id, text = _lesson_id(args), " ".join(args.words[1:]) or None
    check = trying.changes_from(args)
    params = wire.EditLessonParams(lesson_id, text, restore=args.restore, **check)
    if args.everywhere:
        params.scope = "global"
    elif args.cwd is not None:
        params.cwd = selection.required_project(args.cwd, _PLACE_FLAGS)
    elif text is None and not args.restore and not check:
        raise Failure("Say what changes: a new text, a check, --global, --cwd or --restore.", USAGE)
    _report(client, args, "Changed", client.request(methods.LESSON_EDIT, params))


def _link(client: Client, args: argparse.Namespace) -> None:
    lesson_id = _lesson_id(args)
    links = [_link_to(_rating(client, args, answer)) for answer in args.words[1:] or [None]]
    linked = client.request(methods.LESSON_EDIT, wire.EditLessonParams(lesson_id, ratings=links))
    if args.json:
        output.print_json(linked)
    else:
        listing.print_whole(linked.lesson)


def _retire(client: Client, args: argparse.Namespace) -> None:
    for lesson_id in (_lesson_id(args), *args.words[1:]):
        retired = client.request(methods.LESSON_RETIRE, wire.LessonParams(lesson_id))
        _report(client, args, "Retired", retired)


def _write(client: Client, args: argparse.Namespace) -> None:
    from afterword_cli.lessons import instruction_files  # Slow to import, and `list` needs none.

    instruction_files.run_write(client, args, selection.required_project(args.cwd))


def _accept(client: Client, args: argparse.Namespace) -> None:
    """Accept named suggestions, or all teammates' changes, but never those of unseen projects."""
    if args.words:
        _in_project(reviewing.run_accept)(client, args)
    else:
        reviewing.run_accept(client, args, selection.required_project(args.cwd))


def _in_project(run: Callable[[Client, argparse.Namespace, str | None], None]) -> Action:
    """Bind an action to the project that the flags name, or with --all to every project."""
    return lambda client, args: run(client, args, None if args.all else selection.project(args.cwd))


def _rating(client: Client, args: argparse.Namespace, answer: str | None) -> Entry:
    """Find the rating of an answer by the start of its id, or else the latest thumbs-down."""
    client.wait_until_indexed()
    session = None if args.session is None else selection.session_id(client, args.session)
    cwd = None if session or answer else selection.project(args.cwd)
    ratings = client.search(kind="rating", session_id=session, cwd=cwd)
    if not answer:
        found = next((entry for entry in ratings if entry.rating == "negative"), None)
        if found is None:
            raise Failure("There is no thumbs-down here.", NOT_FOUND)
        return found
    named = [entry for entry in ratings if (entry.message_id or "").startswith(answer)]
    named = [entry for entry in named if entry.message_id == answer] or named
    if not named:
        message = f"No rated answer's id starts with {answer!r}. See `afterword search`."
        raise Failure(message, NOT_FOUND)
    if len(named) > 1:
        raise Failure(f"{answer!r} is ambiguous. Give more of it, or --session.", USAGE)
    return named[0]


def _link_to(entry: Entry) -> wire.RatingLink:
    return wire.RatingLink(entry.session_id, entry.message_id or "")


def _report(client: Client, args: argparse.Namespace, verb: str, result: wire.OneLesson) -> None:
    lesson = result.lesson
    if args.json:
        output.print_json(result)
    else:
        output.say(listing.headline(verb, lesson))
        listing.print_related(result.related or ())
        if lesson.retired_at is None:
            if lesson.path and not has_check(lesson):
                output.say(f"It {trying.describe(lesson)}.")
            trying.print_summary(client, lesson)
    project = selection.project(args.cwd)
    if project and args.cwd is not None and verb != "Retired" and not lesson.path:
        _warn_of_subfolder(folder_filter(args.cwd) or project, project, lesson)
    folders = dict.fromkeys(folder for folder in (project, lesson.cwd) if folder)
    from afterword_cli.lessons import instruction_files

    instruction_files.warn_if_outdated(list(folders), lesson)


def _warn_of_subfolder(folder: str, project: str, lesson: wire.Lesson) -> None:
    if (inside := os.path.relpath(folder, project).replace(os.sep, "/")) != ".":
        output.warn(
            f"It covers the whole repository, not only {inside}. To limit it: "
            f"afterword lesson edit {lesson.id} --path {shlex.quote(f'/{inside}/')}"
        )


def _lesson_id(args: argparse.Namespace) -> str:
    if not args.words or not args.words[0]:
        raise Failure("Name the lesson by its id. `afterword lesson list` shows them.", USAGE)
    return str(args.words[0])


_ACTIONS: dict[str, Action] = {
    "add": _add,
    "list": _list,
    "show": _show,
    "edit": _edit,
    "link": _link,
    "retire": _retire,
    "write": _write,
    "try": _in_project(trying.run_try),
    "suggest": _in_project(reviewing.run_suggest),
    "accept": _accept,
    "dismiss": _in_project(reviewing.run_dismiss),
}
