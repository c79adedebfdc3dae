"""The entry point. The hook runs before every prompt, so it skips the other commands' imports."""

import os
import sys


def main() -> int:
    if sys.flags.ignore_environment:
        # A daemon that this process starts must ignore the project's Python settings too.
        for name in [name for name in os.environ if name.startswith("PYTHON")]:
            del os.environ[name]
    if sys.argv[1:2] == ["hook"]:
        from afterword_cli.hook.run import run_if_plain

        run_if_plain(sys.argv[2:])
    import gc

    # Imports make many objects and no garbage, so collecting meanwhile or at exit only takes time.
    gc.set_threshold(50_000)
    from afterword_cli.main import main as run_command

    code = run_command()
    gc.freeze()
    return code


if __name__ == "__main__":
    sys.exit(main())
