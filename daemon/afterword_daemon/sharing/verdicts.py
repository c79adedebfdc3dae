"""Interprets a collector's HTTP response. No I/O.

Records count as delivered only if the collector says so, and are dropped only if it rejects the
records themselves. Any other response points to the endpoint, the token or a temporary failure, so
the records are sent again later.
"""

import contextlib
import email.utils
import time
from collections.abc import Mapping
from typing import NamedTuple

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse

_BAD_RECORDS = (400, 422)
_ADVICE = {
    **dict.fromkeys(range(300, 400), " Redirects are not followed: correct `endpoint`."),
    **dict.fromkeys((401, 403, 407), " Correct the token in `headers`, then run `afterword stop`."),
    **dict.fromkeys((404, 405, 410, 415), " Correct `endpoint`, which usually ends in /v1/logs."),
}


class Verdict(NamedTuple):
    """`problem` never quotes the collector, which might echo a header or an event.

    `split` asks for the same records in smaller requests.
    """

    retry: bool = False
    wait_seconds: float = 0
    refused: int = 0
    split: bool = False
    problem: str | None = None


def judge(status: int, headers: Mapping[str, str], body: bytes, count: int) -> Verdict:
    """Return the verdict on a request of `count` records. `headers` ignores the case of names."""
    answered = f"The collector answered HTTP {status}."
    if 200 <= status < 300:
        return _judge_success(status, headers.get("Content-Type", ""), body, count)
    # OpenTelemetry's own collector reports its size limit as a 400, in Go's words.
    if status == 413 or (status == 400 and b"request body too large" in body):
        if count > 1:
            return Verdict(split=True)
        return Verdict(refused=1, problem=f"{answered} An event too large for it was skipped.")
    if status in _BAD_RECORDS:
        return Verdict(refused=count, problem=f"{answered} {count} records were skipped.")
    wait = _seconds_until(headers.get("Retry-After", ""))
    return Verdict(True, wait, problem=answered + _ADVICE.get(status, ""))


def _judge_success(status: int, content_type: str, body: bytes, count: int) -> Verdict:
    answer = _otlp_answer(content_type, body)
    if answer is None:
        problem = (
            f"The endpoint answered HTTP {status}, but not as an OTLP collector does. It may be "
            "a login page: check `endpoint` and `headers`."
        )
        return Verdict(True, problem=problem)
    refused = min(answer.partial_success.rejected_log_records, count)
    if refused <= 0:
        return Verdict()
    return Verdict(refused=refused, problem=f"The collector rejected {refused} of {count} records.")


def _otlp_answer(content_type: str, body: bytes) -> ExportLogsServiceResponse | None:
    """Parse an OTLP response, or return None. It may be empty, or JSON whatever was sent."""
    with contextlib.suppress(DecodeError):
        answer = ExportLogsServiceResponse.FromString(body)
        # Much plain text parses as protobuf, into fields that OTLP does not have.
        if "protobuf" in content_type or not len(UnknownFieldSet(answer)):
            return answer
    if body.lstrip().startswith(b"{"):
        with contextlib.suppress(json_format.ParseError, UnicodeDecodeError):
            return json_format.Parse(body, ExportLogsServiceResponse())
    return None


def _seconds_until(retry_after: str) -> float:
    """Parse `Retry-After`, which is a number of seconds or a date."""
    try:
        if retry_after.isdigit():
            return float(retry_after)
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return 0
