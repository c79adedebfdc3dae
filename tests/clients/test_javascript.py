"""The JavaScript client, as a user installs it from its tarball."""

import filecmp
import json
import os
import shutil
import subprocess

from afterword_schemas import __version__
from tests.support import needs
from tests.support.daemons import AFTERWORD

SCRIPTS = needs.ROOT / "tests/clients/js"
CLIENT = needs.ROOT / "clients/js"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def tsc():
    return needs.node(), needs.npm_packages("clients/js") / "node_modules/typescript/bin/tsc"


def test_the_client_against_real_daemons(node_project):
    shutil.copy(SCRIPTS / "client.test.js", node_project)
    env = os.environ | {"AFTERWORD_COMMAND": json.dumps(AFTERWORD)}
    run(
        needs.node(), "--test", "--test-timeout=150000", "client.test.js", cwd=node_project, env=env
    )


def test_the_packed_types_catch_mistakes(node_project):
    shutil.copy(SCRIPTS / "usage.ts", node_project)
    run(*tsc(), "--strict", "--noEmit", "--module", "nodenext", "usage.ts", cwd=node_project)


def test_the_committed_types_follow_the_source(tmp_path):
    run(*tsc(), "--outDir", tmp_path, cwd=CLIENT)
    names = sorted(os.listdir(tmp_path))
    assert names == sorted(os.listdir(CLIENT / "types"))
    same, *_ = filecmp.cmpfiles(tmp_path, CLIENT / "types", names, shallow=False)
    assert same == names, "run `npm run types` in clients/js"


def test_the_package_has_the_daemons_version_and_no_dependency():
    package = json.loads((CLIENT / "package.json").read_bytes())
    assert package["version"] == __version__ and "dependencies" not in package
