"""The programs in docs/examples/, and the README's, run as they are."""

import os
import re
import subprocess
import sys
import sysconfig

import pytest

from tests.support import needs
from tests.support.logs import turn
from tests.support.wire import PATIENCE

VSCODE_STAND_IN = """
exports.workspace = { workspaceFolders: [{ uri: { fsPath: process.cwd() } }] };
exports.window = { showInformationMessage: console.log };
exports.commands = { registerCommand: (name, run) => ({ run }) };
"""
VSCODE_HOST = """
const subscriptions = [];
require("./extension.js").activate({ subscriptions });
subscriptions[0].run();
"""


def example(name):
    return (needs.ROOT / "docs/examples" / name).read_text("utf-8")


def run(*command, cwd, **env):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    options = {"env": os.environ | {"PATH": path, **env}, "stdin": subprocess.DEVNULL}
    done = subprocess.run(
        command, cwd=cwd, capture_output=True, text=True, timeout=PATIENCE, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def ratings(rpc):
    return [(entry["rating"], entry.get("note")) for entry in rpc.search()]


@pytest.fixture
def project(rpc, tmp_path):
    """A folder whose last answer has a thumbs-up."""
    folder = (tmp_path / "project").resolve()
    folder.mkdir()
    rpc.create("s", turn(1, answered="五 😀 \ud83d"), cwd=str(folder))
    rpc.create("newer", turn(1), cwd="/elsewhere")
    rpc.rate("s", "a1", "positive")
    return folder


def test_python(rpc, tmp_path):
    readme = (needs.ROOT / "README.md").read_text("utf-8")
    code = re.search(r"(?s)```python\n(.*?)```", readme)[1]
    assert code.count("\n") < 10
    assert "It is 4." in run(sys.executable, "-c", code, cwd=tmp_path)
    assert ratings(rpc) == [("negative", "It is 4.")]


def test_node(rpc, node_project):
    (node_project / "main.js").write_text(example("node.js"))
    assert "It is 4." in run(needs.node(), "main.js", cwd=node_project)
    assert ratings(rpc) == [("negative", "It is 4.")]


def test_stock_vscode_jsonrpc(rpc, project):
    packages = needs.npm_packages("clients/js") / "node_modules"
    (project / "extension.js").write_text(example("vscode-extension.js"))
    (project / "node_modules").mkdir()
    (project / "node_modules/vscode.js").write_text(VSCODE_STAND_IN)
    said = run(needs.node(), "-e", VSCODE_HOST, cwd=project, NODE_PATH=str(packages))
    assert said == "Rated down.\n" and ratings(rpc) == [("negative", None)]


def test_emacs(rpc, project):
    (project / "recipe.el").write_text(
        example("emacs.el") + '(afterword-thumbs-down "是 4")', "utf-8"
    )
    emacs = [needs.program("emacs"), "--batch", "--quick", "--load", "./recipe.el"]
    assert "Rated down." in run(*emacs, cwd=project)
    assert ratings(rpc) == [("negative", "是 4")]


def test_neovim(rpc, project):
    quit_when_done = "lua require('afterword.rpc').in_turn(function() vim.cmd('quitall!') end)"
    (project / "recipe.vim").write_text(example("neovim.vim") + quit_when_done)
    plugin = f"set runtimepath+={needs.ROOT / 'clients/nvim'}"
    nvim = [needs.program("nvim"), "--headless", "--clean", "-n", "--cmd", plugin]
    run(*nvim, "-S", "recipe.vim", cwd=project, XDG_CACHE_HOME=str(project))
    assert ratings(rpc) == [("negative", "It is 4.")]


def test_the_shell(rpc, project):
    needs.program("jq")
    assert '"note": "It is 4."' in run("sh", "-ec", example("shell.sh"), cwd=project)
