"""Files and processes on Linux and macOS. Reach it through `system`."""

import sys

assert sys.platform != "win32"

import contextlib
import fcntl
import os
import resource
import signal
import stat
from collections.abc import Callable

read_at = os.pread
write_at = os.pwrite
replace = os.replace


def open_file(path: str, flags: int) -> int:
    # A regular file ignores O_NONBLOCK. Without it, a FIFO would wait for its other end.
    return os.open(path, flags | os.O_NONBLOCK, 0o600)


def sync_to_disk(fd: int) -> None:
    if sys.platform == "darwin":
        # There `fsync` stops at the drive's cache. Some file systems offer nothing stronger.
        with contextlib.suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
    os.fsync(fd)


def sync_folder(path: str) -> None:
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        sync_to_disk(fd)
    finally:
        os.close(fd)


def is_in_use(error: OSError) -> bool:
    """Return whether an open file may have caused `error`, which never happens on POSIX."""
    return False


def retry_if_in_use(change: Callable[..., object], *paths: str) -> None:
    """Call `change` to move or remove the paths."""
    change(*paths)


def make_private_folder(path: str) -> None:
    """Create the folder if needed, and set the umask so that all later files are private too."""
    os.umask(0o077)
    with contextlib.suppress(FileExistsError):
        os.makedirs(path)


def permission_problem(folder: str) -> str | None:
    """Return an error message if another user could create files in the folder, otherwise None."""
    status = os.lstat(folder)
    if status.st_uid != os.geteuid():
        return f"{folder} belongs to another user. Choose a home of your own."
    if status.st_mode & 0o022:
        return f"Other users may write to {folder}. Run: chmod 700 {folder}"
    return None


def readable_by_others(folder: str) -> list[str]:
    """Return the names in the folder that other users can read."""
    if not os.stat(folder).st_mode & (stat.S_IXGRP | stat.S_IXOTH):
        return []
    return sorted(
        entry.name
        for entry in os.scandir(folder)
        if not entry.is_symlink() and entry.stat().st_mode & (stat.S_IRGRP | stat.S_IROTH)
    )


def kill_advice(pid: int | None) -> str:
    """Return advice on ending a daemon that does not respond."""
    return (
        f"If it is suspended, run `kill -CONT {pid}`. Otherwise `kill {pid}` flushes and ends it."
    )


def raise_open_file_limit() -> int:
    """Raise the soft limit on open files as far as is useful, and return it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 8192 if hard == resource.RLIM_INFINITY else min(hard, 8192)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return wanted


def tune_allocator() -> None:
    """Make glibc free large blocks. Otherwise a huge message permanently grows a thread's heap."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        # Larger than one page of a read, whose buffers are worth reusing.
        mallopt(mmap_threshold, 6 * 2**20)
        mallopt(trim_threshold, 16 * 2**20)


def stop_signals() -> list[int]:
    """Return the signals that stop the daemon. Under `nohup`, SIGHUP stays ignored."""
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]
    return [signal.SIGTERM, signal.SIGINT, *hang_up]


def detach(run: Callable[[Callable[[], None]], int]) -> int:
    """Call `run` in a background process, passing it a function to call when it is ready.

    The caller's process gets 0 at that moment, or the exit code of a `run` that ended sooner.
    Until then the two share stderr.
    """
    wait_end, ready_end = os.pipe()
    if child := os.fork():
        os.close(ready_end)
        if os.read(wait_end, 1):
            return 0
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    os.close(wait_end)
    os.setsid()
    os.chdir("/")

    def leave_starter() -> None:
        null = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1, 2):
            os.dup2(null, fd)
        os.close(null)
        with contextlib.suppress(BrokenPipeError), open(ready_end, "wb", buffering=0) as ready:
            ready.write(b"!")

    return run(leave_starter)
