"""Write feedback as training data, test cases, JSON lines, CSV or Markdown.

kto       a line for each rating: {prompt, completion, label}, in TRL's conversational form
dpo       a line for each better and worse answer to one context: {prompt, chosen, rejected}
sft       a line for each thumbs-up and corrected answer: {prompt, completion}
evals     a promptfoo test case for each thumbs-down, with its context and note
jsonl     a line for each rating, remark and observation, with the conversation up to it
csv       the same without the conversation, for a spreadsheet
markdown  the conversation that --session names, with its feedback, for a bug report
journal   the history, in the format of DSH's feedback plugin
"""

import argparse
import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from afterword import Client, paths
from afterword_cli.export.formats import FORMATS
from afterword_cli.export.reading import Export
from afterword_cli.terminal import exits, filters, output
from afterword_common.files import replacing
from afterword_common.masking import Masker
from afterword_schemas import methods
from afterword_schemas.base import Params

_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", required=True, choices=FORMATS)
    parser.add_argument("-o", "--output", metavar="FILE", help="default: stdout")
    parser.add_argument(
        "--redact",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="mask secrets, as sharing does; only --no-redact leaves them in",
    )
    group = parser.add_argument_group("for kto, dpo, sft and evals")
    group.add_argument(
        "--whole-turn",
        action="store_true",
        help="the completion is all that the agent did for that prompt, tool calls included",
    )
    group.add_argument("--tools", action="store_true", help="add the tools' schemas, as `tools`")
    group.add_argument(
        "--ids", action="store_true", help="add each answer's session and message id"
    )
    filters.add_filters(parser)


def run(args: argparse.Namespace) -> int:
    with Client(args.home) as client:
        export = Export(
            client,
            filters.chosen(client, args),
            output.warn,
            with_tools=args.tools,
            with_ids=args.ids,
            whole_turn=args.whole_turn,
            masker=_masker(client) if args.redact else None,
        )
        with _destination(args.output) as file:
            file.writelines(FORMATS[args.format](export))
    unit = "message" if args.format == "markdown" else "row"
    summary = f"Exported {output.counted(export.rows, unit)}."
    if export.masker is not None and export.masker.count:
        masked = output.counted(export.masker.count, "possible secret")
        summary += f" Masked {masked} (--no-redact keeps them)."
    if args.format == "dpo" and export.unpaired:
        summary += f" {output.counted(export.unpaired, 'rating')} had no partner."
    if export.unreadable:
        summary += f" {export.unreadable:,} could not be read."
    print(summary, file=sys.stderr)
    return exits.FAILED if export.unreadable else exits.OK


def _masker(client: Client) -> Masker:
    try:
        return Masker(client.request(methods.SHARING_STATUS, Params()).redact or [])
    except re.error as error:
        raise exits.Failure(
            f"An entry of `redact` in config.toml is not a regular expression: {error}. "
            "Correct it, then run `afterword stop`."
        ) from None


@contextlib.contextmanager
def _destination(path: str | None) -> Iterator[BinaryIO]:
    """Open the output. An existing file is replaced only by a complete export."""
    if path is None or path == "-":
        yield sys.stdout.buffer
    elif not os.path.basename(path):
        raise exits.Failure("--output needs the name of a file.", exits.USAGE)
    elif path.startswith(_DESCRIPTORS) or (os.path.exists(path) and not os.path.isfile(path)):
        with open(path, "ab") as device:
            yield device
    else:
        target = Path(paths.real(path))
        if not target.parent.is_dir():
            raise exits.Failure(f"There is no folder {target.parent}.")
        with replacing(target) as file:
            # Also if it replaces a file that others could read: masking is only best effort.
            os.chmod(file.name, 0o600)
            yield file
