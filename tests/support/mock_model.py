"""Runs a command beside a mock of the Responses API: `mock_model.py REQUESTS COMMAND...`.

It is started in a new network namespace (see `real_hosts.offline`), where the mock is all that
the command can reach. Each request's body is appended to REQUESTS as a line.

The mock answers "Answer to: PROMPT". A prompt `call NAME {json}` makes it call that tool first.
"""

import json
import re
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 8765
"""Always free, since the namespace is new."""


def texts_of(item):
    content = item.get("content") or []
    return [content] if isinstance(content, str) else [b.get("text", "") for b in content]


def output_for(request):
    said = [
        text for item in request["input"] if item.get("role") == "user" for text in texts_of(item)
    ]
    # What a host or a hook adds to a prompt opens with a bracket or a heading.
    prompt = next((text for text in reversed(said) if not text.startswith(tuple("[<#"))), "")
    unique = uuid.uuid4().hex
    call = re.fullmatch(r"call (\w+) (.*)", prompt)
    if call and request["input"][-1].get("type") != "function_call_output":
        return {
            "type": "function_call",
            "id": f"fc_{unique}",
            "call_id": f"call_{unique}",
            "arguments": call[2],
            **tool_named(call[1], request["tools"]),
        }
    text = {"type": "output_text", "text": f"Answer to: {prompt}", "annotations": []}
    return {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": [text]}


def tool_named(name, tools):
    """Hosts prefix an MCP tool's name, or put the tool in a namespace."""
    for tool in tools:
        if tool.get("name", "").endswith(name):
            return {"name": tool["name"]}
        if any(inner["name"] == name for inner in tool.get("tools", [])):
            return {"name": name, "namespace": tool["name"]}
    return {"name": name}


def events_for(request):
    item = output_for(request)
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    response = {"id": f"resp_{uuid.uuid4().hex}", "status": "completed", "usage": usage}
    yield {"type": "response.created", "response": {"id": response["id"]}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}}
    for part in item.get("content", []):
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", **place, "delta": part["text"]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response | {"output": [item]}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with open(self.server.requests, "ab", buffering=0) as file:
            file.write(json.dumps(request).encode() + b"\n")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events_for(request):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.requests = sys.argv[1]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[2:]))
