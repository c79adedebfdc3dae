"""An agent on the official ACP SDK. It keeps its history, and what it was asked, in a folder."""

import asyncio
import json
import sys
import uuid
from pathlib import Path

import acp
from acp import schema

FOLDER = Path(sys.argv[1])
MODELS = {
    "id": "model",
    "name": "Model",
    "category": "model",
    "type": "select",
    "options": [{"value": name, "name": name} for name in ("small", "large")],
}


class Agent:
    def on_connect(self, editor):
        self.editor, self.cancelled = editor, asyncio.Event()

    async def initialize(self, protocol_version, **_):
        return schema.InitializeResponse(
            protocol_version=protocol_version,
            agent_capabilities=schema.AgentCapabilities(load_session=True),
            agent_info=schema.Implementation(name="sdk-agent", version="1"),
        )

    async def new_session(self, **_):
        options = [MODELS | {"currentValue": "small"}]
        return schema.NewSessionResponse(session_id="talk", config_options=options)

    async def set_config_option(self, value, **_):
        options = [MODELS | {"currentValue": value}]
        return schema.SetSessionConfigOptionResponse(config_options=options)

    async def load_session(self, session_id, **_):
        """As many real agents do, it replays without the message ids."""
        for line in (FOLDER / "history.jsonl").read_text().splitlines():
            await self.send(session_id, json.loads(line) | {"messageId": None})
        return schema.LoadSessionResponse()

    async def cancel(self, **_):
        self.cancelled.set()

    async def send(self, session_id, update):
        notice = schema.SessionNotification(session_id=session_id, update=update)
        await self.editor.session_update(session_id=session_id, update=notice.update)

    async def prompt(self, session_id, prompt, **_):
        async def say(kind, /, **fields):
            keep("history", {"sessionUpdate": kind, **fields})
            await self.send(session_id, {"sessionUpdate": kind, **fields})

        keep("prompts", [block.text for block in prompt])
        for block in prompt:
            keep("history", {"sessionUpdate": "user_message_chunk", "content": text(block.text)})
        asked, message_id = prompt[0].text, f"answer-{uuid.uuid4()}"
        if asked == "fail":
            raise acp.RequestError(-32000, "The model is down.")
        if asked == "wait":
            await say("agent_message_chunk", content=text("Let me th"))
            await self.cancelled.wait()
            self.cancelled.clear()
            return schema.PromptResponse(stop_reason="cancelled")
        if asked == "clean up":
            await say("agent_thought_chunk", content=text("That needs a command."))
            await say("agent_message_chunk", content=text("I will remove the build."))
            await say("tool_call", toolCallId="c1", title="Clean", kind="execute")
            reply = await self.editor.request_permission(
                session_id=session_id,
                tool_call=schema.ToolCallUpdate(
                    tool_call_id="c1", raw_input={"command": "rm -r build"}
                ),
                options=[schema.PermissionOption(option_id="yes", name="Yes", kind="allow_once")],
            )
            output = [{"type": "content", "content": text(f"allowed: {reply.outcome.option_id}")}]
            await say("tool_call_update", toolCallId="c1", status="completed", content=output)
        for piece in ("Answer to ", asked):
            await say("agent_message_chunk", content=text(piece), messageId=message_id)
        return schema.PromptResponse(stop_reason="end_turn")


def text(words):
    return {"type": "text", "text": words}


def keep(name, value):
    with open(FOLDER / f"{name}.jsonl", "a") as file:
        print(json.dumps(value), file=file)


asyncio.run(acp.run_agent(Agent()))
