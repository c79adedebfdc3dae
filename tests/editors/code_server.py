"""The packed extension in a real code-server that has no network, shown in Chromium."""

import contextlib
import json
import os
import re
import select
import signal
import socket
import socketserver
import subprocess
import tempfile
import threading
from pathlib import Path

from tests.support import needs
from tests.support.browser import chromium
from tests.support.wire import PATIENCE, eventually

SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "telemetry.telemetryLevel": "off",
    "extensions.autoCheckUpdates": False,
    "git.enabled": False,
}


def packed():
    """Built as the docs say."""
    needs.node(22)
    folder = needs.npm_packages("clients/vscode")
    done = subprocess.run(["npm", "run", "package"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder / "dist/afterword.vsix"


class Workbench:
    def __init__(self, page):
        self.page = page
        self.expect = needs.module("playwright.sync_api").expect
        self.expect.set_options(timeout=PATIENCE * 1000)
        page.set_default_timeout(PATIENCE * 1000)
        self.box = page.locator(".quick-input-widget")
        self.rows = page.locator(".sidebar .monaco-list-row")
        in_front = page.locator("iframe.webview:visible").first
        self.tab = in_front.content_frame.frame_locator("#active-frame")

    def status(self, name):
        return self.page.locator(f'[id="afterword.afterword.{name}"]')

    def button(self, name):
        """Find a button in the tab that is in front."""
        return self.tab.get_by_role("button", name=name, exact=True)

    def shows(self, title):
        """Wait until the tab with this title is in front."""
        self.expect(self.page.locator(".tab.active")).to_contain_text(title)
        self.expect(self.page.locator("iframe.webview:visible")).to_have_count(1)

    def names(self, thumb, pattern):
        """Its tooltip is also its label."""
        label = re.compile(pattern, re.DOTALL)
        self.expect(self.status(thumb)).to_have_attribute("aria-label", label)

    def notice(self, words):
        """A notification. Its toast may have gone by now, so it is read from their list."""
        if not self.page.locator(".notifications-center.visible").count():
            self.page.locator('[id="status.notifications"]').click()
        row = self.page.locator(".notifications-center .monaco-list-row", has_text=words)
        self.expect(row).to_be_visible()
        return row

    def press(self, words, button):
        self.notice(words).get_by_role("button", name=button, exact=True).click()

    def run(self, command):
        """A tab that has just opened may take the focus late, which closes the palette."""
        field = self.box.get_by_role("textbox").or_(self.box.get_by_role("combobox"))
        row = self.box.locator(".monaco-list-row", has_text=command).first

        def has_run():
            self.page.locator(".statusbar").click(position={"x": 400, "y": 5})
            self.page.keyboard.press("F1")
            with contextlib.suppress(needs.module("playwright.sync_api").TimeoutError):
                field.fill(f">{command}", timeout=10_000)
                row.click(timeout=10_000)
                return True
            return False

        eventually(has_run)

    def choose(self, words):
        self.box.locator(".monaco-list-row", has_text=words).first.click()

    def type(self, seen, text, key="Enter"):
        """Into the box that shows `seen`."""
        self.expect(self.box).to_be_visible()
        self.expect(self.box).to_contain_text(seen)
        self.box.locator(".quick-input-box input").fill(text)
        if key:
            self.page.keyboard.press(key)


@contextlib.contextmanager
def workbench(folder, workspace):
    """As when started from a desktop, its PATH leads to no `afterword`."""
    tools = needs.ROOT / ".ci/.tools/code-server/bin"
    if not (tools / "code-server").exists():
        needs.missing("needs code-server: run .ci/install/vscode")
    user_settings = folder / "data/User/settings.json"
    user_settings.parent.mkdir(parents=True)
    user_settings.write_text(json.dumps(SETTINGS))
    environ = {name: os.environ[name] for name in ("HOME", "AFTERWORD_HOME")}
    environ |= {"PATH": f"{tools}:/usr/bin:/bin", "EXTENSIONS_GALLERY": "{}", "SHELL": "/bin/sh"}
    command = [
        needs.program("unshare"),
        "-n" if os.geteuid() == 0 else "-rn",
        tools / "code-server",
    ]
    command += ["--user-data-dir", folder / "data", "--extensions-dir", folder / "extensions"]
    subprocess.run([*command, "--install-extension", packed()], env=environ, check=True)
    with contextlib.ExitStack() as stack:
        # A socket's path must be short.
        path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "server.sock")
        command += ["--auth", "none", "--socket", path, "--session-socket", path.with_name("ipc")]
        command += ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"]
        server = stack.enter_context(subprocess.Popen(command, env=environ, start_new_session=True))
        stack.callback(os.killpg, server.pid, signal.SIGKILL)
        eventually(path.exists)
        port = stack.enter_context(_forwarded(path))
        # The page is the editor's own, so whatever is not for this server goes to a closed door.
        closed = stack.enter_context(socket.socket())
        closed.bind(("127.0.0.1", 0))
        proxy = {"server": f"127.0.0.1:{closed.getsockname()[1]}", "bypass": "127.0.0.1"}
        page = stack.enter_context(chromium()).new_context(proxy=proxy).new_page()
        bench = Workbench(page)
        page.goto(f"http://127.0.0.1:{port}/?folder={workspace}")
        yield bench


@contextlib.contextmanager
def _forwarded(path):
    """A loopback port that leads to the socket, since Chromium cannot open one."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as inner, contextlib.suppress(OSError):
                inner.connect(str(path))
                other = {inner: self.request, self.request: inner}
                while True:
                    for ready in select.select(other, [], [])[0]:
                        if not (data := ready.recv(1 << 20)):
                            return
                        other[ready].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_address[1]
        server.shutdown()
