"""An editor on the official ACP SDK, which runs on asyncio."""

import asyncio
import contextlib
import os

import acp
from acp import schema

from tests.support.wire import PATIENCE


class Editor:
    def __init__(self):
        self.updates = []
        self.session_id = None

    async def session_update(self, session_id, update, **_):
        self.updates.append(update)

    async def request_permission(self, options, **_):
        outcome = schema.AllowedOutcome(outcome="selected", option_id=options[0].option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def begin(self, cwd):
        self.session_id = (await self.agent.new_session(cwd=str(cwd), mcp_servers=[])).session_id

    async def load(self, cwd, session_id):
        self.session_id = session_id
        await self.agent.load_session(cwd=str(cwd), session_id=session_id, mcp_servers=[])

    async def ask(self, text):
        """What the user is shown in reply."""
        self.updates.clear()
        block = schema.TextContentBlock(type="text", text=text)
        await self.agent.prompt(session_id=self.session_id, prompt=[block])
        return "".join(self.texts("agent_message_chunk"))

    def texts(self, kind):
        return [update.content.text for update in self.updates if update.session_update == kind]

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.02)


@contextlib.asynccontextmanager
async def editor_of(*command, **environ):
    """On leaving, the command has ended by itself, with exit code 0."""
    editor = Editor()
    process = acp.spawn_agent_process(
        editor, *map(str, command), env=os.environ | environ, transport_kwargs={"stderr": None}
    )
    async with process as (editor.agent, child):
        await editor.agent.initialize(protocol_version=acp.PROTOCOL_VERSION)
        yield editor
        child.stdin.close()
        assert await asyncio.wait_for(child.wait(), PATIENCE) == 0
