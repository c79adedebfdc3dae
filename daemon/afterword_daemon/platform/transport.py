"""How clients reach the daemon: a Unix socket or a named pipe, and stdio. Never a TCP port.

This picks the platform's implementation of the parts that need trio, as `system` does for the rest.
"""

import sys

from afterword_daemon.platform.streams import Listener, Stream

if sys.platform == "win32":
    from afterword_daemon.platform.windows_streams import PipeListener as HomeListener
    from afterword_daemon.platform.windows_streams import StdioStream
else:
    from afterword_daemon.platform.posix_streams import SocketListener as HomeListener
    from afterword_daemon.platform.posix_streams import StdioStream

__all__ = ["HomeListener", "Listener", "StdioStream", "Stream"]
