"""uv.lock, and the lock files of Poetry and PDM, which list packages in the same way."""

import re

from stack.downstream.formats.declared import Declared, Opener
from stack.downstream.formats.toml import Toml
from stack.downstream.textfile import TextFile
from stack.manifest.fields import Position


def read_lock(file: TextFile, open_file: Opener) -> Declared:
    packages = Toml(file).get(list, "package")
    headers = [n for n, line in enumerate(file.lines, 1) if re.match(r"\s*\[\[\s*package\s*\]\]", line)]
    declared = Declared()
    for index, package in enumerate(packages):
        place = Position(file.name, headers[index] if index < len(headers) else 1)
        if not isinstance(package, dict) or "name" not in package:
            raise place.error("a locked package has no name", "make the lock file again")
        # A workspace member whose version is dynamic has none here.
        if "version" in package:
            declared.add(f"{package['name']}=={package['version']}", "lock", place)
    return declared
