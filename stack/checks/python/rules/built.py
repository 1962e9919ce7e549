"""Modules that a build makes, and that git therefore lacks."""

import posixpath
import re

from stack.checks.python.layout import PROJECT_FILES, Module, folders_above, join
from stack.checks.python.snapshot import Snapshot

_BUILD_FILES = (*PROJECT_FILES, ".gitignore", "CMakeLists.txt", "meson.build", "Cargo.toml")


def named_by_build(snapshot: Snapshot, package: Module, name: str) -> bool:
    word = re.escape(name.encode())
    parent = re.escape(posixpath.basename(package.stems[0]).encode())
    private = rb"|\b%s\b" % word if name.startswith("_") and not name.startswith("__") else b""
    named = re.compile(rb"\b%s[./]%s\b|\b%s\.(py|so)\b%s" % (parent, word, word, private))
    folders = folders_above(f"{package.stems[0]}/")
    generated = name.endswith(("_pb2", "_pb2_grpc"))
    return generated or any(
        named.search(snapshot.read(join(folder, file))) for folder in folders for file in _BUILD_FILES
    )
