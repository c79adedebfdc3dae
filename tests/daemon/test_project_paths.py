"""Folders compare alike on every system, however they are spelled."""

import sqlite3
import unicodedata

import pytest

from afterword import Client
from afterword_daemon.common import projects
from tests.support import agents

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "/no/such/café") for form in ("NFC", "NFD"))


@pytest.mark.parametrize(
    ("folder", "path", "covered"),
    [
        (r"C:\proj", r"C:\proj\sub", True),
        ("c:/PROJ/", r"C:\Proj\Sub", True),
        (r"C:\proj", r"\\?\C:\proj\sub", True),
        ("C:\\", r"c:\proj", True),
        (r"C:\ÉTÉ", "c:/e\u0301te\u0301/x", True),
        (r"\\Server\Share", "//server/share/proj", True),
        (r"\\server\share", r"\\?\UNC\server\share\proj", True),
        (r"C:\proj", r"C:\project", False),
        (r"C:\proj", r"D:\proj", False),
        (COMPOSED, DECOMPOSED, True),
        (DECOMPOSED, f"{COMPOSED}/src", True),
        ("/", "/no/such", True),
        ("/no/such/", "/no//such/./x/", True),
        ("/no/such", "/no/Such", False),
        ("/no/such", r"/no/such\sub", False),
        ("/no/such", "/no/such-other", False),
    ],
)
def test_a_folder_covers_what_lies_below_it_in_memory_and_in_sql(folder, path, covered):
    assert projects.is_under(path, projects.spellings(folder)) is covered
    condition, values = projects.under_folder("cwd", folder)
    query = f"SELECT {condition} FROM (SELECT ? AS cwd)"
    database = sqlite3.connect(":memory:")
    assert database.execute(query, [*values, projects.key(path)]).fetchone() == (covered,)
    database.close()
    assert projects.key(projects.key(path)) == projects.key(path)


def test_a_client_can_filter_by_a_folder_of_another_system(daemon, user_home):
    chats = {
        folder: agents.ClaudeCode(user_home, cwd=cwd).exchange("Hi", "Hello")
        for folder, cwd in {"c:/PROJ": r"C:\proj\sub", "/no/such": "/no/such/sub"}.items()
    }
    with Client(daemon.home) as client:
        client.attach(user_home / ".claude")
        for folder, chat in chats.items():
            assert [summary.header.id for summary in client.sessions(cwd=folder)] == [chat.id]
