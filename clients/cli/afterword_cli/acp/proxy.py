"""What happens to each message. A line is sent on byte for byte, except for these:

- A rating or a remark is answered here, and not sent on.
- With a digest, a prompt gains a last block, which is taken out again of what the agent replays.
- The daemon's messages for the user, such as a lesson's receipt, are shown as the agent's.
- The agent's list of commands gains ours.

A line that cannot be understood is sent on too: the proxy is never why a conversation fails.
"""

import functools
import json
import re
import threading
import uuid
from collections.abc import Callable
from typing import Any

from afterword_cli.acp import commands
from afterword_cli.acp.conversation import Conversation
from afterword_cli.acp.daemon_queue import DaemonQueue
from afterword_cli.acp.recorder import Recorder
from afterword_cli.acp.relay import LineWriter
from afterword_cli.acp.turns import History
from afterword_common.digests import without_digests
from afterword_schemas.base import Json
from afterword_schemas.hooks import HookReply, HookScope

_VERSION = 1
_COMMAND_SECONDS = 10.0
_OPENING = ("session/new", "session/load", "session/resume", "session/fork")
_SETTING = ("session/set_config_option", "session/set_model")
_SLASH_COMMAND = re.compile(r"\s*/([^\s/]+)(?:\s|$)")

OnResponse = Callable[[Json], bytes | None]
"""Returns any lines that follow the response."""


