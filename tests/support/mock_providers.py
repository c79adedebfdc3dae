"""OpenAI's two APIs and Anthropic's on loopback, plain and streamed, for their real SDKs.

A question is answered with two parallel calls of `weather`, and their results with "Wet.".
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ARGUMENTS = ['{"city": "Oslo"}', '{"city": "Rome"}']


class Providers(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests = []
        url = f"http://127.0.0.1:{self.server_port}"
        self.env = {
            "OPENAI_BASE_URL": f"{url}/v1",
            "ANTHROPIC_BASE_URL": url,
            **dict.fromkeys(["OPENAI_API_KEY", "ANTHROPIC_API_KEY"], "none"),
            **dict.fromkeys(["NO_PROXY", "no_proxy"], "127.0.0.1"),
        }
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


def _halves(text):
    return text[:3], text[3:]


def _chat(request):
    """The whole answer, and the events that stream it. So too for the other APIs."""
    message, deltas = {"role": "assistant", "content": None, "refusal": None}, []
    if request["messages"][-1]["role"] == "tool":
        message["content"] = "Wet."
        deltas = [{"content": half} for half in _halves("Wet.")]
    else:
        for index, arguments in enumerate(ARGUMENTS):
            call = {"id": f"call_{index}", "type": "function"}
            whole = call | {"function": {"name": "weather", "arguments": arguments}}
            message.setdefault("tool_calls", []).append(whole)
            first, rest = _halves(arguments)
            opened = call | {"function": {"name": "weather", "arguments": first}}
            parts = opened, {"function": {"arguments": rest}}
            deltas += [{"tool_calls": [{"index": index, **part}]} for part in parts]
    end = {"index": 0, "finish_reason": "stop" if message["content"] else "tool_calls"}
    about = {"id": "chat_1", "created": 1, "model": "mock-1"}
    steps = [{"index": 0, "delta": delta} for delta in [{"role": "assistant"}, *deltas]]
    chunk = about | {"object": "chat.completion.chunk"}
    events = [chunk | {"choices": [step]} for step in [*steps, end | {"delta": {}}]]
    return about | {"object": "chat.completion", "choices": [end | {"message": message}]}, events


def _responses(request):
    output = [{"type": "reasoning", "id": f"rs_{len(request['input'])}", "summary": []}]
    if request["input"][-1].get("type") == "function_call_output":
        text = {"type": "output_text", "text": "Wet.", "annotations": []}
        said = {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed"}
        output.append(said | {"content": [text]})
    else:
        call = {"type": "function_call", "name": "weather", "status": "completed"}
        for index, arguments in enumerate(ARGUMENTS):
            ids = {"id": f"fc_{index}", "call_id": f"call_{index}"}
            output.append(call | ids | {"arguments": arguments})
    about = {"id": "resp_1", "object": "response", "created_at": 1, "model": "mock-1"}
    whole = about | {"status": "completed", "output": output}
    events = [{"type": "response.created", "response": about | {"output": []}}]
    for index, item in enumerate(output):
        for stage in ("added", "done"):
            kind = f"response.output_item.{stage}"
            events.append({"type": kind, "output_index": index, "item": item})
    return whole, [*events, {"type": "response.completed", "response": whole}]


def _messages(request):
    thought = {"type": "thinking", "thinking": "", "signature": ""}
    thinking = [("thinking_delta", "thinking", "Hm."), ("signature_delta", "signature", "c2ln")]
    blocks = [(thought, {"thinking": "Hm.", "signature": "c2ln"}, thinking)]
    if isinstance(request["messages"][-1]["content"], list):
        deltas = [("text_delta", "text", half) for half in _halves("Wet.")]
        blocks.append(({"type": "text", "text": ""}, {"text": "Wet."}, deltas))
    else:
        for index, arguments in enumerate(ARGUMENTS):
            call = {"type": "tool_use", "id": f"call_{index}", "name": "weather", "input": {}}
            deltas = [("input_json_delta", "partial_json", half) for half in _halves(arguments)]
            blocks.append((call, {"input": json.loads(arguments)}, deltas))
    usage = {"input_tokens": 1, "output_tokens": 1}
    about = {"id": "msg_1", "type": "message", "role": "assistant", "model": "mock-1"}
    events = [{"type": "message_start", "message": about | {"content": [], "usage": usage}}]
    for index, (empty, _, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": empty})
        for kind, key, text in deltas:
            delta = {"type": kind, key: text}
            events.append({"type": "content_block_delta", "index": index, "delta": delta})
        events.append({"type": "content_block_stop", "index": index})
    end = {"stop_reason": "tool_use" if len(blocks) > 2 else "end_turn"}
    events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
    content = [empty | filled for empty, filled, _ in blocks]
    return about | end | {"content": content, "usage": usage}, events


_APIS = {"/v1/chat/completions": _chat, "/v1/responses": _responses, "/v1/messages": _messages}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        whole, events = _APIS[self.path](request)
        self.send_response(200)
        is_streamed = request.get("stream")
        self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
        self.end_headers()
        if not is_streamed:
            self.wfile.write(json.dumps(whole).encode())
            return
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass
