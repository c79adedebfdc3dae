"""Things beyond Python. A test that lacks one is skipped, or with AFTERWORD_TEST_ALL=1 fails."""

import functools
import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FORMATS = ROOT / "tests/data/formats"


def missing(reason):
    if os.environ.get("AFTERWORD_TEST_ALL") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def missing_unless_all(reason):
    if os.environ.get("AFTERWORD_TEST_ALL") != "1":
        pytest.skip(reason)


def slow(*values):
    """Mark one case of a parametrized test as slow."""
    return pytest.param(*values, marks=pytest.mark.slow)


def repeats(quick, full):
    """Return how many random cases to try: `full` where slow tests run, and otherwise `quick`."""
    return full if os.environ.get("AFTERWORD_TEST_ALL") == "1" else quick


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or missing(
        f"needs {names[0]} on PATH"
    )


def module(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        return missing(f"needs the Python package {name}")


def linux():
    if sys.platform != "linux":
        pytest.skip("reads /proc or uses prlimit, which only Linux has")


def posix():
    if sys.platform == "win32":
        pytest.skip("uses signals, modes or Unix sockets, which Windows lacks")


def wine():
    """The command that runs Windows Python."""
    python = ROOT / ".ci/.tools/wine/python"
    return python if python.exists() else missing("needs Windows Python: run .ci/install/wine")


def node(major=20):
    path = program("node")
    if _node_major(path) < major:
        missing(f"needs Node {major} or newer")
    return path


def npm_packages(folder):
    if not (ROOT / folder / "node_modules").is_dir():
        missing(f"needs `npm install` in {folder}")
    return ROOT / folder


def corpus(home):
    folder = os.environ.get("AFTERWORD_CORPUS")
    if not folder or not Path(folder, home).is_dir():
        missing(f"needs AFTERWORD_CORPUS to name a folder that holds the DSH recordings {home}")
    return Path(folder, home).resolve()


@functools.cache
def _node_major(path):
    return int(subprocess.check_output([path, "--version"], text=True)[1:].split(".")[0])
