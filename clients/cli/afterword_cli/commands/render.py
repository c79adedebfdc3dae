"""Render Markdown and tool calls for an editor that shows the JavaScript client's transcript.

It answers each line of JSON on stdin with one on stdout, and needs no daemon.
"""

import argparse
import sys

from afterword_cli.ui.rendering.requests import answer


def configure(parser: argparse.ArgumentParser) -> None:
    """Add nothing: this command has no options of its own."""


def run(args: argparse.Namespace) -> None:
    for line in sys.stdin.buffer:
        print(answer(line), flush=True)
