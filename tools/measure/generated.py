"""A made-up upstream and fork of any size, in the shape of the real ones."""

import random
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from tools.measure.timing import git

PICKS, FILES, DRIFT = 40, 8_000, 700
_FILES_IN_A_COMMIT = 5
_FUNCTIONS = 8

Values = dict[int, dict[int, str]]  # by file, what each function that differs from the first release adds


def _path(file: int) -> str:
    return f"app/part{file // 400}/unit{file // 20 % 20}/module{file}.py"


def _source(file: int, values: Mapping[int, str]) -> str:
    helper = file - file % 20
    module = _path(helper).removesuffix(".py").replace("/", ".")
    head, call = f"from {module} import step_{helper}_0\n", f"step_{helper}_0(load)"
    if file == helper:
        head, call = '"""Shared by its folder."""\n', "load"
    functions = (
        f"\n\ndef step_{file}_{n}(load):\n    total = {call}\n    return total + {values.get(n, n)}\n"
        for n in range(_FUNCTIONS)
    )
    return head + "".join(functions)


def _commit(ref: str, subject: str, files: Mapping[int, Mapping[int, str]], start: str = "") -> Iterator[str]:
    yield f"commit {ref}\ncommitter A <a@example.com> 1700000000 +0000\ndata {len(subject)}\n{subject}\n"
    if start:
        yield f"from {start}\n"
    for file, values in files.items():
        source = _source(file, values)
        yield f"M 100644 inline {_path(file)}\ndata {len(source)}\n{source}\n"


def _history(scale: int) -> Iterator[str]:
    chance, files = random.Random(0), range(FILES * scale)
    yield from _commit("refs/tags/v1", "First release", {file: {} for file in files})

    # Upstream edits the first half of a file and the fork the second, so v2 merges cleanly.
    fork: Values = {}
    contested = []
    for number in range(PICKS * scale):
        touched, function = chance.sample(files, _FILES_IN_A_COMMIT), chance.randrange(4, _FUNCTIONS)
        for file in touched:
            fork.setdefault(file, {})[function] = f"{number} * load"
        start = "" if number else "refs/tags/v1"
        yield from _commit("refs/heads/fork", f"Patch {number}", {f: fork[f] for f in touched}, start)
        contested += [(touched[0], function)] * (number % 3 == 0)

    upstream: Values = {}
    for number in range(DRIFT * scale):
        touched = chance.sample(files, _FILES_IN_A_COMMIT)
        for file in touched:
            upstream.setdefault(file, {})[chance.randrange(4)] = f"{number} - load"
        start = "" if number else "refs/tags/v1"
        yield from _commit("refs/tags/v2", f"Change (#{number})", {f: upstream[f] for f in touched}, start)

    for number, (file, function) in enumerate(contested):
        upstream.setdefault(file, {})[function] = f"load // {number + 1}"
        start = "" if number else "refs/tags/v2"
        yield from _commit("refs/tags/v3", f"Rework {number}", {file: upstream[file]}, start)


def generate(folder: Path, scale: int) -> Path:
    """`fork` sits on v1. It replays cleanly onto v2, and a third of its picks conflict on v3."""
    git(folder.parent, "init", "-q", "--bare", "--initial-branch=fork", folder)
    stream = "".join(_history(scale)).encode()
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)
    return folder
