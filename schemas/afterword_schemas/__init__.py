"""The wire contract: types, the method table and error codes.

This module, `errors` and `text` import only the standard library, so that short-lived
commands such as the prompt hook can use them without paying for msgspec.
"""

__version__ = "0.3.0"
PROTOCOL_VERSION = 1
