"""Suggestions on the command line: listing them, and accepting or dismissing them."""

import argparse
import contextlib

from afterword import Client, errors
from afterword_cli.lessons import listing, trying
from afterword_cli.terminal import output, questions
from afterword_cli.terminal.exits import NOT_FOUND, USAGE, Failure
from afterword_common.escaping import one_line
from afterword_schemas import methods
from afterword_schemas.checks import NO_PATTERNS, Check, check_fields, has_check
from afterword_schemas.lessons import (
    AcceptParams,
    DismissParams,
    OneLesson,
    Quote,
    Suggestion,
    SuggestParams,
)

_MAX_LISTED = 10_000
_SHOWN_QUOTES, _QUOTE_CHARS = 3, 160
_WORDING_QUESTION = "Word it as a rule for the agent: "
_CHANGES = {
    None: "A teammate added this lesson to the repository.",
    "edit": "A teammate changed lesson {} in the repository.",
    "retire": "A teammate removed lesson {} from the repository. Accepting retires it.",
}


def run_suggest(client: Client, args: argparse.Namespace, cwd: str | None) -> None:
    """Run `lesson suggest` for the project at `cwd`, or for every project."""
    found = _suggestions(client, cwd)
    if args.json:
        output.print_json({"suggestions": found})
    elif not found:
        output.say("No suggestions. `afterword learn` finds rules in your past conversations.")
    else:
        _review(client, found, cwd)


def run_accept(client: Client, args: argparse.Namespace, cwd: str | None) -> None:
    """Run `lesson accept [ID [TEXT]]`. Without an id, accept all of the teammates' changes."""
    if args.undo:
        for word in _required_ids(args):
            undone = client.request(methods.LESSON_ACCEPT, AcceptParams(word, cwd, undo=True))
            _report(args, undone, f"Suggestion {word} is open again.")
    elif args.words:
        _accept_named(client, args, cwd, args.words[0], " ".join(args.words[1:]) or None)
    elif trying.changes_from(args) or args.everywhere:
        raise Failure("Name the suggestion that these flags are for.", USAGE)
    else:
        shared = [each for each in _suggestions(client, cwd) if each.source == "repository"]
        for suggestion in shared:
            params = AcceptParams(suggestion.id, cwd)
            accepted = client.request(methods.LESSON_ACCEPT, params)
            _report(args, accepted, _receipt(suggestion, accepted))
        if not shared and not args.json:
            output.say("No teammate's change is waiting. For another suggestion, give its id.")


def run_add_numbered(client: Client, args: argparse.Namespace, cwd: str | None) -> None:
    """Run `lesson add --suggestion N [TEXT]`."""
    _accept_named(client, args, cwd, str(args.suggestion), " ".join(args.words) or None)


def run_dismiss(client: Client, args: argparse.Namespace, cwd: str | None) -> None:
    """Run `lesson dismiss ID...`."""
    words = _required_ids(args)
    found = _suggestions(client, cwd)
    # The numbers are looked up first, because each dismissal renumbers the list.
    for each in [_named(found, word).id if word.isdecimal() else word for word in words]:
        client.request(methods.LESSON_DISMISS, DismissParams(each, cwd, args.undo))
        if args.json:
            output.print_json({"suggestionId": each, "dismissed": not args.undo})
        else:
            output.say(f"Suggestion {each} is open again." if args.undo else _dismissed(each))


def review(client: Client, cwd: str | None) -> None:
    """Ask about each suggestion on a terminal, and otherwise list them."""
    _review(client, _suggestions(client, cwd), cwd)


def ask_for_rule(introduction: str) -> str | None:
    """Ask the user to word a note as a rule. Return None without a terminal or an answer."""
    if questions.is_interactive():
        output.say(introduction)
        with contextlib.suppress(EOFError):
            return questions.ask(_WORDING_QUESTION)
    return None


def _review(client: Client, found: list[Suggestion], cwd: str | None) -> None:
    asking = questions.is_interactive()
    # Ctrl-D leaves the rest for later.
    with contextlib.suppress(EOFError):
        for number, suggestion in enumerate(found, 1):
            _print(number, suggestion, cwd)
            if asking:
                _decide(client, suggestion, cwd)
            output.out.print()
    if found and not asking:
        scope = " --all" if cwd is None else ""
        output.say(f"To keep one: afterword lesson accept{scope} ID [YOUR OWN WORDS]")
        output.say(f"To hide one: afterword lesson dismiss{scope} ID")
    if not asking and any(each.source == "repository" for each in found):
        output.say("To take all of your teammates' changes: afterword lesson accept")


def _decide(client: Client, suggestion: Suggestion, cwd: str | None) -> None:
    """Ask until the suggestion is accepted, dismissed or skipped. Enter skips it."""
    choices = {"a": "[a]ccept", "e": "[e]dit", "w": "accept [w]ithout the check"}
    if suggestion.change == "retire":
        del choices["e"]
    if suggestion.change == "retire" or not has_check(suggestion):
        del choices["w"]
    choices |= {"d": "[d]ismiss", "s": "[s]kip"}
    while True:
        reply = input(f"   {'  '.join(choices.values())}: ").strip().lower()
        key = "w" if "without" in reply else {"y": "a", "n": "s", "": "s"}.get(reply[:1], reply[:1])
        if key == "s":
            return
        if key == "q":
            raise EOFError
        try:
            if key == "d":
                client.request(methods.LESSON_DISMISS, DismissParams(suggestion.id, cwd))
                output.say(f"   {_dismissed(suggestion.id)}")
                return
            if key in choices and (params := _acceptance(suggestion, key, cwd)):
                accepted = client.request(methods.LESSON_ACCEPT, params)
                output.say(f"   {_receipt(suggestion, accepted)}")
                return
        except errors.SuggestionNotFound:
            output.say("   An earlier decision already covers this one.")
            return
        except (errors.InvalidParams, errors.TooLarge) as error:
            output.warn(f"   {error}")


