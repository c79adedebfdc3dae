"""Write feedback as training data, JSON lines or CSV.

kto      a line for each rating: {prompt, completion, label}, in TRL's conversational form
dpo      a line for each thumbs-up and thumbs-down on one context: {prompt, chosen, rejected}
jsonl    a line for each rating, remark and observation, with the conversation up to it
csv      the same without the conversation, for a spreadsheet
journal  the history, in the format of DSH's feedback plugin
"""

import argparse
import contextlib
import os
import shutil
import sys
from collections.abc import Iterator
from typing import BinaryIO

from afterword import Client, paths
from afterword_cli import exits, filters, output
from afterword_cli.export.formats import FORMATS, Export

_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", required=True, choices=FORMATS)
    parser.add_argument("-o", "--output", metavar="FILE", help="default: stdout")
    parser.add_argument(
        "--tools", action="store_true", help="add the tools' schemas to kto and dpo, as `tools`"
    )
    filters.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    with Client(args.home) as client:
        export = Export(client, filters.chosen(client, args), args.tools, output.warn)
        with _destination(args.output) as file:
            file.writelines(FORMATS[args.format](export))
    summary = f"Exported {output.counted(export.rows, 'row')}."
    if args.format == "dpo":
        summary += f" {output.counted(export.unpaired, 'rating')} had no partner."
    if export.unreadable:
        summary += f" {export.unreadable:,} could not be read."
    print(summary, file=sys.stderr)
    return exits.FAILED if export.unreadable else exits.OK


@contextlib.contextmanager
def _destination(path: str | None) -> Iterator[BinaryIO]:
    """A file that is there already is replaced only by a whole export."""
    if path is None or path == "-":
        yield sys.stdout.buffer
    elif not os.path.basename(path):
        raise exits.Failure("--output needs the name of a file.", exits.USAGE)
    elif path.startswith(_DESCRIPTORS) or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "ab") as device:
            yield device
    else:
        path = paths.real(path)
        partial = f"{path}.{os.getpid()}.part"
        if not os.path.isdir(os.path.dirname(path)):
            raise exits.Failure(f"There is no folder {os.path.dirname(path)}.")
        try:
            with open(partial, "xb") as file:
                if os.path.exists(path):
                    shutil.copymode(path, partial)
                yield file
            os.replace(partial, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(partial)
