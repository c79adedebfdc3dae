"""Lessons and suggestions as a person reads them."""

from collections.abc import Sequence

from afterword_cli.terminal import output
from afterword_cli.terminal.console import Column
from afterword_cli.terminal.escaping import one_line
from afterword_schemas.lessons import Lesson


def print_list(lessons: Sequence[Lesson]) -> None:
    if not lessons:
        output.say("No lessons yet. `afterword lesson add TEXT` keeps one.")
        return
    columns = [
        Column("Id", no_wrap=True, min_width=8),
        Column("Lesson"),
        Column("For"),
        Column("Added", no_wrap=True),
        *(Column(name, justify="right", no_wrap=True) for name in ("Before", "Since")),
    ]
    output.print_table(columns, map(_row, lessons))
    output.say(
        "Before and since: thumbs-downs with its complaint, before it was added and since.", "dim"
    )


def print_whole(lesson: Lesson) -> None:
    output.say(f"{lesson.id}  {lesson.text}", "bold")
    before = output.counted(lesson.before, "time")
    output.say(f"Its complaint came {before} before it was added, and {lesson.since:,} since.")
    for each in lesson.history:
        when, where = output.local_time(each.ts), each.cwd or "every project"
        output.say(one_line(f"{when}  {each.action} for {where}: {each.text}"))
    for link in lesson.ratings:
        answer, session = output.short_id(link.message_id), output.short_id(link.session_id)
        output.say(
            one_line(f"Behind it: the rating of answer {answer} in session {session}"), "dim"
        )


def _row(lesson: Lesson) -> list[str]:
    return [
        lesson.id,
        lesson.text if lesson.retired_at is None else f"(retired) {lesson.text}",
        lesson.cwd or "every project",
        output.local_time(lesson.created_at, "%Y-%m-%d"),
        f"{lesson.before:,}",
        f"{lesson.since:,}",
    ]