def _acceptance(suggestion: Suggestion, key: str, cwd: str | None) -> AcceptParams | None:
    """Build the request for a choice. Return None if a wording is needed and none is typed."""
    params = AcceptParams(
        suggestion.id, cwd, **check_fields(NO_PATTERNS if key == "w" else Check())
    )
    if key == "e" or suggestion.needs_wording:
        draft = "" if suggestion.needs_wording else one_line(suggestion.text)
        params.text = questions.ask(f"   {_WORDING_QUESTION}", draft)
        return params if params.text else None
    return params


def _accept_named(
    client: Client, args: argparse.Namespace, cwd: str | None, word: str, text: str | None
) -> None:
    suggestion = _named(_suggestions(client, cwd), word)
    if text is None and suggestion.needs_wording:
        text = ask_for_rule(f"The note says: {one_line(suggestion.text)}")
        if text is None:
            raise Failure(
                f'"{one_line(suggestion.text, _QUOTE_CHARS)}" is a note, and not yet a rule. '
                f'Word it: afterword lesson accept {suggestion.id} "YOUR RULE"',
                USAGE,
            )
    params = AcceptParams(suggestion.id, cwd, text, **trying.changes_from(args))
    params.scope = "global" if args.everywhere else None
    accepted = client.request(methods.LESSON_ACCEPT, params)
    _report(args, accepted, _receipt(suggestion, accepted))


def _print(number: int, suggestion: Suggestion, cwd: str | None) -> None:
    output.say(one_line(f"{number}. {suggestion.text}  [{suggestion.id}]"), "bold")
    lines = _evidence(suggestion)
    if cwd is None:
        lines.append(f"For {suggestion.cwd or 'every project'}.")
    lines += listing.check_lines(suggestion)
    if suggestion.matches is not None:
        since = suggestion.matches_since
        after = f", {since:,} after you first said it" if since else ""
        lines.append(output.counted(suggestion.matches, "past match", "past matches") + after)
    for line in lines:
        output.say(f"   {line}")


def _evidence(suggestion: Suggestion) -> list[str]:
    """Say where a suggestion comes from, with some of the words behind it."""
    if suggestion.source == "repository":
        # Quotes after the first say what is wrong with the entry.
        problems = [one_line(quote.text) for quote in suggestion.quotes[1:]]
        return [_CHANGES[suggestion.change].format(suggestion.lesson_id), *problems]
    lines = [f"Your {q.path} says: {_quoted(q)}" for q in suggestion.quotes if q.path][:1]
    if suggestion.change == "edit":
        lines.append(f"This adds a check to lesson {suggestion.lesson_id}.")
    conversations = output.counted(suggestion.sessions, "conversation")
    times = output.counted(suggestion.count, "time")
    if suggestion.source == "observations":
        lines.append(f"A model recorded this {times}, in {conversations}:")
    elif suggestion.source == "ratings":
        by_model = f" ({suggestion.observations} by a model)" if suggestion.observations else ""
        lines.append(f"This complaint came {times}{by_model}, in {conversations}:")
    elif suggestion.sessions:
        lines.append(f"You said this in {conversations}:")
    said = dict.fromkeys(_quoted(quote) for quote in suggestion.quotes if quote.time is not None)
    return lines + [f"  {text}" for text in said][:_SHOWN_QUOTES]


def _quoted(quote: Quote) -> str:
    return f'"{one_line(quote.text, _QUOTE_CHARS)}"'


def _receipt(suggestion: Suggestion, accepted: OneLesson) -> str:
    lesson = accepted.lesson
    verb = {None: "Saved", "edit": "Changed", "retire": "Retired"}[suggestion.change]
    lines = [listing.headline(verb, lesson)]
    if has_check(lesson) and lesson.retired_at is None:
        lines.append(f"Check: {trying.describe(lesson)}.")
    lines += map(listing.related_line, accepted.related or ())
    return "\n   ".join(lines)


def _dismissed(suggestion_id: str) -> str:
    return f"Dismissed. `afterword lesson dismiss --undo {suggestion_id}` brings it back."


def _report(args: argparse.Namespace, result: OneLesson, text: str) -> None:
    if args.json:
        output.print_json(result)
    else:
        output.say(text)


def _suggestions(client: Client, cwd: str | None) -> list[Suggestion]:
    client.wait_until_indexed()
    return client.request(methods.LESSON_SUGGEST, SuggestParams(cwd, limit=_MAX_LISTED)).suggestions


def _named(found: list[Suggestion], word: str) -> Suggestion:
    """Return the suggestion with this number in the list, or whose id starts with `word`."""
    matches = [
        each
        for number, each in enumerate(found, 1)
        if (str(number) == word if word.isdecimal() else word and each.id.startswith(word.lower()))
    ]
    if not matches:
        raise Failure(f"There is no suggestion {word}. See `afterword lesson suggest`.", NOT_FOUND)
    if len(matches) > 1:
        raise Failure(f"{len(matches)} suggestions' ids start with {word!r}. Give more.", USAGE)
    return matches[0]


def _required_ids(args: argparse.Namespace) -> list[str]:
    if not args.words or not all(args.words):
        raise Failure("Name the suggestion by its id. `afterword lesson suggest` shows it.", USAGE)
    return list(args.words)
