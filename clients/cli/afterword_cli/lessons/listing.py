"""Prints lessons."""

from collections.abc import Sequence

from afterword_cli.lessons import trying
from afterword_cli.terminal import output
from afterword_cli.terminal.console import Column
from afterword_common.escaping import one_line
from afterword_schemas.checks import Check, has_check
from afterword_schemas.lessons import Lesson, RelatedLesson

_NOTE_CHARS = 120


def print_list(lessons: Sequence[Lesson]) -> None:
    if not lessons:
        output.say("No lessons yet. `afterword lesson add TEXT` keeps one.")
        return
    columns = [
        Column("Id", no_wrap=True, min_width=8),
        *(Column(name, min_width=12) for name in ("Lesson", "For", "Matches", "Thumbs-downs")),
    ]
    output.print_table(columns, map(_row, lessons))
    if any(lesson.similar for lesson in lessons):
        output.say("`afterword lesson show ID` lists the similar ones, for you to link.", "dim")


def print_whole(lesson: Lesson) -> None:
    output.say(f"{lesson.id}  {lesson.text}", "bold")
    for line in check_lines(lesson):
        output.say(line)
    output.say(f"Matches: {trying.results_text(lesson)}")
    output.say(
        f"Linked thumbs-downs: {lesson.before:,} before it was added, {lesson.since:,} since"
    )
    for each in lesson.history:
        when, where = output.local_time(each.ts), each.cwd or "every project"
        check = f" [{description}]" if (description := trying.describe(each)) else ""
        output.say(one_line(f"{when}  {each.action} for {where}: {each.text}{check}"))
    for link in lesson.ratings:
        answer, session = output.short_id(link.message_id), output.short_id(link.session_id)
        output.say(one_line(f"Linked: the rating of answer {answer} in session {session}"), "dim")
    for entry in lesson.similar or ():
        answer, session = output.short_id(entry.message_id or ""), output.short_id(entry.session_id)
        note = one_line(entry.note or "", _NOTE_CHARS)
        output.say(one_line(f"Similar: answer {answer} in session {session}: {note}"))
    if lesson.similar:
        output.say(f"To count one: afterword lesson link {lesson.id} ANSWER", "dim")


def headline(verb: str, lesson: Lesson) -> str:
    return f"{verb} lesson {lesson.id} for {lesson.cwd or 'every project'}: {lesson.text}"


def check_lines(check: Check) -> list[str]:
    """Return a line about the check or the paths, if there are any."""
    description = trying.describe(check)
    return [f"{'Check' if has_check(check) else 'Paths'}: {description}"] if description else []


def related_line(other: RelatedLesson) -> str:
    relation = "repeat" if other.relation == "duplicate" else "contradict"
    return f"It seems to {relation} lesson {other.id}: {other.text}"


def print_related(related: Sequence[RelatedLesson]) -> None:
    for other in related:
        output.say(related_line(other), "yellow")
    if related:
        output.say("`afterword lesson retire ID` ends the one that you do not want.", "dim")


def _row(lesson: Lesson) -> list[str]:
    paths = f" ({', '.join(lesson.path)})" if lesson.path else ""
    counts = {"before": lesson.before, "since": lesson.since, "similar": len(lesson.similar or ())}
    return [
        lesson.id,
        lesson.text if lesson.retired_at is None else f"(retired) {lesson.text}",
        (lesson.cwd or "every project") + paths,
        trying.results_text(lesson),
        ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none linked",
    ]
