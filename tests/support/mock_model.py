"""Runs a command beside a mock model: `mock_model.py REQUESTS COMMAND...`.

It is started in a new network namespace (see `real_hosts.Model.offline`), where the mock is all
that the command can reach. Each request's body is appended to REQUESTS as a line. The mock speaks
the Responses API (Codex, pi), Chat Completions (OpenCode) and the Gemini API.

The mock answers "Answer to: PROMPT", or the text of the file REQUESTS.answer if there is one.
Before that it makes one tool call for each line `call NAME {json}` of the prompt, in order. With a
line `use N tokens`, it reports that usage for its first step, which makes a host compact.
"""

import json
import re
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

PORT = 8765
"""Always free, since the namespace is new."""

TOOL_RESULT = object()


class Step(NamedTuple):
    """The model's output: `text`, or a call of `tool`."""

    text: str | None = None
    tool: str | None = None
    arguments: str | None = None
    tokens: int = 1


def next_step(history, has_tools, fixed_answer):
    """Choose the output. `history` holds the user's texts and a `TOOL_RESULT` for each result."""
    prompt, results = "", 0
    for entry in history:
        if entry is TOOL_RESULT:
            results += 1
            continue
        # What a host or a hook adds to a prompt opens with a bracket or a heading.
        text = re.sub(r"(?s)<hook_context>.*?</hook_context>", "", entry).strip()
        if text and not text.startswith(tuple("[<#(")):
            prompt, results = text, 0
    calls = re.findall(r"(?m)^call (\w+) (.*)$", prompt) if has_tools else []
    usage = re.search(r"(?m)^use (\d+) tokens$", prompt)
    tokens = int(usage[1]) if usage and has_tools and not results else 1
    if results < len(calls):
        return Step(None, *calls[results], tokens)
    return Step(fixed_answer or f"Answer to: {prompt.partition(chr(10))[0]}", tokens=tokens)


def texts_of(item):
    content = item.get("content") or []
    return [content] if isinstance(content, str) else [b.get("text", "") for b in content]


def openai_history(items):
    for item in items:
        if item.get("role") == "user":
            yield from texts_of(item)
        elif item.get("role") == "tool" or item.get("type", "").endswith("_call_output"):
            yield TOOL_RESULT


def gemini_history(contents):
    for part in (part for each in contents if each["role"] == "user" for part in each["parts"]):
        yield TOOL_RESULT if "functionResponse" in part else part.get("text", "")


def tools_of(request):
    """List a request's tools. Codex sends its newer models theirs as an input item."""
    items = [request, *request.get("input", ())]
    return [tool for item in items for tool in item.get("tools") or ()]


def responses_tool(name, tools):
    """Find a tool. Hosts prefix an MCP tool's name, or put the tool in a namespace."""
    for tool in tools:
        if tool.get("name") == name or tool.get("name", "").endswith(f"__{name}"):
            return {"name": tool["name"]}
        if any(inner["name"] == name for inner in tool.get("tools", [])):
            return {"name": name, "namespace": tool["name"]}
    return {"name": name}


def responses_events(step, request):
    unique = uuid.uuid4().hex
    ids = {"id": f"fc_{unique}", "call_id": f"call_{unique}"}
    if step.tool is None:
        text = {"type": "output_text", "text": step.text, "annotations": []}
        item = {"type": "message", "id": f"msg_{unique}", "role": "assistant", "content": [text]}
    elif isinstance(free_text := json.loads(step.arguments), str):
        item = {"type": "custom_tool_call", **ids, "name": step.tool, "input": free_text}
    else:
        tool = responses_tool(step.tool, tools_of(request))
        item = {"type": "function_call", **ids, "arguments": step.arguments, **tool}
    usage = {"input_tokens": step.tokens, "output_tokens": 1, "total_tokens": step.tokens + 1}
    response = {"id": f"resp_{unique}", "status": "completed", "usage": usage}
    yield {"type": "response.created", "response": {"id": response["id"]}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}}
    for part in item.get("content", []):
        place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
        yield {"type": "response.output_text.delta", **place, "delta": part["text"]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": response | {"output": [item]}}


def chat_events(step):
    delta, finish = {"content": step.text}, "stop"
    if step.tool:
        function = {"name": step.tool, "arguments": step.arguments}
        call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function"}
        delta, finish = {"tool_calls": [call | {"function": function}]}, "tool_calls"
    usage = {"prompt_tokens": step.tokens, "completion_tokens": 1, "total_tokens": step.tokens + 1}
    yield {"choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}


def gemini_response(step):
    part = {"text": step.text}
    if step.tool:
        part = {"functionCall": {"name": step.tool, "args": json.loads(step.arguments)}}
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": step.tokens, "totalTokenCount": step.tokens + 1},
    }


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if ":countTokens" in self.path:
            return self._send("application/json", '{"totalTokens": 1}')
        with open(self.server.requests, "ab", buffering=0) as file:
            file.write(json.dumps(request).encode() + b"\n")
        if "contents" in request:
            history = gemini_history(request["contents"])
        else:
            history = openai_history(request.get("input") or request["messages"])
        fixed = Path(f"{self.server.requests}.answer")
        step = next_step(history, tools_of(request), fixed.exists() and fixed.read_text())
        if ":generateContent" in self.path:
            return self._send("application/json", json.dumps(gemini_response(step)))
        if "contents" in request:
            events = [gemini_response(step)]
        else:
            events = responses_events(step, request) if "input" in request else chat_events(step)
        return self._send("text/event-stream", "".join(map(server_sent, events)))

    def _send(self, content_type, body):
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


if __name__ == "__main__":
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    server.requests = sys.argv[1]
    threading.Thread(target=server.serve_forever, daemon=True).start()
    sys.exit(subprocess.call(sys.argv[2:]))