class Proxy:
    """`scope` is the digest's, or None to give none."""

    def __init__(
        self, queue: DaemonQueue, editor: LineWriter, agent_name: str, scope: HookScope | None
    ) -> None:
        self._queue, self._editor, self._agent_name, self._scope = queue, editor, agent_name, scope
        self._understood = True
        self._answering: list[threading.Thread] = []
        # Guards what follows. It is never held while waiting for the daemon or for a pipe.
        self._lock = threading.Lock()
        self._conversations: dict[str, Conversation] = {}
        self._awaited: dict[str | int, OnResponse] = {}
        self._have_commands: set[str] = set()
        self._terminal_reads: dict[str | int, Json] = {}

    def from_editor(self, line: bytes) -> bytes:
        return self._filtered(line, self._on_editor_message)

    def from_agent(self, line: bytes) -> bytes:
        with self._lock:
            return self._filtered(line, self._on_agent_message)

    def close(self) -> None:
        """Finish after the agent has exited. A rating under way is still saved and answered."""
        with self._lock:
            for conversation in self._conversations.values():
                conversation.close()
        for thread in self._answering:
            thread.join(_COMMAND_SECONDS)

    def _filtered(self, line: bytes, handle: Callable[[Any, bytes], bytes]) -> bytes:
        try:
            return handle(json.loads(line), line) if self._understood else line
        except (json.JSONDecodeError, UnicodeDecodeError):
            return line
        except Exception as error:
            self._queue.warn(f"A message was passed on without being understood: {error!r}")
            return line

    def _on_editor_message(self, message: Any, line: bytes) -> bytes:
        match message:
            case {"id": _, "method": "session/prompt", "params": {"prompt": list()}}:
                return self._on_prompt(message, line)
            case {"id": request_id, "method": method, "params": dict(params)}:
                with self._lock:
                    if on_response := self._on_request(method, params):
                        self._awaited[request_id] = on_response
            case {"id": request_id, "result": {"output": str(output)}}:
                with self._lock:
                    if read := self._terminal_reads.pop(request_id, None):
                        conversation = self._conversation(read["sessionId"], None)
                        conversation.terminal_showed(read["terminalId"], output)
        return line

    def _on_request(self, method: str, params: Json) -> OnResponse | None:
        if method == "initialize":
            return self._on_initialized
        if method == "session/load":
            self._have_commands.discard(params["sessionId"])
            self._conversation(params["sessionId"], params.get("cwd")).replay = History()
        if method in _OPENING:
            return functools.partial(self._on_opened, method, params)
        return functools.partial(self._on_set, params) if method in _SETTING else None

    def _on_prompt(self, message: Json, line: bytes) -> bytes:
        session_id, blocks = message["params"]["sessionId"], message["params"]["prompt"]
        with self._lock:
            conversation = self._conversation(session_id, None)
        if ours := commands.parse(blocks):
            answer = functools.partial(self._answer, message, ours, conversation.recorder)
            thread = threading.Thread(target=answer, daemon=True)
            thread.start()
            self._answering = [*filter(threading.Thread.is_alive, self._answering), thread]
            return b""
        # The agent may answer a command without its model, or take the digest for its argument.
        theirs = _SLASH_COMMAND.match(typed := commands.typed_in(blocks))
        reply = HookReply() if theirs else conversation.run_hook(typed, self._scope)
        if reply.message is not None:
            self._editor.send(_message_line(session_id, reply.message + "\n\n"))
        with self._lock:
            conversation.asked(blocks)
            self._awaited[message["id"]] = functools.partial(
                conversation.answered,
                had_context=reply.context is not None,
                command=theirs[1] if theirs else None,
            )
        if reply.context is None:
            return line
        message["params"]["prompt"] = [*blocks, {"type": "text", "text": reply.context}]
        return _line(message)

    def _answer(
        self, request: Json, command: commands.Rate | commands.Remark, recorder: Recorder
    ) -> None:
        try:
            reply = self._queue.ask(lambda client: command.run(client, recorder), _COMMAND_SECONDS)
        except TimeoutError:
            reply = command.failure("The daemon did not answer in time. It may yet save it.")
        except Exception as error:
            reply = command.failure(str(error))
        response = {"jsonrpc": "2.0", "id": request["id"], "result": {"stopReason": "end_turn"}}
        self._editor.send(_message_line(request["params"]["sessionId"], reply) + _line(response))

    def _on_agent_message(self, message: Any, line: bytes) -> bytes:
        match message:
            case {"method": "session/update", "params": {"update": dict()}}:
                return self._on_update(message, line)
            case {"method": "session/request_permission", "params": dict(params)}:
                # For some agents this is the only place that says what a call is.
                if conversation := self._conversations.get(params["sessionId"]):
                    conversation.updated(params["toolCall"] | {"sessionUpdate": "tool_call_update"})
            case {"id": request_id, "method": "terminal/output", "params": dict(params)}:
                self._terminal_reads[request_id] = params
            case {"id": request_id} if "method" not in message and request_id in self._awaited:
                return line + (self._awaited.pop(request_id)(message) or b"")
        return line

    def _on_update(self, message: Json, line: bytes) -> bytes:
        session_id, update = message["params"]["sessionId"], message["params"]["update"]
        match update:
            case {"sessionUpdate": "available_commands_update", "availableCommands": list(theirs)}:
                self._have_commands.add(session_id)
                update["availableCommands"] = commands.with_ours(theirs)
                return _line(message)
            case {"sessionUpdate": "user_message_chunk", "content": {"text": str(text)}}:
                if (typed := without_digests(text)) != text:
                    if not typed:
                        return b""
                    update["content"]["text"] = typed
                    line = _line(message)
        if conversation := self._conversations.get(session_id):
            conversation.updated(update)
        return line

    def _on_initialized(self, response: Json) -> None:
        result = response.get("result") or {}
        self._agent_name = (result.get("agentInfo") or {}).get("name") or self._agent_name
        if (version := result.get("protocolVersion", _VERSION)) != _VERSION:
            self._understood = False
            self._queue.warn(f"ACP version {version} is passed on, but not recorded or rated.")

    def _on_opened(self, method: str, params: Json, response: Json) -> bytes | None:
        if method == "session/load":
            self._conversations[params["sessionId"]].loaded(succeeded="error" not in response)
        if "error" in response:
            return None
        result = response.get("result") or {}
        session_id = result.get("sessionId") or params["sessionId"]
        conversation = self._conversation(session_id, params.get("cwd"))
        conversation.note_model(result)
        if method == "session/fork":
            conversation.recorder.parent = params["sessionId"]
        if session_id in self._have_commands:
            return None
        offer = {"sessionUpdate": "available_commands_update"}
        return _update_line(session_id, offer | {"availableCommands": commands.with_ours([])})

    def _on_set(self, params: Json, response: Json) -> None:
        if "error" not in response and params["sessionId"] in self._conversations:
            self._conversations[params["sessionId"]].note_model(params | (response["result"] or {}))

    def _conversation(self, session_id: str, cwd: str | None) -> Conversation:
        if session_id not in self._conversations:
            recorder = Recorder(session_id, cwd, self._agent_name)
            self._conversations[session_id] = Conversation(recorder, self._queue)
        return self._conversations[session_id]


def _message_line(session_id: str, message: str) -> bytes:
    # Editors show Markdown, in which a lone line break is a space.
    text = {"type": "text", "text": message.replace("\n", "  \n")}
    said = {"sessionUpdate": "agent_message_chunk", "messageId": str(uuid.uuid4())}
    return _update_line(session_id, said | {"content": text})


def _update_line(session_id: str, update: Json) -> bytes:
    params = {"sessionId": session_id, "update": update}
    return _line({"jsonrpc": "2.0", "method": "session/update", "params": params})


def _line(message: Json) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
