"""The daemon's diagnostic log. It never holds users' text, and never blocks the daemon."""

import logging
import logging.handlers
import os
import queue
import threading
import traceback
from collections.abc import Callable

_FILE_BYTES = 2**20
_QUEUED_RECORDS = 1000


class _Background(logging.Handler):
    """Writes from a thread, and drops records while nobody reads them."""

    def __init__(self, write: Callable[[str], object]) -> None:
        super().__init__()
        self._write = write
        self._lines: queue.Queue[str | threading.Event] = queue.Queue()
        threading.Thread(target=self._drain, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() < _QUEUED_RECORDS:
            self._lines.put(self.format(record))

    def flush(self) -> None:
        written = threading.Event()
        self._lines.put(written)
        written.wait(0.5)

    def _drain(self) -> None:
        while True:
            line = self._lines.get()
            if isinstance(line, threading.Event):
                line.set()
                continue
            try:
                self._write(line)
            except OSError:
                continue


def start_logging(level: str, file: str | None) -> None:
    """Log to stderr, or to a file of at most 1 MiB with one older copy."""
    if file is None:
        handler = _Background(lambda line: os.write(2, line.encode(errors="replace") + b"\n"))
    else:
        rotating = logging.handlers.RotatingFileHandler(
            file, maxBytes=_FILE_BYTES, backupCount=1, encoding="utf-8", delay=True
        )
        handler = _Background(lambda line: rotating.emit(logging.makeLogRecord({"msg": line})))
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    logging.raiseExceptions = False
    logging.getLogger().addHandler(logging.NullHandler())
    logger = logging.getLogger("afterword_daemon")
    logger.addHandler(handler)
    logger.setLevel(level.upper())


def log_bug(logger: logging.Logger, doing: str, error: BaseException) -> None:
    """Log where an unexpected error came from. Its message is left out: it may quote a user."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s failed with %s\n%s", doing, type(error).__name__, frames.rstrip())
