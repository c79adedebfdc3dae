"""Keep lessons: short rules that the hook gives to every conversation of a project.

afterword lesson add "Use pnpm, never npm"     for this project; with --global, for all
afterword lesson add --from-rating             the note of your latest thumbs-down here
afterword lesson suggest                       review what could become a lesson
afterword lesson accept [ID ["YOUR WORDS"]]    a suggestion; without ID, all teammates' changes
afterword lesson dismiss ID                    hide a suggestion for good
afterword lesson list                          with how often each came before and since
afterword lesson show ID                       its history, and the ratings behind it
afterword lesson edit ID "NEW TEXT"
afterword lesson retire ID
afterword lesson write [FILE]                  into a marked block of AGENTS.md or CLAUDE.md
"""

import argparse
from collections.abc import Callable
from pathlib import Path

from afterword import Client, errors
from afterword.paths import folder_filter
from afterword_cli.lessons import instruction_files, listing, reviewing, trying
from afterword_cli.terminal import output, selection
from afterword_cli.terminal.exits import NOT_FOUND, USAGE, Failure
from afterword_common.projects import project_of
from afterword_schemas import lessons as wire
from afterword_schemas import methods
from afterword_schemas.feedback import Entry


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
        "--all", action="store_true", help="list, suggest: in every project; retired lessons too"
    )
    parser.add_argument(
        "--from-rating",
        nargs="?",
        const="",
        metavar="ANSWER",
        help="add: link the rating of this answer (default: the latest), and take its note",
    )
    parser.add_argument("--session", help="with --from-rating: a session id or a unique prefix")
    parser.add_argument("--suggestion", type=int, metavar="N", help="add: take this suggestion")
    parser.add_argument("--restore", action="store_true", help="edit: bring a retired one back")
    parser.add_argument("--undo", action="store_true", help="accept, dismiss: take that back")
    trying.add_check_flags(parser)
    output.add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    if args.words and args.action in ("list", "suggest"):
        raise Failure(f"`afterword lesson {args.action}` takes no text.", USAGE)
    if args.cwd is not None and args.everywhere and args.action != "write":
        raise Failure("A lesson is either --global or for one --cwd, not both.", USAGE)
    _check_flags(args)
    with Client(args.home) as client:
        _ACTIONS[args.action](client, args)


def _check_flags(args: argparse.Namespace) -> None:
    """Else `lesson add Never run git push --all` would keep a rule that forbids every push."""
    adding = args.action == "add"
    listing = args.action in ("list", "suggest") or (adding and args.suggestion is not None)
    deciding = args.action in ("accept", "dismiss")
    out_of_place = {
        "--all": args.all and not listing and not deciding,
        "--undo": args.undo and not deciding,
        "--restore": args.restore and args.action != "edit",
        "--suggestion": args.suggestion is not None and not adding,
        "--from-rating": args.from_rating is not None and not adding,
        "--session": args.session is not None and not adding,
    }
    if flag := next((name for name, is_so in out_of_place.items() if is_so), None):
        hint = "If it belongs to the lesson, put the whole text in quotes."
        raise Failure(f"{flag} means nothing to this `lesson {args.action}`. {hint}", USAGE)


def _add(client: Client, args: argparse.Namespace) -> None:
    params = wire.AddLessonParams(" ".join(args.words) or None)
    if args.suggestion is not None:
        _reviewing(reviewing.run_add_numbered)(client, args)
        return
    if args.from_rating is not None or args.session is not None:
        entry = _rating(client, args)
        params.ratings = [wire.RatingLink(entry.session_id, entry.message_id or "")]
        params.cwd = entry.cwd
    elif params.text is None:
        raise Failure("Give the lesson's text, or take a rating's note with --from-rating.", USAGE)
    if args.everywhere:
        params.scope, params.cwd = "global", None
    elif args.cwd is not None or (params.cwd is None and params.scope is None):
        params.scope, params.cwd = "project", _required_project(args, " or --global")
    _report(args, "Kept", client.request(methods.LESSON_ADD, params).lesson)


def _list(client: Client, args: argparse.Namespace) -> None:
    client.wait_until_indexed()
    params = wire.ListLessonsParams(None if args.all else _project(args), args.all)
    found = client.request(methods.LESSON_LIST, params)
    if args.json:
        output.print_json(found)
    else:
        listing.print_list(found.lessons)


