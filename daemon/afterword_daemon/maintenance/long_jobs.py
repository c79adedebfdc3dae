"""Types shared by the jobs that go through many sessions."""

from collections.abc import Callable

from afterword_schemas import errors

Report = Callable[[int, int], None]
"""Takes `(done, total)`, on the event loop."""

# These errors affect only one session. Any other error, such as a full disk, ends the whole call.
OF_ONE_SESSION = (
    errors.FormatUnsupported,
    errors.InvalidEvent,
    errors.LogCorrupt,
    errors.SeqConflict,
    errors.SessionExists,
    errors.SessionLocked,
    errors.SessionReadOnly,
)
