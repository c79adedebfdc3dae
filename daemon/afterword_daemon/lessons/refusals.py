"""What the model and the user read when a check stops a call or the end of a turn."""

from afterword_common.escaping import one_line
from afterword_daemon.lessons.check_log import Violation
from afterword_daemon.lessons.revisions import LessonRevision
from afterword_schemas.hooks import HookReply

PREFIX = "[Afterword]"
_QUOTED_CHARS = 120
# Hosts cut a hook's text at 10,000 characters, and a lesson has up to 500.
_MAX_QUOTED_LESSONS = 8


def refusal(stopping: dict[LessonRevision, Violation]) -> HookReply:
    """Write the reason for the model, and one line for the user."""
    ordered = sorted(stopping, key=lambda lesson: lesson.check.mode != "block")
    first, violation = ordered[0], stopping[ordered[0]]
    if violation.kind == "finish":
        opening, done = "Do not finish yet. The user has a rule", "sent the agent back"
        closing = "Run what is missing now. If it cannot succeed, tell the user why."
    else:
        opening = f"This {violation.kind} was stopped, because it breaks the user's rule"
        done = f"stopped {_summary(violation)}"
        closing = (
            "Do it in a way that follows the rule. Do not work around it. If there is no such "
            "way, tell the user."
            if first.check.mode == "block"
            else "Do it in a way that follows the rule. If the user really wants this, or the "
            "rule does not apply here, retry the same call and it will go through."
        )
    lines = [f"- {each.text} ({_evidence(stopping[each])})" for each in ordered]
    ids = [each.id for each in ordered]
    return HookReply(
        block="\n".join([f"{PREFIX} {opening}:", *lines[:_MAX_QUOTED_LESSONS], closing]),
        message=f"Afterword {done} (lesson {', '.join(ids)}): {first.text}",
        lesson_ids=ids,
    )


def _summary(violation: Violation) -> str:
    if violation.kind == "command":
        is_long = len(violation.text) > _QUOTED_CHARS
        return f"`{_quoted(violation.match or '' if is_long else violation.text)}`"
    return f"an edit of {_quoted(violation.path or '')}"


def _evidence(violation: Violation) -> str:
    path, text = _quoted(violation.path or ""), _quoted(violation.match or violation.text)
    if violation.kind == "finish":
        return f"{path} was edited, and `{text}` has not succeeded since"
    return f"matched {path}: `{text}`" if path and text else f"matched `{path or text}`"


def _quoted(text: str) -> str:
    return one_line(text, _QUOTED_CHARS)
