"""OTLP/HTTP with binary protobuf: one request and its answer.

It is built on OpenTelemetry's message classes rather than its SDK's exporter, which obeys
`OTEL_*` variables, retries in a blocking loop and does not report what the collector accepted.
"""

import contextlib
import gzip
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any

import httpx
import trio
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue

from afterword_daemon.config import SharingConfig
from afterword_daemon.sharing.verdicts import Verdict, judge
from afterword_schemas import __version__, codec
from afterword_schemas.sharing import LogRecord

_TIMEOUT_SECONDS = 30
_MAX_ANSWER_BYTES = 2**20
# Protobuf parsers stop at 100 levels, and a JSON level takes three. Deeper data goes as JSON text.
_MAX_DEPTH = 24


def encode_request(resource: Mapping[str, str], records: Sequence[LogRecord]) -> bytes:
    request = ExportLogsServiceRequest()
    logs = request.resource_logs.add()
    for key, text in resource.items():
        _fill(logs.resource.attributes.add(key=key).value, text)
    scope = logs.scope_logs.add()
    scope.scope.name, scope.scope.version = "afterword", __version__
    for record in records:
        nanoseconds = record.time * 1_000_000
        encoded = scope.log_records.add(
            time_unix_nano=nanoseconds if 0 <= nanoseconds < 2**64 else 0,
            observed_time_unix_nano=time.time_ns(),
        )
        _fill(encoded.body, record.body)
        for key, value in record.attributes.items():
            _fill(encoded.attributes.add(key=key).value, value)
    return gzip.compress(request.SerializeToString(), compresslevel=6)


class Collector:
    """Talks to the configured endpoint only: no proxy from the environment, and no redirect."""

    def __init__(self, config: SharingConfig) -> None:
        self._endpoint = config.endpoint or ""
        self._client = httpx.AsyncClient(
            headers=config.headers,
            timeout=None,
            trust_env=False,
            verify=ssl.create_default_context(),
        )
        self._client.headers.update(
            {
                "Content-Type": "application/x-protobuf",
                "Content-Encoding": "gzip",
                "User-Agent": f"afterword/{__version__}",
            }
        )

    async def send(self, request: bytes, count: int) -> Verdict:
        """Post an encoded request of `count` records."""
        try:
            with trio.fail_after(_TIMEOUT_SECONDS):
                async with self._client.stream("POST", self._endpoint, content=request) as answer:
                    body = b""
                    async with contextlib.aclosing(answer.aiter_bytes()) as parts:  # type: ignore[type-var]
                        async for part in parts:
                            body += part
                            if len(body) > _MAX_ANSWER_BYTES:
                                break
        except trio.TooSlowError:
            return Verdict(True, problem=f"The collector did not answer in {_TIMEOUT_SECONDS} s.")
        except (httpx.HTTPError, OSError) as error:
            cause = str(error) if isinstance(error, httpx.ConnectError) else type(error).__name__
            return Verdict(True, problem=f"The collector cannot be reached: {cause}.")
        return judge(answer.status_code, answer.headers, body, count)

    async def aclose(self) -> None:
        await self._client.aclose()


def _fill(target: AnyValue, value: Any, depth: int = 0) -> None:
    if isinstance(value, str):
        target.string_value = value
    elif isinstance(value, bool):
        target.bool_value = value
    elif isinstance(value, float):
        target.double_value = value
    elif isinstance(value, int) and -(2**63) <= value < 2**63:
        target.int_value = value
    elif value is None:
        target.SetInParent()
    elif isinstance(value, int) or depth == _MAX_DEPTH:
        target.string_value = codec.encode(value).decode()
    elif isinstance(value, list):
        target.array_value.SetInParent()
        for member in value:
            _fill(target.array_value.values.add(), member, depth + 1)
    else:
        target.kvlist_value.SetInParent()
        for key, member in value.items():
            _fill(target.kvlist_value.values.add(key=key).value, member, depth + 1)
