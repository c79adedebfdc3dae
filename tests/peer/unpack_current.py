"""Unpack DSH's libraries from its makers' wheel: `python unpack_current.py WHEEL FOLDER`.

npm has no release of DSH's persistence packages after 0.1.0-rc.8, but the executable in the wheel
`deepseek-harness-runtime-bin` embeds them. It is only read: run, it would send telemetry.
"""

import json
import posixpath
import struct
import sys
import zipfile
from pathlib import Path


def asset(executable, name):
    """Node stores each asset as a length, the name, a length and the bytes."""
    label = struct.pack("<Q", len(name)) + name
    start = executable.rindex(label) + len(label)
    (size,) = struct.unpack_from("<Q", executable, start)
    return memoryview(executable)[start + 8 : start + 8 + size]


def unpack(wheel, folder):
    with zipfile.ZipFile(wheel) as archive:
        executable = archive.read(max(archive.infolist(), key=lambda member: member.file_size))
    places = json.loads(bytes(asset(executable, b"__pkg_manifest__")))["offsets"]
    contents = asset(executable, b"__pkg_archive__")
    root = posixpath.commonpath(places)
    for name, (offset, size) in places.items():
        path = Path(folder, posixpath.relpath(name, root))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents[offset : offset + size])


if __name__ == "__main__":
    unpack(*sys.argv[1:])
