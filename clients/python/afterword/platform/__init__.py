"""The client's calls that differ by system, picked in one place.

The prompt hook imports this, so it loads nothing that a plain connection does not need.
"""

import sys

if sys.platform == "win32":
    from afterword.platform.windows import Link, spawn_options, try_connect
else:
    from afterword.platform.posix import Link, spawn_options, try_connect

__all__ = ["Link", "spawn_options", "try_connect"]
