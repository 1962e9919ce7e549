"""pylock.toml, and the lock files of uv, Poetry and PDM, which list packages in the same way."""

import re

from stack.downstream.formats.declared import Declared, Opener
from stack.downstream.formats.toml import Toml
from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position


def read_lock(file: TextFile, open_file: Opener) -> Declared:
    toml = Toml(file)
    if (version := toml.get(str, "lock-version")).partition(".")[0] not in ("", "1"):
        raise toml.place("lock-version").error(
            f"lock-version {version} cannot be read",
            "upgrade patchstack, or list an exported requirements file",
        )
    packages = toml.get(list, "package") or toml.get(list, "packages")
    headers = [n for n, line in enumerate(file.lines, 1) if re.match(r"\s*\[\[\s*packages?\s*\]\]", line)]
    declared = Declared()
    for index, package in enumerate(packages):
        place = Position(file.name, headers[index] if index < len(headers) else 1)
        if not isinstance(package, dict) or "name" not in package:
            raise place.error("a locked package has no name", "make the lock file again")
        # A workspace member whose version is dynamic has none here.
        if "version" in package:
            declared.add(f"{package['name']}=={package['version']}", "lock", place)
        elif not package.keys() & {"source", "vcs", "directory"}:
            declared.pass_over(place, f"{package['name']} is not checked, since the lock gives no version")
    return declared
