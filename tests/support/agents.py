"""Invented conversations, written a record at a time as each agent stores them under a user's home.

Every writer has the same verbs. `rewind` abandons the last prompt and all after it.
"""

import contextlib
import json
import sqlite3
import uuid
from datetime import UTC, datetime
from pathlib import Path

from tests.support import logs

STARTED = 1_790_000_000_000
MODEL = "model-1"
PIXEL = "iVBORw0KGgo="
PIXEL_URL = f"data:image/png;base64,{PIXEL}"


class Writer:
    """`folder` is the agent's, `store` the folder of sessions in it, and `path` the transcript."""

    def __init__(self, user_home, session_id=None, cwd=logs.PROJECT, started=STARTED):
        self.id, self.cwd, self.clock = session_id or str(uuid.uuid4()), str(cwd), started
        self.count, self.tip, self.prompts = 0, None, []
        self.tool, self.input = "sh", {"n": 1}  # What `use_tool` calls.
        self.folder = Path(user_home, self.FOLDER)
        self.store = self.folder / self.STORE
        self.path = self.store / self.place()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.begin()

    @property
    def address(self):
        return str(self.path)

    def begin(self):
        pass

    def exchange(self, prompt, answer):
        self.ask(prompt)
        self.answer(answer)
        return self

    def exchanges(self, count):
        for _ in range(count):
            self.exchange("more", "yes")

    def next_id(self, prefix="r"):
        self.count += 1
        return f"{prefix}{self.count:04}"

    def now(self):
        self.clock += 1000
        return datetime.fromtimestamp(self.clock / 1000, UTC).isoformat().replace("+00:00", "Z")

    def write(self, *records):
        logs.add_bytes(self.path, logs.lines(records))

    def unknown(self):
        self.write({"type": "from-the-future", "message": 7, "payload": []})

    def bad(self):
        logs.add_bytes(self.path, b'{"type": "user", "message": oops}\n')


class ClaudeCode(Writer):
    agent, FOLDER, STORE = "claude-code", ".claude", "projects"

    def place(self):
        return f"-work-app/{self.id}.jsonl"

    def record(self, kind, **fields):
        key = self.next_id()
        common = {"uuid": key, "parentUuid": self.tip, "sessionId": self.id, "cwd": self.cwd}
        self.write({"type": kind, **common, "timestamp": self.now(), **fields})
        self.tip = key
        return key

    def user(self, content, **fields):
        return self.record("user", message={"role": "user", "content": content}, **fields)

    def piece(self, message_id, block, stop=None, **fields):
        message = {"id": message_id, "model": MODEL, "content": [block], "stop_reason": stop}
        return self.record("assistant", message=message, **fields)

    def ask(self, text, image=False):
        self.prompts.append(self.tip)
        source = {"type": "base64", "media_type": "image/png", "data": PIXEL}
        self.user([{"type": "image", "source": source}, *logs.text(text)] if image else text)

    def answer(self, text):
        message_id = self.next_id("msg_")
        self.piece(message_id, {"type": "thinking", "thinking": "Hm."}, "end_turn")
        self.piece(message_id, logs.text(text)[0], "end_turn")

    def use_tool(self, text, output, failed=False):
        message_id, call = self.next_id("msg_"), self.next_id("call")
        self.piece(message_id, logs.text(text)[0])
        self.piece(
            message_id, {"type": "tool_use", "id": call, "name": self.tool, "input": self.input}
        )
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        self.user([result | {"is_error": failed}])

    def inject(self, text):
        self.record("attachment", attachment={"type": "hook_additional_context", "content": [text]})

    def interrupt(self):
        self.user(logs.text("[Request interrupted by user]"))

    def fail(self, text):
        self.piece(self.next_id(), logs.text(text)[0], isApiErrorMessage=True)

    def compact(self, summary):
        earlier, self.tip = self.tip, None
        self.record("system", subtype="compact_boundary", logicalParentUuid=earlier)
        self.user(summary, isCompactSummary=True)

    def rewind(self):
        self.tip = self.prompts.pop()

    def name(self, title):
        self.write({"type": "custom-title", "customTitle": title})


