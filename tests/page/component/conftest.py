"""<afterword-rating> in a plain page, in each browser. One daemon serves all of the tests."""

import contextlib
import functools
import http.server
import json
import threading
import uuid
from pathlib import Path
from urllib.parse import quote

import pytest

from tests.support import browser as support
from tests.support import daemons, needs
from tests.support.logs import turns
from tests.support.wire import RpcError


class _Host(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return (
            str(Path(__file__).with_name("host.html"))
            if path == "/"
            else super().translate_path(path)
        )

    def do_POST(self):
        method, params = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with contextlib.closing(self.server.daemon.connect()) as rpc:
            try:
                status, result = 200, rpc.call(method, **params)
            except RpcError as error:
                status, result = 503, error.message
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(result).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(
    scope="module", params=[support.chromium, support.firefox], ids=["chromium", "firefox"]
)
def browser(request):
    with request.param() as running:
        yield running


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    handler = functools.partial(_Host, directory=needs.ROOT / "clients/js/src")
    with (
        contextlib.closing(daemons.Daemon(tmp_path_factory.mktemp("home"))) as daemon,
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
    ):
        server.daemon = daemon
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


class Session:
    """A new one with the answers a1 to a3."""

    def __init__(self, rpc):
        self.id = str(uuid.uuid4())
        rpc.create(self.id, turns(3))
        self.rate = functools.partial(rpc.rate, self.id)
        self.items = functools.partial(rpc.ratings, self.id)

    def stored(self):
        return [(each["rating"], each.get("note"), each.get("category")) for each in self.items()]


@pytest.fixture
def session(host):
    return Session(host.daemon.rpc)


@pytest.fixture(scope="module")
def tab(browser):
    """Opening one takes Firefox seconds, so it is used again."""
    return browser.new_context().new_page()


@pytest.fixture
def mount(tab, host, session, expect):
    faults = []

    def mount(ids=("a1",), page=tab, **options):
        wanted = json.dumps({"ids": ids, "sessionId": session.id, **options})
        page.goto("about:blank")
        page.goto(f"http://127.0.0.1:{host.server_port}/#{quote(wanted)}")
        expect(page).to_have_title("ready")
        return page

    def on_error(error):
        faults.append(error)

    tab.on("pageerror", on_error)
    yield mount
    tab.remove_listener("pageerror", on_error)
    assert faults == []
