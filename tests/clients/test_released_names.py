"""What a program written against a release may call is still there, and takes the same params."""

import inspect
import pkgutil

from tests.support import needs


def test_the_python_client_of_the_first_release():
    """A line has a name, then its positional params, then its keyword-only ones with `=`."""
    for line in (needs.ROOT / "tests/data/python-0.1.0.txt").read_text().splitlines():
        name, *params = line.split()
        found = pkgutil.resolve_name(name)
        if inspect.isfunction(found):
            signature = inspect.signature(found)
            positional = ["self"] * ("self" in signature.parameters)
            positional += [each for each in params if not each.endswith("=")]
            keywords = {each[:-1]: each[:-1] for each in params if each.endswith("=")}
            bound = signature.bind(*positional, **keywords).arguments
            assert all(key == value for key, value in bound.items()), line