class Codex(Writer):
    agent, FOLDER, STORE = "codex", ".codex", "sessions"

    def place(self):
        return f"2026/09/21/rollout-2026-09-21T14-13-20-{self.id}.jsonl"

    def begin(self, **more):
        self.line("session_meta", id=self.id, timestamp=self.now(), cwd=self.cwd, **more)

    def line(self, kind, **payload):
        self.write({"timestamp": self.now(), "type": kind, "payload": payload})

    def message(self, role, text):
        block = {"type": "output_text" if role == "assistant" else "input_text", "text": text}
        self.line("response_item", type="message", role=role, content=[block])

    def ask(self, text, image=False):
        urls = [PIXEL_URL] * image
        content = [{"type": "input_image", "image_url": url} for url in urls]
        content.append({"type": "input_text", "text": text})
        self.line("turn_context", model=MODEL)
        self.line("response_item", type="message", role="user", content=content)
        self.line("event_msg", type="user_message", message=text, images=urls)

    def answer(self, text):
        self.line("response_item", type="reasoning", summary=[{"text": "Hm."}])
        self.line("event_msg", type="agent_message", message=text)
        self.message("assistant", text)
        self.line("event_msg", type="task_complete", last_agent_message=text)

    def use_tool(self, text, output, failed=False):
        call = {"call_id": self.next_id("call")}
        self.message("assistant", text)
        arguments = json.dumps(self.input, separators=(",", ":"))
        self.line(
            "response_item", type="function_call", name=self.tool, arguments=arguments, **call
        )
        printed = f"Process exited with code {int(failed)}\nOutput:\n{output}"
        self.line("response_item", type="function_call_output", output=printed, **call)

    def inject(self, text):
        self.message("developer", text)

    def interrupt(self):
        self.message("user", "<turn_aborted>\nStopped.\n</turn_aborted>")
        self.line("event_msg", type="turn_aborted", reason="interrupted")

    def fail(self, text):
        self.line("event_msg", type="error", message=text)

    def compact(self, summary):
        self.line("compacted", message=summary)

    def rewind(self):
        self.line("event_msg", type="thread_rolled_back", num_turns=1)

    def name(self, title):
        self.line("event_msg", type="thread_name_updated", thread_name=title)


class Gemini(Writer):
    agent, FOLDER, STORE = "gemini", ".gemini", "tmp"

    def place(self):
        return f"{Path(self.cwd).name}/chats/session-2026-09-21T14-13-{self.id[:8]}.jsonl"

    def begin(self):
        (self.path.parent.parent / ".project_root").write_text(self.cwd)
        self.write({"sessionId": self.id, "projectHash": "0", "startTime": self.now()})

    def made(self, kind, content, **more):
        common = {"id": self.next_id(), "timestamp": self.now(), "type": kind}
        return {**common, "content": content, **more}

    def ask(self, text, image=False):
        pictures = [{"inlineData": {"mimeType": "image/png", "data": PIXEL}}] * image
        self.write(message := self.made("user", [*pictures, {"text": text}]))
        self.prompts.append(message["id"])

    def answer(self, text):
        self.write(self.made("gemini", text, model=MODEL, thoughts=[{"description": "Hm."}]))

    def use_tool(self, text, output, failed=False):
        result = [{"functionResponse": {"response": {"error" if failed else "output": output}}}]
        call = {"id": self.next_id("call"), "name": self.tool, "args": self.input, "result": result}
        message = self.made("gemini", text, model=MODEL)
        self.write(message, message | {"toolCalls": [call]}, self.made("user", result))

    def inject(self, text):
        self.write(self.made("user", [{"text": f"<hook_context>{text}</hook_context>"}]))

    def interrupt(self):
        self.write(self.made("info", "Request cancelled."))

    def fail(self, text):
        self.write(self.made("error", text))

    def compact(self, summary, kept=()):
        thanks = self.made("gemini", "Got it. Thanks for the additional context!")
        self.write({"$set": {"messages": [self.made("user", summary), thanks, *kept]}})

    def rewind(self):
        self.write({"$rewindTo": self.prompts.pop()})

    def name(self, title):
        self.write({"$set": {"summary": title}})


