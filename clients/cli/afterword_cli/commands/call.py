"""Send one JSON-RPC request, and print its result as JSON.

  afterword call session.list '{"limit": 3}'
  afterword call session.append - < params.json

`afterword call rpc.discover` lists the methods. The exit code is not 0 for an error, which is
printed as {"error": …}, nor for a result with "ok": false. Appends are flushed before it ends.
"""

import argparse
import codecs
import os
import sys
from typing import Any

from afterword import AfterwordError, Client
from afterword_cli.terminal import exits
from afterword_cli.terminal.output import print_json
from afterword_schemas import codec, methods


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("method", metavar="METHOD")
    parser.add_argument("params", nargs="?", metavar="JSON", help="an object, or - to read stdin")
    parser.add_argument("--json", action="store_true", help="one line, even on a terminal")


def run(args: argparse.Namespace) -> int:
    params = _params(args.params)
    if args.method == methods.SESSION_APPEND.name and isinstance(params, dict):
        params.setdefault("flush", True)
    try:
        with Client(args.home) as client:
            result = client.call(args.method, params)
    except AfterwordError as error:
        if error.number:
            print_json({"error": error.to_json()}, compact=args.json)
        raise
    print_json(result, compact=args.json)
    return exits.FAILED if result.get("ok") is False else exits.OK


def _params(given: str | None) -> Any:
    if given is None:
        return None
    text = sys.stdin.buffer.read() if given == "-" else os.fsencode(given)
    try:
        return codec.decode(text.removeprefix(codecs.BOM_UTF8))
    except (ValueError, RecursionError) as error:
        message = f"The params are not JSON: {error}. In a shell, put them in single quotes."
        raise exits.Failure(message, exits.USAGE) from None
