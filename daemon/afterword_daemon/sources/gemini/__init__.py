"""Gemini CLI: `tmp/<project>/chats/session-*.jsonl`, or one `.json` object in older releases."""

import codecs
import contextlib
import io
import os
import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import msgspec

from afterword_daemon.sources.gemini.history import History
from afterword_daemon.sources.transcripts import content
from afterword_daemon.sources.transcripts.dialect import damaged
from afterword_daemon.sources.transcripts.files import FileSource, new_header, open_bytes
from afterword_schemas.base import Json
from afterword_schemas.sessions import Header

_HASHED_PROJECT = re.compile(r"[/\\][0-9a-f]{64}[/\\]chats[/\\]")


def _as_lines(address: str) -> bytes:
    """An older file in the newer form. It has no lines while Gemini CLI is writing it again."""
    with open_bytes(address) as file:
        data = file.read().removeprefix(codecs.BOM_UTF8)
    try:
        whole = content.decode(content.OBJECT, data)
    except ValueError as error:
        if "truncated" in str(error):
            return b""
        raise damaged(address, f"it is not JSON: {error}") from None
    header = {key: whole.get(key) for key in ("sessionId", "startTime", "kind")}
    title = [{"$set": {"summary": whole["summary"]}}] if "summary" in whole else []
    return msgspec.json.Encoder().encode_lines(
        [header, *content.objects_in(whole.get("messages")), *title]
    )


def _project_root(chats: str) -> str | None:
    """No transcript says where it was made, but this note beside `chats` does."""
    note = os.path.join(os.path.dirname(chats), ".project_root")
    with contextlib.suppress(OSError), open_bytes(note) as file:
        return file.read(4096).decode("utf-8-sig", "replace").strip()
    return None


class Gemini(FileSource):
    agent = "gemini"
    looks_for = "Gemini CLI's tmp/*/chats/session-*.json[l]"
    suffixes = (".jsonl", ".json")
    leaves_copies = True

    def usual_folders(self, environ: Mapping[str, str], user_home: str) -> list[str]:
        return [os.path.join(environ.get("GEMINI_CLI_HOME") or user_home, ".gemini")]

    def roots_in(self, folder: str) -> list[str]:
        return [os.path.join(folder, "tmp"), folder]

    def is_transcript(self, folder: str, name: str) -> bool:
        return name.startswith("session-") or os.path.basename(os.path.dirname(folder)) == "chats"

    def leads_on(self, below_root: list[str]) -> bool:
        return len(below_root) == 1 or ("chats" in below_root[-2:] and len(below_root) <= 3)

    def name_hint(self, session_id: str) -> str:
        return session_id[:8]

    def generation(self, address: str) -> str:
        # Resuming copies a `.json` file, and an upgrade copies the folders that a hash named.
        return f"{int(address.endswith('.jsonl'))} {int(not _HASHED_PROJECT.search(address))}"

    def open(self, address: str) -> BinaryIO:
        return (
            io.BytesIO(_as_lines(address))
            if address.lower().endswith(".json")
            else super().open(address)
        )

    def header_from(self, address: str, records: Iterator[Json]) -> Header | None:
        match first := next(records, {}):
            case {"sessionId": str(session_id), "startTime": started} if session_id:
                chats, parent = os.path.dirname(address), None
                if os.path.basename(os.path.dirname(chats)) == "chats":
                    chats, parent = os.path.split(chats)
                subagent = bool(parent) or first.get("kind") == "subagent"
                time, cwd = content.moment(started), _project_root(chats)
                return new_header(session_id, time, cwd, parent, subagent=subagent)
        return None

    def dialect(self, address: str) -> History:
        return History()
