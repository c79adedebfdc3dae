"""A typical use of each method and each command, for `every_call`.

A case is a function. It makes whatever its call uses up, untimed, and returns the params or words.
"""

import itertools
import json
import sys

from tests.bench.conversation import Conversation, write_log
from tests.support import agents, logs


class Cases:
    """Reads and ratings go to the longest attached session, and writes to a new one."""

    def __init__(self, server, folder):
        self._server, self._folder, self._numbers = server, folder, itertools.count()
        listed = server.call("session.list", limit=10_000, subagents=False)["sessions"]
        longest = max(listed, key=lambda summary: summary.get("nextSeq", 0))["header"]
        self._id, self._cwd = longest["id"], longest["cwd"]
        page = server.call("session.messages", sessionId=self._id, order="desc", limit=500)
        messages = (entry["message"] for entry in page["messages"])
        self._answer = next(each["id"] for each in messages if each["role"] == "assistant")
        self._own = self._new_session()
        self._lesson = self._new_lesson()
        server.call("lesson.add", text="Use pnpm, never npm", cwd=self._cwd, command=["npm"])
        server.call("feedback.rate", sessionId=self._own, rating="negative", note="Too long")
        self._rate()
        self._backup = self._new_path()
        server.call("daemon.backup", path=self._backup)

    def methods(self):
        """Return the cases by method. A method that is not named takes no params."""
        session, own, project = (
            {"sessionId": self._id},
            {"sessionId": self._own},
            {"cwd": self._cwd},
        )
        answer, hook = session | {"messageId": self._answer}, session | project
        tool = hook | {"agent": "claude-code", "tool": "Bash", "input": {"command": "git status"}}
        chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]
        return {
            "daemon.attach": lambda: {"path": self._new_agent_folder()},
            "daemon.detach": lambda: {"path": self._attached_folder()},
            "daemon.backup": lambda: {"path": self._new_path()},
            "daemon.merge": lambda: {"path": self._backup},
            "daemon.prune": lambda: {"until": 2**45, "dryRun": True},
            "session.append": lambda: own | {"events": [logs.mark(0)]},
            "session.record": lambda: {"sessionId": self._new_name(), "messages": chat},
            "session.flush": lambda: own,
            "session.readFrom": lambda: session | {"fromSeq": 0},
            "session.get": lambda: session,
            "session.search": lambda: {"query": "the"},
            "session.messages": lambda: session | {"order": "desc", "limit": 50},
            "session.fork": lambda: {"sessionId": self._own, "beforeSeq": 6},
            "session.import": lambda: {"path": self._new_log()},
            "session.delete": lambda: {"sessionId": self._new_session()},
            "session.subscribe": lambda: own | {"fromSeq": 0},
            "session.actions": lambda: session,
            "subscription.cancel": lambda: {"subscriptionId": "gone"},
            "messageFeedback.list": lambda: session,
            "messageFeedback.put": lambda: answer | {"rating": "positive"} | self._rate(),
            "messageFeedback.delete": lambda: answer | self._rate(),
            "command.execute": lambda: own | {"line": "/feedback A remark"},
            "feedback.record": lambda: own | {"text": "A remark"},
            "feedback.rate": lambda: session | {"rating": "negative", "note": self._new_name()},
            "feedback.undo": lambda: self._rate() and answer,
            "feedback.stats": lambda: {"groupBy": "model"},
            "feedback.digest": lambda: session,
            "feedback.consume": lambda: self._rate() and session | {"items": self._due_items()},
            "feedback.observe": lambda: session | {"note": "The user wants short answers"},
            "feedback.recent": lambda: session,
            "lesson.add": lambda: project | {"text": f"Follow {self._new_name()}"},
            "lesson.list": lambda: project,
            "lesson.edit": lambda: {"lessonId": self._lesson, "text": f"Mind {self._new_name()}"},
            "lesson.retire": lambda: {"lessonId": self._new_lesson()},
            "lesson.block": lambda: project | {"paths": [self._new_path()]},
            "lesson.suggest": lambda: project,
            "lesson.accept": lambda: (
                project | {"suggestionId": self._new_suggestion(), "text": self._new_name()}
            ),
            "lesson.dismiss": lambda: project | {"suggestionId": self._new_suggestion()},
            "lesson.try": lambda: project | {"command": ["git commit"]},
            "learn.prepare": lambda: project,
            "learn.submit": lambda: project | {"reply": '{"lessons": []}', "itemIds": []},
            "hook.start": lambda: hook,
            "hook.prompt": lambda: hook | {"prompt": "Go on."},
            "hook.tool": lambda: tool,
            "hook.toolResult": lambda: tool,
            "hook.stop": lambda: hook,
            "hook.preview": lambda: session,
            "sharing.preview": lambda: own,
        }

    def commands(self):
        """Return the cases by title. Each gives the command's words, which end at end of input."""
        project, session = ["--cwd", self._cwd], ["--session", self._id]
        fixed = [
            *map(str.split, ["--help", "sessions", "find the", "search", "stats", "status"]),
            *map(str.split, ["doctor", "setup claude", "service systemd", "completion bash"]),
            *map(str.split, ["export --format jsonl", "export --format kto", "call daemon.info"]),
            *map(str.split, ["prune --older-than 1d --dry-run", "mcp", "connect", "render"]),
        ]
        return {" ".join(words): lambda words=words: words for words in fixed} | {
            "show": lambda: ["show", self._id],
            "digest": lambda: ["digest", self._id],
            "sharing preview": lambda: ["sharing", "preview", self._own],
            "rate": lambda: ["rate", "down", "-m", self._new_name(), *session],
            "remark": lambda: ["remark", "A remark", "--session", self._own],
            "learn --print": lambda: ["learn", "--print", "--again", *project],
            "lesson list": lambda: ["lesson", "list", *project],
            "lesson show": lambda: ["lesson", "show", self._lesson],
            "lesson add": lambda: ["lesson", "add", f"Follow {self._new_name()}", *project],
            "lesson edit": lambda: ["lesson", "edit", self._lesson, f"Mind {self._new_name()}"],
            "lesson retire": lambda: ["lesson", "retire", self._new_lesson()],
            "lesson try": lambda: ["lesson", "try", "--command", "git commit", *project],
            "lesson suggest": lambda: ["lesson", "suggest", *project],
            "lesson write": lambda: ["lesson", "write", self._new_path() + ".md", *project],
            "attach": lambda: ["attach", self._new_agent_folder()],
            "detach": lambda: ["detach", self._attached_folder()],
            "backup": lambda: ["backup", self._new_path()],
            "merge": lambda: ["merge", self._backup],
            "import": lambda: ["import", self._new_log()],
            "delete": lambda: ["delete", "-y", self._new_session()],
            "acp": lambda: ["acp", "--", sys.executable, "-c", "pass"],
            "demo": lambda: ["demo", "--home", self._new_path()],
            "serve --stdio": lambda: ["serve", "--stdio", "--home", self._new_path()],
        }

    def lasting_commands(self):
        """Return the cases that run until they are stopped, and are timed to their first output."""
        return {"tail": lambda: ["tail", self._id], "ui": lambda: ["ui"]}

    def hook_input(self):
        event = {"hook_event_name": "UserPromptSubmit", "prompt": "Go on."}
        return json.dumps(event | {"session_id": self._id, "cwd": self._cwd}).encode()

    def _new_name(self):
        return f"name-{next(self._numbers)}"

    def _new_path(self):
        return str(self._folder / self._new_name())

    def _new_session(self):
        session_id = self._new_name()
        self._server.call("session.create", sessionId=session_id, cwd=self._cwd)
        self._server.call("session.append", sessionId=session_id, events=logs.turns(2), flush=True)
        return session_id

    def _new_lesson(self):
        added = self._server.call("lesson.add", text=f"Obey {self._new_name()}", cwd=self._cwd)
        return added["lesson"]["id"]

    def _new_suggestion(self):
        note = " ".join(f"{word}{next(self._numbers)}" for word in ("never", "touch", "that"))
        for session_id in (self._new_session() for _ in range(3)):
            self._server.call("feedback.rate", sessionId=session_id, rating="negative", note=note)
        suggestions = self._server.call("lesson.suggest", cwd=self._cwd)["suggestions"]
        return suggestions[0]["id"]

    def _new_agent_folder(self):
        writer = agents.Codex(self._folder / self._new_name(), self._new_name())
        return str(writer.exchange("A question", "An answer").folder)

    def _attached_folder(self):
        path = self._new_agent_folder()
        self._server.call("daemon.attach", path=path)
        return path

    def _new_log(self):
        home = self._folder / self._new_name()
        write_log(home, home.name, Conversation().turn())
        return str(next(home.rglob("*.zstd")))

    def _rate(self):
        """Give the answer a new thumbs-down, and return the param that names its version."""
        answer = {"sessionId": self._id, "messageId": self._answer}
        self._server.call("feedback.rate", **answer, rating="negative", note=self._new_name())
        items = self._server.call("messageFeedback.list", sessionId=self._id)["value"]["items"]
        return {"ifVersion": next(i["version"] for i in items if i["messageId"] == self._answer)}

    def _due_items(self):
        return self._server.call("feedback.digest", sessionId=self._id)["items"]
