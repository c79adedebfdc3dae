"""Events, and log files made and read without Afterword's help."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import zstandard

from tests.support.needs import FORMATS

CREATED = 1_700_000_000_000
PROJECT = "/work-area/app"


def text(words):
    return [{"type": "text", "text": words}]


def question(words, id, kind="user"):
    data = {"id": id, "role": "user", "content": text(words), "source": {"kind": kind}}
    return {"type": "user/message", "data": data, "surfaceOp": "append"}


def answer(words, id, turn=1, model="m1"):
    source = {"kind": "model", "provider": "test", "model": model}
    content = text(words) if isinstance(words, str) else words
    message = {"id": id, "role": "assistant", "content": content, "source": source}
    data = {"turn": turn, "step": 1, "message": message}
    return {"type": "assistant/message", "data": data, "surfaceOp": "append"}


def tool_result(words, id, call_id="c1"):
    content = [{"type": "tool-result", "toolCallId": call_id, "content": text(words)}]
    source = {"kind": "tool", "callId": call_id}
    message = {"id": id, "role": "user", "content": content, "source": source}
    data = {"turn": 1, "step": 1, "message": message}
    return {"type": "tool/result", "data": data, "surfaceOp": "append"}


def delta(words, turn=1):
    chunk = {"type": "text-delta", "index": 0, "text": words}
    return {"type": "assistant/chunk", "data": {"turn": turn, "step": 1, "chunk": chunk}}


def mark(value):
    """An event that is valid anywhere."""
    return {"type": "test/mark", "data": {"value": value}, "ignorable": True}


def replacing(event, start, end, hidden):
    op = {"op": "replace", "start": start, "end": end}
    return event | {"surfaceOp": op, "sourceEventSeqs": hidden}


def turn(number, asked=None, answered=None, *, model="m1", deltas=()):
    """Six events and the deltas. The messages' ids are q1 and a1 in turn 1, and so on."""
    step = {"turn": number, "step": 1}
    return [
        {"type": "turn/start", "data": {"turn": number}},
        {"type": "step/start", "data": step},
        question(asked or f"question {number}", f"q{number}"),
        *(delta(words, number) for words in deltas),
        answer(answered or f"answer {number}", f"a{number}", number, model),
        {"type": "step/end", "data": step},
        {"type": "turn/end", "data": {"turn": number, "reason": {"kind": "completed"}}},
    ]


def turns(count):
    return [event for number in range(1, count + 1) for event in turn(number)]


def numbered(events, first=0):
    return [{"seq": seq, "time": CREATED + seq, **e} for seq, e in enumerate(events, first)]


def unnumbered(events):
    return [{k: v for k, v in event.items() if k not in ("seq", "time")} for event in events]


def lines(rows):
    return b"".join(json.dumps(row).encode() + b"\n" for row in rows)


def frame(rows):
    data = rows if isinstance(rows, bytes) else lines(rows)
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def header(session_id, version=0, **more):
    fields = {"id": session_id, "createdAt": CREATED, "cwd": PROJECT, "delegationDepth": 0}
    return {"type": "session", "version": version, **fields, **more}


def write_log(home, session_id, *batches, version=0, plain=False, **more):
    """A log in `PROJECT` with a frame for each batch of events. The id must need no escaping."""
    rows, seq = [[header(session_id, version, **more)]], 0
    for batch in batches:
        rows.append(numbered(batch, seq))
        seq += len(batch)
    name = f"session{f'.v{version}' if version else ''}.jsonl{'' if plain else '.zstd'}"
    path = Path(home, "sessions/--work-area-app--", session_id, name)
    Path(home).mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(map(lines if plain else frame, rows)))
    return path


def add_bytes(path, data):
    with open(path, "ab") as file:
        file.write(data)


def log_of(home, folder):
    (path,) = Path(home).glob(f"sessions/*/{folder}/session.jsonl.zstd")
    return path


def frames_of(path):
    """`(offset, text)` of each frame. All must be whole and carry a checksum."""
    data, offset, found = Path(path).read_bytes(), 0, []
    while offset < len(data):
        assert zstandard.get_frame_parameters(data[offset : offset + 18]).has_checksum
        reader = zstandard.ZstdDecompressor().decompressobj()
        found.append((offset, reader.decompress(data[offset:])))
        assert reader.eof
        offset = len(data) - len(reader.unused_data)
    return found


def rows_of(path):
    return [json.loads(row) for _, data in frames_of(path) for row in data.split(b"\n")[:-1]]


def write_sidecar(home, items_by_session):
    owner = {"createdAt": CREATED, "cwd": PROJECT}
    rows = {key: {"session": owner, "items": items} for key, items in items_by_session.items()}
    path = Path(home, "storages/message_feedback.json")
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".tmp").write_text(json.dumps({"tables": {"sessions": rows}}))
    return path.with_suffix(".tmp").replace(path)


def item(message_id, version, time, rating="negative", **more):
    times = {"createdAt": time, "updatedAt": time}
    return {"messageId": message_id, "rating": rating, "version": version, **times, **more}


def put_event(session_id, rated):
    return {"type": "feedback/message-put", "data": {"sessionId": session_id, "item": rated}}


def copy_format(name, folder):
    return Path(shutil.copytree(FORMATS / name, Path(folder, name)))


def expectations(home):
    return [json.loads(path.read_bytes()) for path in sorted(Path(home).glob("expected/*.json"))]


def fingerprint(folder):
    """Every name, byte and modification time under a folder."""
    return {
        str(path): (
            path.stat().st_mtime_ns,
            path.is_file() and hashlib.sha256(path.read_bytes()).digest(),
        )
        for path in [Path(folder), *Path(folder).rglob("*")]
    }


def flip_bit(path, offset):
    with open(path, "r+b") as file:
        file.seek(offset)
        (byte,) = file.read(1)
        file.seek(offset)
        file.write(bytes([byte ^ 4]))


def damage_unseen(path, offset):
    """As a failing disk does it: the file's size and time stay the same."""
    status = os.stat(path)
    flip_bit(path, offset)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
