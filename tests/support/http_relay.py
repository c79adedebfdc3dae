"""Runs a server, and relays JSON lines to it: `http_relay.py PORT COMMAND...`.

A test cannot reach a port in the host's network namespace, but it can reach this program's pipes.
Each input line is `[method, path, body]`, and each output line is the response's body.
"""

import json
import subprocess
import sys
from http.client import HTTPConnection

if __name__ == "__main__":
    with subprocess.Popen(sys.argv[2:], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as server:
        next(line for line in server.stdout if b"listening" in line)
        for line in sys.stdin:
            method, path, body = json.loads(line)
            connection = HTTPConnection("127.0.0.1", int(sys.argv[1]))
            connection.request(method, path, json.dumps(body), {"Content-Type": "application/json"})
            print(json.dumps(json.loads(connection.getresponse().read() or "null")), flush=True)
        server.terminate()
