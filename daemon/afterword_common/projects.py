"""Finds the checkout that a folder is in. The hook uses this, so it imports nothing slow.

The user's home folder and those above it hold many projects and are not one themselves, even if a
repository of dotfiles makes them a checkout.
"""

import os


def project_of(folder: str) -> str | None:
    """Return the git checkout that an absolute path is in, or else the folder itself."""
    folder = os.path.normpath(folder)
    return find_checkout(folder) or (None if contains_home(folder) else folder)


def find_checkout(folder: str) -> str | None:
    """Return the nearest folder, from this one upward, that has a `.git`."""
    here = os.path.normpath(folder)
    while not os.path.exists(os.path.join(here, ".git")):
        if here == os.path.dirname(here):
            return None
        here = os.path.dirname(here)
    return None if contains_home(here) else here


def contains_home(folder: str) -> bool:
    """Return whether this is the user's home folder, one above it, or the root of a drive."""
    home, real = (
        os.path.join(os.path.normcase(os.path.realpath(path)), "")
        for path in (os.path.expanduser("~"), folder)
    )
    return home.startswith(real) or folder == os.path.dirname(folder)
