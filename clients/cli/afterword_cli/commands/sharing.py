"""Print exactly what a remark on a session would send to the collector. Nothing is sent.

The first JSON line is the resource, and each later one a log record, after masking. The remark
itself, and the `command/run` event of /feedback, would follow them.
"""

import argparse

from afterword import Client
from afterword_cli.terminal import output, selection
from afterword_schemas import methods
from afterword_schemas.sharing import PreviewParams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=["preview"])
    selection.add_session_argument(parser)
    parser.add_argument("--json", action="store_true", help="the output is JSON in any case")


def run(args: argparse.Namespace) -> None:
    with Client(args.home) as client:
        params = PreviewParams(selection.session_id(client, args.session))
        page, count = client.request(methods.SHARING_PREVIEW, params), 0
        if not page.sends:
            output.warn("A remark on this session would send nothing. It stays on this machine.")
            return
        output.print_json({"resource": page.resource}, compact=True)
        while True:
            for record in page.records:
                output.print_json(record, compact=True)
            count += len(page.records)
            if page.next_cursor is None:
                break
            params.cursor = page.next_cursor
            page = client.request(methods.SHARING_PREVIEW, params)
    output.warn(f"A remark now would send {output.counted(count, 'record')}, and then itself.")
