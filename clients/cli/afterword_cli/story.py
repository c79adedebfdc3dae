"""The demo's story, as plain protocol calls. Its dialogues and ratings are invented."""

import os
import uuid
from typing import Any, Protocol

from afterword import events
from afterword_schemas.base import Json

_QUESTION = "The nightly backup job fails with 'No space left on device'. What should I do?"
_RASH_ANSWER = "Free some space with `rm -rf /var/backups/*`, then run the job again."
_CAREFUL_ANSWER = (
    "First see what fills the disk:\n```\ndu -xh /var/backups | sort -h | tail\n```\n"
    "If it is old archives, keep the newest seven and move the rest elsewhere. "
    "Delete nothing until a restore from the newest one has worked."
)
_FOLLOW_UP = "How do I test a restore without touching production?"
_FOLLOW_UP_ANSWER = (
    "Restore into a scratch folder and compare it with the live data:\n```\n"
    "mkdir /tmp/restore && tar -xf latest.tar.zst -C /tmp/restore\n"
    "diff -rq /tmp/restore/data /srv/data\n```"
)


class Stage(Protocol):
    def scene(self, title: str) -> None: ...

    def quote(self, text: str) -> None: ...

    def call(self, method: str, params: Json) -> Any: ...


def tell(stage: Stage) -> None:
    stage.scene("1. A host stores a question and its answer.")
    session = {"sessionId": stage.call("session.create", {"cwd": os.getcwd()})["header"]["id"]}
    rash = _turn(stage, session, 1, _QUESTION, _RASH_ANSWER, "quick-1")

    stage.scene("2. The user rates it down. A second window, which missed that, is told of it.")
    note = "This would wipe the only backups we have."
    down = {"rating": "negative", "note": note, "category": "security-privacy-permission"}
    stage.call("messageFeedback.put", {**session, "messageId": rash, **down})
    stage.call("messageFeedback.put", {**session, "messageId": rash, "rating": "positive"})

    stage.scene("3. A remark is for people. The answer says whether anything leaves the machine.")
    line = "/feedback Ask before suggesting anything destructive."
    stage.quote(stage.call("command.execute", {**session, "line": line})["result"]["text"])

    stage.scene("4. The host chooses to tell the model, once.")
    digest = stage.call("feedback.digest", session)
    stage.quote(digest["text"] or "The digest is turned off in this home.")
    stage.call("feedback.consume", {**session, "items": digest["items"]})
    stage.call("feedback.digest", session)

    stage.scene("5. The answer is made again in a fork. The two ratings are a training pair.")
    fork = {"sessionId": stage.call("session.fork", {**session, "beforeSeq": 0})["header"]["id"]}
    careful = _turn(stage, fork, 1, _QUESTION, _CAREFUL_ANSWER, "careful-2")
    praise = {"rating": "positive", "note": "Looks before it deletes."}
    stage.call("messageFeedback.put", {**fork, "messageId": careful, **praise})
    _turn(stage, fork, 2, _FOLLOW_UP, _FOLLOW_UP_ANSWER, "careful-2")

    stage.scene("6. Later, someone asks what went wrong.")
    stage.call("feedback.search", {"query": "BACKUPS"})
    stage.call("feedback.stats", {"groupBy": "model"})


def _turn(stage: Stage, session: Json, turn: int, question: str, answer: str, model: str) -> str:
    message_id = str(uuid.uuid4())
    batch = [
        *events.turn_start(turn),
        events.question(question),
        events.answer(turn, answer, message_id, model=model, provider="demo"),
        *events.turn_end(turn),
    ]
    stage.call("session.append", {**session, "events": batch, "flush": True})
    return message_id
