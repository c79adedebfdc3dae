"""Who may reach the page's server, and what it passes on. No browser is needed."""

import json
from urllib.parse import urlsplit

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.logs import turn
from tests.support.wire import eventually, request


def get(url, **headers):
    return httpx.get(url, headers=headers, trust_env=False)


def origin_of(address):
    return f"http://{urlsplit(address).netloc}"


def socket_of(address, origin):
    return connect(address.replace("http", "ws", 1) + "rpc", origin=origin, proxy=None)


def test_files_need_the_token_and_the_right_host_and_origin(address):
    own = origin_of(address)
    assert urlsplit(address).hostname == "127.0.0.1"
    assert "default-src 'self'" in get(address).headers["content-security-policy"]
    assert "javascript" in get(address + "lib/rating.js").headers["content-type"]
    refused = [
        get(f"{own}/"),
        get(f"{own}/main.js"),
        get(address[:-2] + "/"),
        get(address, Host=f"rebound.example:{urlsplit(address).port}"),
        get(address, Origin="http://other.example"),
    ]
    assert [reply.status_code for reply in refused] == [403] * 5
    for path in ("%2e%2e/server.py", "absent.js", "lib/", "%00", "x" * 300):
        assert get(address + path).status_code == 404
    assert httpx.post(address, trust_env=False).status_code == 405


def test_the_socket_needs_the_token_and_the_pages_own_origin(address):
    own = origin_of(address)
    for target, origin in [
        (address, None),
        (address, "null"),
        (address, "http://127.0.0.1:1"),
        (f"{own}/guess/", own),
    ]:
        with pytest.raises(InvalidStatus, match="403"):
            socket_of(target, origin)


def test_a_page_may_leave_while_replies_are_on_their_way(address, rpc):
    """The fixture fails on any traceback."""
    for _ in range(60):
        with socket_of(address, origin_of(address)) as page:
            page.send(json.dumps(request("daemon.info")))
    eventually(lambda: rpc.call("daemon.info")["load"]["connections"] == 1)


def test_only_the_pages_methods_are_passed_on(address, rpc):
    rpc.create("s", turn(1))
    deletion = request("session.delete", {"sessionId": "s"})
    twice = json.dumps(deletion)[:-1] + ', "method": "session.get"}'
    with socket_of(address, origin_of(address)) as page:
        page.send(json.dumps(deletion))
        assert json.loads(page.recv())["error"]["code"] == -32601
        page.send(twice)
        assert json.loads(page.recv())["result"]["header"]["id"] == "s"
    smuggled = json.dumps(request("daemon.info")) + "\n" + json.dumps(deletion)
    for junk in (json.dumps([deletion]), smuggled, b"\0"):
        with socket_of(address, origin_of(address)) as page, pytest.raises(ConnectionClosed):
            page.send(junk)
            page.recv()
    assert rpc.session_ids() == ["s"]
