"""Which project a folder belongs to. The hook uses this, so it imports nothing slow."""

import os


def project_of(folder: str) -> str | None:
    """The git checkout that an absolute path lies in, or else the folder itself.

    The user's home folder and those above it hold many projects and are none, even if a
    repository of dotfiles makes a checkout of them.
    """
    user = os.path.join(os.path.normcase(os.path.realpath(os.path.expanduser("~"))), "")
    start = here = os.path.normpath(folder)
    while True:
        real = os.path.join(os.path.normcase(os.path.realpath(here)), "")
        if user.startswith(real) or here == os.path.dirname(here):
            return None if here == start else start
        if os.path.exists(os.path.join(here, ".git")):
            return here
        here = os.path.dirname(here)
