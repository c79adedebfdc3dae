"""`hook.*`, including ratings and lessons that are typed into a prompt."""

import os
import sqlite3
from functools import partial
from pathlib import PurePath

import trio

from afterword_common.prompts import parse_lesson, parse_rating
from afterword_common.wording import lesson_not_saved, rating_not_saved
from afterword_daemon.api.app import App, check_folder_filter
from afterword_daemon.api.feedback import rate_in_session
from afterword_daemon.api.lessons import change_lesson
from afterword_daemon.api.routes import Caller, Routes, as_protocol_error
from afterword_daemon.feedback import digest_text
from afterword_daemon.index.database import blocking
from afterword_daemon.index.record import Root
from afterword_daemon.lessons import receipts, revisions
from afterword_daemon.sessions.session import Session
from afterword_schemas import methods
from afterword_schemas.errors import AfterwordError, SessionNotFound
from afterword_schemas.feedback import Entry, RateParams, Rating
from afterword_schemas.hooks import (
    HookReply,
    PreviewHookParams,
    PromptParams,
    StartParams,
    StopParams,
    ToolParams,
    ToolResultParams,
)
from afterword_schemas.lessons import AddLessonParams

routes = Routes[App]()

_FAILURES = (AfterwordError, OSError, sqlite3.Error)


@routes.task(methods.HOOK_START)
async def start(app: App, caller: Caller, params: StartParams) -> HookReply:
    check_folder_filter(params.cwd)
    return await app.hook_delivery.deliver(params)


@routes.task(methods.HOOK_PROMPT)
async def prompt(app: App, caller: Caller, params: PromptParams) -> HookReply:
    check_folder_filter(params.cwd)
    # A subagent's prompt was written by a model.
    typed = (params.prompt or "") if params.subagent_id is None else ""
    if params.rate and (rating := parse_rating(typed)):
        return await _answer_rating(app, params, *rating)
    app.enforcer.begin_turn(params)
    lesson = parse_lesson(typed)
    receipt = None if lesson is None else await _save_lesson(app, lesson, typed, params.cwd)
    reply = await app.hook_delivery.deliver(params)
    reply.message = "\n".join(filter(None, (receipt, reply.message))) or None
    return reply


@routes.task(methods.HOOK_TOOL)
async def tool(app: App, caller: Caller, params: ToolParams) -> HookReply:
    check_folder_filter(params.cwd)
    return await app.enforcer.before_call(params)


@routes.task(methods.HOOK_TOOL_RESULT)
async def tool_result(app: App, caller: Caller, params: ToolResultParams) -> HookReply:
    check_folder_filter(params.cwd)
    await app.enforcer.after_call(params)
    return await app.hook_delivery.deliver(params)


@routes.task(methods.HOOK_STOP)
async def stop(app: App, caller: Caller, params: StopParams) -> HookReply:
    check_folder_filter(params.cwd)
    return await app.enforcer.before_stop(params)


@routes.task(methods.HOOK_PREVIEW, interruptible=True)
async def preview(app: App, caller: Caller, params: PreviewHookParams) -> HookReply:
    return await app.hook_delivery.preview(params)


async def _answer_rating(
    app: App, params: PromptParams, rating: Rating, note: str | None
) -> HookReply:
    """Save a rating and block its prompt. A working agent gets a thumbs-down at once."""
    must_tell = bool(params.mid_turn) and rating == "negative"
    try:
        root = await _attach_transcript(app, params.transcript_path)
        wanted = RateParams(params.session_id, rating, note=note)
        rate = partial(_rate, app, wanted, params.cwd, root)
        receipt = await app.workers.run(params.session_id, rate, writes=True)
    except _FAILURES as error:
        reason = str(as_protocol_error("Rating", error))
        if isinstance(error, SessionNotFound):
            # Some agents create the transcript only with their first answer.
            reason = "The agent has stored no answer of this conversation."
        reply = HookReply(block=rating_not_saved(reason, note))
        if must_tell and note and app.config.digest.enabled:
            builder = digest_text.DigestBuilder(params.max_chars)
            builder.add_thumbs_downs([Entry("rating", "", 0, note=note)], 1, app.config.digest)
            reply.context = builder.text
        return reply
    reply = await app.hook_delivery.deliver(params) if must_tell else HookReply()
    reply.block = receipt
    return reply


def _rate(app: App, params: RateParams, cwd: str, root: Root | None, session: Session) -> str:
    """Rate the latest turn, in the session's worker, and return the receipt."""
    if root is not None:
        # The ACP proxy's log may have this id too, and the transcript may have gone further.
        app.shared.sweeper.discover(root, session.id)
    change = rate_in_session(app, session, params, add_to_note=True)
    repeats = 0
    if params.rating == "negative" and params.note:
        repeats = app.store.read(receipts.count_repeats, change, params.note, cwd)
    return receipts.rating_saved(change, repeats)


async def _attach_transcript(app: App, path: str | None) -> Root | None:
    """Return the attached folder that holds a transcript. If none does, attach this one file.

    Do so even if the session is known: that may be from our copy, which ends where the
    conversation was last attached, or from a file that the agent has left.
    """
    if path is None or not await trio.Path(path).is_file():
        return None
    real = PurePath(await trio.to_thread.run_sync(os.path.realpath, path))
    if real.is_relative_to(app.home):
        return None
    for root in app.sync.attachments.roots:
        if real.is_relative_to(root.path):
            return root
    async with app.attaching:
        return await blocking(partial(app.sync.attachments.attach, path, None))


async def _save_lesson(app: App, text: str, typed: str, cwd: str) -> str:
    """Add a lesson from the prompt `typed` for the project at `cwd`, and return the receipt."""
    try:
        saved = await change_lesson(app, revisions.add, AddLessonParams(text=text, cwd=cwd))
    except _FAILURES as error:
        return lesson_not_saved(str(as_protocol_error("Adding a lesson", error)))
    is_whole_prompt = "".join(typed.split()).endswith("".join(text.split()))
    return receipts.lesson_saved(saved, is_whole_prompt=is_whole_prompt)
