"""Folders compare alike on every system, however they are spelled."""

import sqlite3
import unicodedata

import pytest

from afterword_daemon.common import projects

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