class Pi(Writer):
    agent, FOLDER, STORE = "pi", ".pi", "agent/sessions"

    def place(self):
        return f"--work-app--/2026-09-21T14-13-20-000Z_{self.id}.jsonl"

    def begin(self, **more):
        header = {"type": "session", "version": 3, "id": self.id, "cwd": self.cwd}
        self.write({**header, "timestamp": self.now(), **more})

    def entry(self, kind, **fields):
        key = self.next_id()
        self.write(
            {"type": kind, "id": key, "parentId": self.tip, "timestamp": self.now(), **fields}
        )
        self.tip = key

    def reply(self, content, stop, **more):
        message = {"role": "assistant", "content": content, "model": MODEL, "stopReason": stop}
        self.entry("message", message=message | more)

    def ask(self, text, image=False):
        self.prompts.append(self.tip)
        pictures = [{"type": "image", "mimeType": "image/png", "data": PIXEL}] * image
        self.entry("message", message={"role": "user", "content": pictures + logs.text(text)})

    def answer(self, text):
        self.reply([{"type": "thinking", "thinking": "Hm."}, *logs.text(text)], "stop")

    def use_tool(self, text, output, failed=False):
        call = {
            "type": "toolCall",
            "id": self.next_id("call"),
            "name": self.tool,
            "arguments": self.input,
        }
        self.reply([*logs.text(text), call], "toolUse")
        result = {"role": "toolResult", "toolCallId": call["id"], "content": logs.text(output)}
        self.entry("message", message=result | {"isError": failed})

    def inject(self, text):
        self.entry("custom_message", customType="note", content=text)

    def interrupt(self):
        self.reply([], "aborted")

    def fail(self, text):
        self.reply([], "error", errorMessage=text)

    def compact(self, summary, kept_from="none"):
        self.entry("compaction", summary=summary, firstKeptEntryId=kept_from)

    def rewind(self):
        self.tip = self.prompts.pop()

    def name(self, title):
        self.entry("session_info", name=title)


