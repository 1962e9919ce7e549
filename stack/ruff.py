"""Running ruff on sources that are held in memory. The project's own ruff settings play no part."""

import functools
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.errors import BadInput
from stack.text import decode

SYNTAX_ERROR = "invalid-syntax"
# Statements out of place, such as `await` outside an async function, which parse and do not compile.
REFUSED_BY_COMPILER = (
    *("F404", "F406", "F407", "F621", "F622", "F701", "F702", "F704", "F706", "F707"),
    *("PLE0115", "PLE0117", "PLE0118", "PLE1142", "PLE1700"),
)


class Crashed(BadInput):
    """Ruff itself failed on one of the sources."""


@dataclass(frozen=True)
class Diagnostic:
    code: str  # a rule such as F821, or SYNTAX_ERROR
    line: int
    message: str

    @property
    def symbol(self) -> str | None:
        """The name that the message quotes."""
        quoted = self.message.split("`")
        return quoted[1] if len(quoted) > 2 else None


def lint(
    sources: Mapping[str, bytes], rules: Sequence[str], target: str = "py314"
) -> dict[str, list[Diagnostic]]:
    """What ruff reports for each path, from one process. Syntax errors are always reported."""
    found: dict[str, list[Diagnostic]] = {path: [] for path in sources}
    if not sources:
        return found
    paths = list(sources)
    with tempfile.TemporaryDirectory(prefix="patchstack-ruff-") as folder:
        for number, path in enumerate(paths):
            file = Path(folder, str(number), _neutral_name(path))
            file.parent.mkdir()
            file.write_bytes(sources[path])
        report = _run(folder, f"--select={','.join(rules)}", f"--target-version={target}")
    for row in json.loads(report):
        path = paths[int(Path(row["filename"]).parent.name)]
        found[path].append(Diagnostic(row["code"] or SYNTAX_ERROR, row["location"]["row"], row["message"]))
    return found


def _neutral_name(path: str) -> str:
    """A name that is safe on disk and keeps what ruff reads into it: a package's `__init__`, or a stub."""
    stem = "__init__" if path.rpartition("/")[2].startswith("__init__.") else "module"
    return stem + (".pyi" if path.endswith(".pyi") else ".py")


def ruff_build() -> str:
    """Changes when ruff does, and costs no process."""
    installed = os.stat(_program())
    return f"ruff-{installed.st_size}-{installed.st_mtime_ns}"


@functools.cache
def _program() -> str:
    try:
        from ruff.__main__ import find_ruff_bin  # type: ignore[import-untyped]

        return os.fsdecode(find_ruff_bin())
    except (ImportError, FileNotFoundError):
        raise BadInput("ruff is not installed beside patchstack", "pip install ruff") from None


def _run(folder: str, *options: str) -> bytes:
    fixed = ("--isolated", "--no-cache", "--no-fix", "--no-respect-gitignore", "--ignore-noqa", "--exit-zero")
    command = [_program(), "check", *fixed, "--output-format=json", *options, "."]
    # RUFF_OUTPUT_FILE and its kin would redirect the report.
    env = {name: value for name, value in os.environ.items() if not name.startswith("RUFF_")}
    done = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        cause = " ".join(decode(done.stderr).split())[:300] or f"exit code {done.returncode}"
        kind = Crashed if done.returncode < 0 or b"panic" in done.stderr else BadInput
        raise kind(f"ruff failed: {cause}", "run the command again, or install patchstack again")
    return done.stdout
