"""Serves one answer with its thumbs. A real server must also check who the user is."""

import json
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from afterword import AfterwordError, Client

METHODS = {"feedback.rate", "feedback.undo"}
METHODS |= {"messageFeedback.list", "messageFeedback.put", "messageFeedback.delete"}
client = Client()
session = client.create_session()
answer = {"text": "Four.", "sessionId": session}
answer["messageId"] = client.record_turn(session, "Two and two?", answer["text"])


def reply_to(method, params):
    if method == "answer":
        return 200, json.dumps(answer)
    if method == "daemon.info":
        return 200, json.dumps({"limits": client.call(method, {})["limits"]})
    if method not in METHODS or params.get("sessionId") != session:
        return 403, "This page may only rate its own session."
    try:
        return 200, json.dumps(client.call(method, params))
    except AfterwordError as error:
        return 503, str(error)


class Handler(SimpleHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["content-length"]))
        # Any site that the user visits can post to this port.
        if self.headers["origin"] == origin:
            status, body = reply_to(*json.loads(request))
        else:
            status, body = 403, "The request came from another site."
        self.send_response(status)
        self.send_header("content-type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(body.encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
origin = f"http://127.0.0.1:{server.server_port}"
print(f"{origin}/", flush=True)
server.serve_forever()
