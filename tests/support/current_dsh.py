"""Current DSH's libraries, which are stricter than the release whose format we write."""

import json
import os
import subprocess

from tests.support import needs
from tests.support.wire import PATIENCE


def libraries():
    """The folder whose node_modules holds `@deepseek-ai/dsh-*`."""
    folder = needs.ROOT / ".ci/.tools/dsh"
    return folder if (folder / "VERSION").exists() else needs.missing("needs .ci/install/dsh")


def upgraded(home, *session_ids):
    """Each flushed session's events in DSH's newest format. Fails if DSH refuses any of them."""
    done = subprocess.run(
        [needs.node(22), needs.ROOT / "tests/peer/open_current.mjs", libraries(), home],
        input=json.dumps(session_ids).encode(),
        capture_output=True,
        env=os.environ | {"DSH_HOME": str(home)},
        timeout=PATIENCE,
    )
    assert done.returncode == 0, done.stderr.decode()
    results = json.loads(done.stdout)
    assert [result["refusal"] for result in results if "refusal" in result] == []
    return [result["events"] for result in results]