def _show(client: Client, args: argparse.Namespace) -> None:
    start = _lesson_id(args).lower()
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
    params = wire.EditLessonParams(lesson_id, text, restore=args.restore)
    if args.everywhere:
        params.scope = "global"
    elif args.cwd is not None:
        params.cwd = _required_project(args, " or --global")
    elif text is None and not args.restore:
        raise Failure("Say what changes: a new text, --global, --cwd or --restore.", USAGE)
    _report(args, "Changed", client.request(methods.LESSON_EDIT, params).lesson)


def _retire(client: Client, args: argparse.Namespace) -> None:
    for lesson_id in (_lesson_id(args), *args.words[1:]):
        retired = client.request(methods.LESSON_RETIRE, wire.LessonParams(lesson_id))
        _report(args, "Retired", retired.lesson)


def _write(client: Client, args: argparse.Namespace) -> None:
    """The files are usually shared through git, so one's own global lessons stay out."""
    project = _required_project(args, "")
    holding = client.request(methods.LESSON_LIST, wire.ListLessonsParams(project)).lessons
    texts = list(dict.fromkeys(each.text for each in holding if each.cwd or args.everywhere))
    paths = [Path(word).absolute() for word in args.words] or instruction_files.targets(
        Path(project)
    )
    changed = instruction_files.write(paths, texts)
    if args.json:
        files = [{"path": str(path), "changed": path in changed} for path in paths]
        output.print_json({"lessons": texts, "files": files})
        return
    for path in paths:
        if path in changed:
            output.say(f"{path} now has {output.counted(len(texts), 'lesson')}.")
        else:
            output.say(
                f"{path} is up to date." if texts else "This project has no lesson to write."
            )
    if left_out := sum(each.text not in texts for each in holding):
        lessons = output.counted(left_out, "global lesson")
        output.say(f"The hook still gives {lessons}. With --global the file takes those too.")


def _reviewing(
    run: Callable[[Client, argparse.Namespace, str | None], None],
) -> Callable[[Client, argparse.Namespace], None]:
    """Bind an action on suggestions to the project that the flags name."""
    return lambda client, args: run(client, args, None if args.all else _project(args))


def _rating(client: Client, args: argparse.Namespace) -> Entry:
    client.wait_until_indexed()
    session = None if args.session is None else selection.session_id(client, args.session)
    cwd = None if session or args.from_rating else _project(args)
    ratings = client.search(kind="rating", session_id=session, cwd=cwd)
    if not args.from_rating:
        found = next((e for e in ratings if e.note and e.rating == "negative"), None)
        if found is None:
            raise Failure("There is no thumbs-down with a note here.", NOT_FOUND)
        return found
    named = [e for e in ratings if (e.message_id or "").startswith(args.from_rating)]
    named = [e for e in named if e.message_id == args.from_rating] or named
    if not named:
        message = f"No rated answer's id starts with {args.from_rating!r}. See `afterword search`."
        raise Failure(message, NOT_FOUND)
    if len(named) > 1:
        raise Failure(f"{args.from_rating!r} is ambiguous. Give more of it, or --session.", USAGE)
    return named[0]


def _report(args: argparse.Namespace, verb: str, lesson: wire.Lesson) -> None:
    if args.json:
        output.print_json({"lesson": lesson})
    else:
        output.say(f"{verb} lesson {lesson.id} for {lesson.cwd or 'every project'}: {lesson.text}")
    outdated = {revision.text for revision in lesson.history}
    if lesson.retired_at is None:
        outdated.remove(lesson.text)
    if outdated and (project := lesson.cwd or _project(args)):
        for path in {
            p for text in outdated for p in instruction_files.holding(Path(project), text)
        }:
            output.warn(f"{path} still has it as it was. `afterword lesson write` updates that.")


def _lesson_id(args: argparse.Namespace) -> str:
    if not args.words or not args.words[0]:
        raise Failure("Name the lesson by its id. `afterword lesson list` shows them.", USAGE)
    return str(args.words[0])


def _project(args: argparse.Namespace) -> str | None:
    return project_of(folder_filter(args.cwd or ".") or "")


def _required_project(args: argparse.Namespace, other_way: str) -> str:
    project = _project(args)
    if project is None:
        message = (
            f"Your home folder is not a project. Run this inside one, or give --cwd{other_way}."
        )
        raise Failure(message, USAGE)
    return project


_ACTIONS: dict[str, Callable[[Client, argparse.Namespace], None]] = {
    "add": _add,
    "list": _list,
    "show": _show,
    "edit": _edit,
    "retire": _retire,
    "write": _write,
    "suggest": _reviewing(reviewing.run_suggest),
    "accept": _reviewing(reviewing.run_accept),
    "dismiss": _reviewing(reviewing.run_dismiss),
}