class OpenCode(Writer):
    agent, FOLDER, STORE = "opencode", ".local/share/opencode", ""
    SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS session (id TEXT PRIMARY KEY, parent_id, directory, title, revert,
      time_created, time_updated);
    CREATE TABLE IF NOT EXISTS message (id TEXT PRIMARY KEY, session_id TEXT, time_created,
      time_updated, data);
    CREATE TABLE IF NOT EXISTS part (id TEXT PRIMARY KEY, message_id TEXT, session_id TEXT,
      time_updated, data);
    CREATE TABLE IF NOT EXISTS credential (secret);
    """
    NEW_SESSION = "INSERT INTO session VALUES (?, ?, ?, ?, ?, ?, ?)"

    @property
    def address(self):
        return f"{self.path}#{self.id}"

    def place(self):
        return "opencode.db"

    def begin(self):
        with contextlib.closing(sqlite3.connect(self.path)) as database:
            database.executescript(self.SCHEMA)
        self.now()
        row = (self.id, None, self.cwd, "New session - 2026", None, self.clock, self.clock)
        self.sql((self.NEW_SESSION, row))

    def sql(self, *statements):
        with contextlib.closing(sqlite3.connect(self.path, timeout=60)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            for statement in statements:
                database.execute(*statement)

    def message(self, data, *parts):
        self.now()
        self.tip = self.next_id(f"msg_{self.id}_")
        row = (self.tip, self.id, self.clock, self.clock, json.dumps(data))
        texts = [part if isinstance(part, str) else json.dumps(part) for part in parts]
        rows = [(self.next_id(self.id), self.tip, self.id, self.clock, text) for text in texts]
        inserts = [("INSERT INTO part VALUES (?, ?, ?, ?, ?)", each) for each in rows]
        self.sql(("INSERT INTO message VALUES (?, ?, ?, ?, ?)", row), *inserts)
        return self.tip

    def reply(self, *parts, **more):
        data = {"role": "assistant", "modelID": MODEL, "time": {"completed": self.clock}}
        return self.message(data | more, *parts)

    def ask(self, text, image=False):
        pictures = [{"type": "file", "mime": "image/png", "url": PIXEL_URL}] * image
        self.prompts.append(self.message({"role": "user"}, *pictures, *logs.text(text)))

    def answer(self, text):
        self.reply({"type": "reasoning", "text": "Hm."}, *logs.text(text), finish="stop")

    def use_tool(self, text, output, failed=False):
        status, key = ("error", "error") if failed else ("completed", "output")
        state = {"status": status, "input": self.input, key: output}
        call = {"type": "tool", "tool": self.tool, "callID": self.next_id("call"), "state": state}
        self.reply(*logs.text(text), call, finish="tool-calls")

    def inject(self, text):
        self.message({"role": "user"}, {"type": "text", "text": text, "synthetic": True})

    def interrupt(self):
        self.reply(error={"name": "MessageAbortedError"})

    def fail(self, text):
        self.reply(error={"name": "APIError", "data": {"message": text}})

    def compact(self, summary, kept_from=None):
        asked = self.message({"role": "user"}, {"type": "compaction", "tail_start_id": kept_from})
        self.reply(*logs.text(summary), summary=True, parentID=asked)

    def rewind(self):
        self.sql(
            ("DELETE FROM message WHERE session_id = ? AND id >= ?", (self.id, self.prompts.pop()))
        )

    def name(self, title):
        self.sql(("UPDATE session SET title = ? WHERE id = ?", (title, self.id)))

    def unknown(self):
        self.message({"role": "from-the-future"}, {"type": "from-the-future"})

    def bad(self):
        self.reply('{"type": oops}')


class OpenCode2(OpenCode):
    SCHEMA = """
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS session_v2 (id TEXT PRIMARY KEY, parent_id, directory, title, revert,
      time_created, time_updated, fork_session_id);
    CREATE TABLE IF NOT EXISTS session_message (id TEXT PRIMARY KEY, session_id TEXT, type, seq,
      time_created, time_updated, data);
    """
    NEW_SESSION = "INSERT INTO session_v2 VALUES (?, ?, ?, ?, ?, ?, ?, NULL)"

    def row(self, kind, data):
        self.now()
        self.tip = self.next_id(f"msg_{self.id}_")
        text = data if isinstance(data, str) else json.dumps(data)
        row = (self.tip, self.id, kind, self.count, self.clock, self.clock, text)
        self.sql(("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?, ?)", row))
        return self.tip

    def reply(self, *content, **more):
        data = {"model": {"id": MODEL}, "time": {"completed": self.clock}, "content": content}
        return self.row("assistant", data | more)

    def ask(self, text, image=False):
        files = [{"mime": "image/png", "data": PIXEL}] * image
        self.prompts.append(self.row("user", {"text": text, "files": files}))

    def use_tool(self, text, output, failed=False):
        state = {"status": "completed", "input": self.input, "content": logs.text(output)}
        if failed:
            state = {"status": "error", "input": self.input, "error": {"message": output}}
        call = {"type": "tool", "name": self.tool, "id": self.next_id("call"), "state": state}
        self.reply(*logs.text(text), call, finish="tool-calls")

    def inject(self, text):
        self.row("synthetic", {"text": text})

    def interrupt(self):
        self.row("idle", {"outcome": "interrupted"})

    def fail(self, text):
        self.reply(error={"type": "provider.error", "message": text})

    def compact(self, summary):
        self.row("compaction", {"status": "completed", "summary": summary})

    def rewind(self):
        delete = "DELETE FROM session_message WHERE session_id = ? AND id >= ?"
        self.sql((delete, (self.id, self.prompts.pop())))

    def name(self, title):
        self.sql(("UPDATE session_v2 SET title = ? WHERE id = ?", (title, self.id)))

    def unknown(self):
        self.row("from-the-future", {"text": 7})

    def bad(self):
        self.row("assistant", '{"content": oops}')


WRITERS = (ClaudeCode, Codex, Gemini, Pi, OpenCode)
FORMATS = (*WRITERS, OpenCode2)
