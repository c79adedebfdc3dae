"""Large invented transcripts of Claude Code, with the proportions of real ones.

In 20 public transcripts a line averages 2 KB and a file 73 KB. Prompts and answers are 6% of the
bytes, tool calls 7% and their results 16%. The rest is the agent's bookkeeping.
"""

import random
import uuid

import msgspec

from tests.bench.conversation import Conversation, age
from tests.support import agents

_ENCODER = msgspec.json.Encoder()
_USAGE = {"input_tokens": 4, "cache_read_input_tokens": 18_000, "output_tokens": 220}


class Transcript(agents.ClaudeCode):
    """Its first prompt starts with a word that no other has: `needle` and its number."""

    def __init__(self, user_home, number):
        self._number, self._talk, self._records = number, Conversation(number), []
        session_id = str(uuid.UUID(int=random.Random(number).getrandbits(128), version=4))
        cwd = f"/work-area/project-{number % 50}"
        super().__init__(user_home, session_id, cwd, agents.STARTED - number * 600_000)

    def place(self):
        return f"{self.cwd.replace('/', '-')}/{self.id}.jsonl"

    def next_id(self, prefix="r"):
        return f"{super().next_id(prefix)}-{self.id[:28]}"

    def write(self, *records):
        self._records += records

    def record(self, kind, **fields):
        if kind == "assistant":
            fields["message"]["usage"] = _USAGE
        return super().record(kind, isSidechain=False, version="2.1.0", gitBranch="main", **fields)

    def grow(self, turns):
        """Returns how many bytes that added."""
        text = self._talk.text
        for _ in range(turns):
            self.ask(f"{'' if self.prompts else f'needle{self._number} '}{text(60)}")
            self.record("attachment", attachment={"type": "skill_listing", "content": text(3000)})
            for _ in range(2):
                message_id, call, output = self.next_id("msg_"), self.next_id("toolu_"), text(500)
                use = {
                    "type": "tool_use",
                    "id": call,
                    "name": "Bash",
                    "input": {"command": text(200)},
                }
                self.piece(message_id, use, "tool_use")
                result = {"type": "tool_result", "tool_use_id": call, "content": output}
                self.user([result], toolUseResult={"stdout": output, "stderr": ""})
            self.answer(text(350))
        records, self._records = self._records, []
        with self.path.open("ab") as file:
            return file.write(_ENCODER.encode_lines(records))


def write_claude_home(user_home, size):
    """Of at least `size` bytes. Returns the folder to attach."""
    number = 0
    while size > 0:
        number += 1
        transcript = Transcript(user_home, number)
        size -= transcript.grow(turns=1 + number % 5)
    age(transcript.folder)
    return transcript.folder
