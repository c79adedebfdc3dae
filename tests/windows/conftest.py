"""`native/` runs only in Windows Python, as `.ci/check/wine` does it."""

import sys

collect_ignore = [] if sys.platform == "win32" else ["native"]
