"""DSH's own libraries, behind JSON-RPC on stdio."""

import contextlib
import subprocess

from tests.support import needs
from tests.support.wire import PATIENCE, Wire


def peer_command(home):
    return [needs.node(22), needs.npm_packages("tests/peer") / "peer.mjs", home]


@contextlib.contextmanager
def running_peer(home):
    with subprocess.Popen(
        peer_command(home), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        try:
            yield Wire(process.stdout, process.stdin)
            process.stdin.close()
            assert process.wait(PATIENCE) == 0
        finally:
            process.kill()
