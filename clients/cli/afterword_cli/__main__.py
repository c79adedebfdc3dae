"""The entry point. The hook runs before every prompt, so it skips the other commands' imports."""

import sys


def main() -> int:
    if sys.argv[1:2] == ["hook"]:
        from afterword_cli.hook.run import run_if_plain

        run_if_plain(sys.argv[2:])
    from afterword_cli.main import main as run_command

    return run_command()


if __name__ == "__main__":
    sys.exit(main())
