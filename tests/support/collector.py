"""An OTLP/HTTP logs receiver on loopback, which decodes real protobuf."""

import contextlib
import gzip
import http.client
import http.server
import math
import threading

from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as service


def plain(value):
    match value.WhichOneof("value"):
        case None:
            return None
        case "array_value":
            return [plain(member) for member in value.array_value.values]
        case "kvlist_value":
            return pairs(value.kvlist_value.values)
        case kind:
            return getattr(value, kind)


def pairs(attributes):
    return {pair.key: plain(pair.value) for pair in attributes}


class Collector(http.server.ThreadingHTTPServer):
    """Answers with each of `script` and then with `answer`.

    An answer is a status, `(status, headers)`, "partial", "drop" or "hang". Bytes are the body of a
    200 that keeps nothing. A request of over `limit` bytes, decompressed, gets `over_limit`.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.endpoint = f"http://127.0.0.1:{self.server_port}/v1/logs"
        self.script, self.answer = [], 200
        self.limit, self.over_limit = math.inf, (413, b"")
        self.requests, self.records, self.resource = [], [], None
        self.answers_by_client = {}
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def process_request(self, request, client):
        self.answers_by_client[client] = self.answer
        super().process_request(request, client)

    def recover(self):
        """Answers 200 from now on, but not to what a daemon sent before it ended."""
        with contextlib.closing(http.client.HTTPConnection(*self.server_address)) as last_in_line:
            last_in_line.request("GET", "/")
            last_in_line.getresponse().read()
        self.answer = 200

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def seqs(self, session_id="s"):
        found = (record["attributes"] for record in self.records)
        return [each["event.seq"] for each in found if each["session.id"] == session_id]


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        collector = self.server
        body = gzip.decompress(self.rfile.read(int(self.headers["Content-Length"])))
        answer = collector.answers_by_client[self.client_address]
        answer = collector.script.pop(0) if collector.script else answer
        collector.requests.append(dict(self.headers))
        if answer == "hang":
            collector.closing.wait()
        if answer in ("hang", "drop"):
            return None
        if isinstance(answer, bytes):
            return self._answer(200, answer)
        if len(body) > collector.limit:
            return self._answer(*collector.over_limit)
        reply = service.ExportLogsServiceResponse()
        if answer == "partial":
            reply.partial_success.rejected_log_records, answer = 2, 200
        status, headers = answer if isinstance(answer, tuple) else (answer, {})
        if status == 200:
            self._keep(service.ExportLogsServiceRequest.FromString(body))
        return self._answer(status, reply.SerializeToString(), **headers)

    def _answer(self, status, body, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _keep(self, request):
        (logs,) = request.resource_logs
        self.server.resource = pairs(logs.resource.attributes)
        self.server.records += [
            {
                "time": record.time_unix_nano // 1_000_000,
                "attributes": pairs(record.attributes),
                "body": plain(record.body),
            }
            for scope in logs.scope_logs
            for record in scope.log_records
        ]

    def log_message(self, *_):
        pass
