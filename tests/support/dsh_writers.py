"""The verbs of `agents.Writer` for DSH's own events: in a DSH home, or appended to the daemon."""

from afterword_daemon.log import paths
from tests.support import logs
from tests.support.agents import MODEL, PIXEL, Writer


class Dsh(Writer):
    agent, FOLDER, STORE = "dsh", ".dsh", "sessions"

    def place(self):
        return f"{paths.project_folder(self.cwd)}/{self.id}/session.jsonl"

    def begin(self):
        self.seq, self.turn, self.surface = 0, 0, []
        self.now()
        self.create()

    def create(self):
        self.write(logs.header(self.id, cwd=self.cwd, createdAt=self.clock))

    def store_event(self, event):
        self.write(event)

    def add(self, *events):
        for event in events:
            self.now()
            self.store_event({"seq": self.seq, "time": self.clock, **event})
            self.surface += [self.seq] * ("surfaceOp" in event)
            self.seq += 1

    def end(self, **reason):
        self.add({"type": "turn/end", "data": {"turn": self.turn, "reason": reason}})

    def ask(self, text, image=False):
        self.turn += 1
        question = logs.question(text, self.next_id())
        picture = {"type": "image", "attachment": {"mediaType": "image/png", "data": PIXEL}}
        question["data"]["content"][:0] = [picture] * image
        self.add({"type": "turn/start", "data": {"turn": self.turn}}, question)

    def answer(self, text):
        content = [{"type": "reasoning", "text": "Hm."}, *logs.text(text)]
        self.add(logs.answer(content, self.next_id(), self.turn, MODEL))
        self.end(kind="completed")

    def use_tool(self, text, output, failed=False):
        call_id, call = self.next_id("call"), {"name": "sh", "arguments": '{"n":1}'}
        content = [*logs.text(text), {"type": "tool-call", "id": call_id, **call}]
        result = logs.tool_result(output, self.next_id(), call_id)
        result["data"]["message"]["content"][0]["isError"] = failed
        self.add(logs.answer(content, self.next_id(), self.turn, MODEL))
        self.add({"type": "tool/call", "data": {"callId": call_id, **call}}, result)

    def inject(self, text):
        self.add(logs.question(text, self.next_id(), "plugin"))

    def interrupt(self):
        self.end(kind="aborted", reason={"kind": "user"})

    def fail(self, text):
        self.end(kind="error", error={"message": text, "code": "unknown"})

    def compact(self, summary):
        hidden, self.surface = self.surface, []
        event = logs.question(summary, self.next_id(), "plugin")
        self.add(logs.replacing(event, hidden[0], hidden[-1], sorted(hidden)))

    def name(self, title):
        self.add({"type": "session/title", "data": {"title": title}})

    def unknown(self):
        self.add(logs.mark(7))


class Afterword(Dsh):
    agent = "afterword"

    def __init__(self, rpc, user_home, **options):
        self.rpc = rpc
        super().__init__(user_home, **options)

    def create(self):
        self.rpc.create(self.id, cwd=self.cwd, createdAt=self.clock)

    def store_event(self, event):
        self.rpc.append(self.id, [event], flush=True)
