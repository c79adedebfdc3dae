"""Codex and Gemini CLI go on with a conversation in a new file, and leave the old one."""

import json
import os
import shutil

import pytest
import zstandard

from tests.support import agents
from tests.support.reading import dialogue_of


def revert(chat, size):
    """Keeps `size` bytes. Codex names no base if it keeps none."""
    base = {"history_base": {"thread_id": chat.id, "end_byte_offset": size}} if size else {}
    chat.path = chat.store / f"2026/09/22/rollout-2026-09-22T09-00-00-{chat.id}_0199.jsonl"
    chat.path.parent.mkdir()
    chat.begin(**base)


def reverted(user_home):
    chat = agents.Codex(user_home).exchange("q", "a")
    size = chat.path.stat().st_size
    return chat.exchange("wrong", "oops"), chat.path, lambda: revert(chat, size)


def resumed_as(chat, old, data):
    lines = chat.path.read_bytes()
    old.write_bytes(data)
    chat.path.unlink()
    return chat, old, lambda: chat.path.write_bytes(lines)


def decompressed(user_home):
    chat = agents.Codex(user_home).exchange("q", "a")
    packed = zstandard.compress(chat.path.read_bytes())
    return resumed_as(chat, chat.path.with_suffix(".jsonl.zst"), packed)


def converted(user_home):
    chat = agents.Gemini(user_home).exchange("q", "a")
    header, *messages = map(json.loads, chat.path.read_bytes().splitlines())
    whole = json.dumps(header | {"messages": messages}).encode()
    return resumed_as(chat, chat.path.with_suffix(".json"), whole)


def migrated(user_home):
    chat = agents.Gemini(user_home).exchange("q", "a")
    project = chat.path.parent.parent
    hashed = project.rename(chat.store / ("f" * 64))
    return chat, hashed / "chats" / chat.path.name, lambda: shutil.copytree(hashed, project)


def texts(rpc, session_id):
    return [text for _, text in dialogue_of(rpc.events(session_id))]


@pytest.mark.parametrize("case", [reverted, decompressed, converted, migrated])
def test_the_new_file_counts_at_once_even_if_the_old_one_looks_newer(rpc, user_home, case):
    chat, old, go_on = case(user_home)
    rpc.call("daemon.attach", path=str(chat.folder))
    rated = rpc.rate(chat.id, rpc.message_ids(chat.id)[1])
    go_on()
    chat.exchange("two", "2")
    later = chat.path.stat().st_mtime + 60
    os.utime(old, (later, later))
    assert texts(rpc, chat.id) == ["q", "a", "two", "2"]
    assert (rpc.ratings(chat.id), rpc.session_ids()) == ([rated], [chat.id])
    assert texts(rpc, chat.id) == ["q", "a", "two", "2"]


def test_a_codex_revert_of_the_first_turn_keeps_the_ratings(rpc, user_home):
    chat = agents.Codex(user_home).exchange("q", "a")
    rpc.call("daemon.attach", path=str(chat.folder))
    rated = rpc.rate(chat.id, rpc.message_ids(chat.id)[1])
    revert(chat, 0)
    assert texts(rpc, chat.exchange("anew", "yes").id) == ["anew", "yes"]
    assert rpc.ratings(chat.id) == [rated]
    assert texts(rpc, rpc.search()[0]["branch"]) == ["q", "a"]
