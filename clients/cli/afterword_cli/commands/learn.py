"""Have a model find the rules that you already typed in this project's conversations.

afterword learn                                  with the agent that you use most here
afterword learn --with codex --since 30d
afterword learn --with "ollama run qwen3"        any command that reads the request on stdin
afterword learn --print                          show the request, and send nothing

It asks before it sends anything. What the model finds is only suggested: you accept each lesson.
"""

import argparse
import contextlib
import sys
import time
from collections.abc import Iterator

from afterword import Client, errors
from afterword_cli.lessons import models, reviewing
from afterword_cli.terminal import filters, output, questions, selection
from afterword_cli.terminal.exits import USAGE, Failure
from afterword_common.escaping import one_line
from afterword_schemas import methods
from afterword_schemas.learning import (
    MAX_REPLY_CHARS,
    LearnBatch,
    Learned,
    PrepareParams,
    SubmitParams,
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--with",
        dest="program",
        metavar="AGENT|COMMAND",
        help=f"{', '.join(models.AGENTS)}, or a shell command",
    )
    parser.add_argument(
        "--since", type=filters.moment, metavar="AGE", help="an age (30d) or a date (2026-12-01)"
    )
    parser.add_argument("--again", action="store_true", help="also read what earlier runs read")
    parser.add_argument("--print", action="store_true", help="show the request, and send nothing")
    parser.add_argument("--cwd", metavar="DIR", help="the project, if it is not the current one")
    questions.add_yes_flag(parser)


def run(args: argparse.Namespace) -> None:
    cwd = selection.required_project(args.cwd)
    if args.program is not None and not args.program.strip():
        raise Failure("--with is empty. Name an agent or a command.", USAGE)
    with Client(args.home) as client:
        client.wait_until_indexed()
        # What is typed after this moment was not counted in the question, so it is not sent.
        params = PrepareParams(cwd, args.since, time.time_ns() // 10**6 + 1, args.again)
        first = client.request(methods.LEARN_PREPARE, params)
        if first.request is None:
            output.warn(
                f"There is nothing new to read in {cwd}. `afterword setup` attaches your agents' "
                "history, and --again reads what earlier runs have read."
            )
        elif args.print:
            for number, batch in enumerate(_batches(client, params, first), 1):
                output.warn(f"Request {number} of {first.batches}:")
                print(batch.request, flush=True)
        else:
            program = args.program.strip() if args.program else _default_program(first)
            _confirm(args, first, program)
            _learn(client, params, first, program)
        if not args.print:
            reviewing.review(client, cwd)


def _default_program(batch: LearnBatch) -> str:
    """Choose the installed agent that already got most of these prompts."""
    if not (installed := models.installed()):
        names = ", ".join(models.AGENTS)
        raise Failure(f"None of {names} is on your PATH. Name a command with --with.")
    counts = {agent.removesuffix("-code"): count for agent, count in batch.prompts.items()}
    return max(installed, key=lambda name: counts.get(name, 0))


def _confirm(args: argparse.Namespace, batch: LearnBatch, program: str) -> None:
    parts = []
    if batch.prompts:
        agents = ", ".join(f"{count:,} from {agent}" for agent, count in batch.prompts.items())
        parts.append(f"{output.counted(sum(batch.prompts.values()), 'prompt')} ({agents})")
    parts += [output.counted(batch.notes, "thumbs-down note")] if batch.notes else []
    listed = ", ".join([*parts, *batch.files])
    output.warn(
        f"This sends {listed and f'{listed} and '}your lessons to `{program}`, "
        f"in {output.counted(batch.batches, 'request')}.\n"
        "Recognised secrets are masked. --print shows the exact text."
    )
    if args.yes:
        return
    if not sys.stdin or not sys.stdin.isatty():
        raise Failure("Nothing was sent. Without a terminal, add --yes.")
    with contextlib.suppress(KeyboardInterrupt):
        if questions.yes_or_no("Send them?"):
            return
    raise Failure("Nothing was sent.")


def _batches(client: Client, params: PrepareParams, batch: LearnBatch) -> Iterator[LearnBatch]:
    """Yield each batch. The next is prepared afterwards, so that it knows this one's proposals."""
    while batch.request is not None:
        yield batch
        if batch.next_cursor is None:
            return
        params.cursor = batch.next_cursor
        batch = client.request(methods.LEARN_PREPARE, params)


def _learn(client: Client, params: PrepareParams, first: LearnBatch, program: str) -> None:
    try:
        for number, batch in enumerate(_batches(client, params, first), 1):
            output.warn(f"Request {number} of {first.batches}: waiting for `{program}`...")
            reply = models.ask(program, batch.request or "")[-MAX_REPLY_CHARS:]
            submitted = SubmitParams(params.cwd, reply, batch.item_ids)
            _report(client.request(methods.LEARN_SUBMIT, submitted))
    except (Failure, errors.InvalidParams, KeyboardInterrupt) as error:
        raise Failure(
            f"{str(error) or 'Interrupted.'}\n"
            "Nothing is lost: the next `afterword learn` continues from here."
        ) from None


def _report(learned: Learned) -> None:
    known = f", and {learned.merged:,} found before" if learned.merged else ""
    output.warn(f"  {output.counted(learned.added, 'new rule')}{known}.")
    for rejection in learned.rejected:
        output.warn(f'  "{one_line(rejection.text, 60)}": {one_line(rejection.reason)}')
    if not learned.read:
        output.warn("  The reply had no real quote, so the next run sends these prompts again.")
