"""Run the daemon: own the home, and listen on its socket.

Other commands and the clients start it by themselves when they need it.
"""

import argparse

from afterword_daemon.main import serve

_CONFIG_FLAGS: dict[str, tuple[type, str]] = {
    "flush_interval_ms": (int, "how soon an append reaches the disk"),
    "max_message_bytes": (int, "the longest request"),
    "max_note_bytes": (int, "the longest note on a rating"),
    "idle_exit_seconds": (float, "with --detach, stop after this long without a connection"),
    "log_level": (str, "debug, info, warning or error"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--stdio", action="store_true", help="also serve stdin and stdout, and stop when stdin ends"
    )
    mode.add_argument(
        "--detach", action="store_true", help="go into the background, and log to HOME/daemon.log"
    )
    settings = parser.add_argument_group("flags that override config.toml")
    for key, (kind, summary) in _CONFIG_FLAGS.items():
        metavar = "LEVEL" if kind is str else "N"
        settings.add_argument(
            f"--{key.replace('_', '-')}", type=kind, metavar=metavar, help=summary
        )


def run(args: argparse.Namespace) -> int:
    flags = {key: getattr(args, key) for key in _CONFIG_FLAGS if getattr(args, key) is not None}
    return serve(args.home, stdio=args.stdio, detach=args.detach, flags=flags)
