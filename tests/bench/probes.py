"""A clean environment for a run, and measures taken of a daemon from outside."""

import compileall
import contextlib
import multiprocessing
import os
import re
import resource
import tempfile
import threading
import time
import uuid
from pathlib import Path

import pytest

from tests.bench.servers import connected, timed
from tests.conftest import AGENTS_VARIABLES
from tests.support.logs import mark
from tests.support.needs import ROOT


def prepare_process():
    """Compile the source, as pip does when it installs a wheel, and allow many open files."""
    for folder in ("schemas", "daemon", "clients/python", "clients/cli"):
        compileall.compile_dir(ROOT / folder, quiet=1)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


@contextlib.contextmanager
def empty_user_home():
    """Yield a temporary folder that is `~` meanwhile, with no agent's variables set."""
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", scratch)
        for name in list(os.environ):
            if name.startswith(AGENTS_VARIABLES) or name == "AFTERWORD_HOME":
                patch.delenv(name)
        yield Path(scratch).resolve()


def pings_during(home, work, *arguments, **keywords):
    """The times of another client's appends, and of the work.

    They come from another process, so that this one's decoding does not delay them.
    """
    here, there = multiprocessing.Pipe()
    pinger = multiprocessing.get_context("spawn").Process(target=_ping, args=(home, there))
    pinger.start()
    try:
        here.recv()
        took = timed(work, *arguments, **keywords)
        here.send("stop")
        return here.recv(), took
    finally:
        pinger.kill()
        pinger.join()


def _ping(home, pipe):
    session_id, times = str(uuid.uuid4()), []
    with connected(home) as client:
        client.create(session_id)
        pipe.send("ready")
        while not times or not pipe.poll(0.02):
            times.append(
                timed(client.call, "session.append", sessionId=session_id, events=[mark(0)])
            )
    pipe.send(times)


@contextlib.contextmanager
def memory_samples(process):
    """A list that fills with the MiB in use by the process and its children together."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(0.05):
            samples.append(sum(map(_resident_kib, _family(process.pid))) / 1024)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        done.set()
        sampler.join()


def idle_cpu(process, seconds):
    """Percent of one core, once the process has had time to settle."""

    def used():
        stats = (_proc(pid, "stat").rpartition(")")[2].split() for pid in _family(process.pid))
        return sum(int(ticks) for each in stats for ticks in each[11:15]) / os.sysconf("SC_CLK_TCK")

    time.sleep(3)
    before = used()
    time.sleep(seconds)
    return (used() - before) / seconds * 100


def _family(pid):
    yield pid
    with contextlib.suppress(FileNotFoundError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            for child in _proc(pid, f"task/{thread}/children").split():
                yield from _family(int(child))


def _resident_kib(pid):
    found = re.search(r"VmRSS:\s+(\d+)", _proc(pid, "status"))
    return int(found[1]) if found else 0


def _proc(pid, name):
    """Empty if the process has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_text()
    return ""
