"""The named pipe: who may open it, and whom a client trusts."""

import _winapi
import contextlib
import json
import subprocess
from pathlib import Path

import pytest
import win32file
import win32pipe
import win32security

from afterword import Client, errors, link
from afterword_common import win32
from afterword_common.home import resolve_home, socket_path
from tests.support import needs
from tests.support.daemons import write_config
from tests.support.wire import PATIENCE, line, request

GUESTS = "S-1-5-32-546"


@contextlib.contextmanager
def another_users_pipe(home):
    """Open to everyone, at the home's address. Naming another owner needs Wine, or a privilege."""
    attributes = win32security.SECURITY_ATTRIBUTES()
    attributes.SECURITY_DESCRIPTOR = (
        win32security.ConvertStringSecurityDescriptorToSecurityDescriptor(
            f"O:{GUESTS}D:(A;;FA;;;WD)", 1
        )
    )
    name = socket_path(resolve_home(home))
    pipe = win32pipe.CreateNamedPipe(name, _winapi.PIPE_ACCESS_DUPLEX, 0, 9, 99, 99, 0, attributes)
    with contextlib.closing(pipe):
        yield pipe


def test_only_its_owner_is_admitted(daemon):
    wanted = win32security.OWNER_SECURITY_INFORMATION | win32security.DACL_SECURITY_INFORMATION
    with link.connect(str(daemon.home)) as connection:
        found = win32security.GetSecurityInfo(
            connection._handle, win32security.SE_KERNEL_OBJECT, wanted
        )
    access = found.GetSecurityDescriptorDacl()
    admitted = [access.GetAce(index)[-1] for index in range(access.GetAceCount())]
    sids = [found.GetSecurityDescriptorOwner(), *admitted]
    assert list(map(win32security.ConvertSidToStringSid, sids)) == [win32.current_user()] * 2
    assert (daemon.home / "daemon.pipe").read_text() == daemon.rpc.call("daemon.info")["socket"]


def test_another_users_pipe_is_told_nothing_and_stops_a_start(home, cli):
    with another_users_pipe(home) as pipe:
        with pytest.raises(errors.DaemonUnavailable, match="another user"):
            Client(home).info()
        with pytest.raises(win32file.error, match="ReadFile"):
            win32file.ReadFile(pipe, 1)
        assert "taken the pipe" in cli("serve", code=1).stderr


def test_node_does_not_trust_a_pipe_that_a_killed_daemon_named(home):
    write_config(home, "")
    Path(home, "daemon.pipe").write_text(socket_path(resolve_home(home)))
    script = f"""
        import {{ connect }} from {json.dumps((needs.ROOT / "clients/js/src/node.js").as_uri())};
        await connect({json.dumps({"home": str(home), "start": False})})
            .catch((error) => console.log(error.message));
    """
    with another_users_pipe(home):
        words = [needs.node(), "--input-type=module"]
        said = subprocess.run(words, input=script, capture_output=True, text=True, timeout=PATIENCE)
    assert "No daemon is running" in said.stdout, said.stderr


def test_a_wait_can_time_out_or_be_interrupted_and_loses_nothing(daemon):
    with link.connect(str(daemon.home)) as connection:
        for timeout in (0, 0.05):
            with pytest.raises(TimeoutError):
                connection.receive(timeout)
        connection.send(line(request("daemon.info")))
        assert json.loads(connection.receive(PATIENCE))["result"]["pid"] == daemon.process.pid
        connection.interrupt()
        assert connection.receive() == b""
