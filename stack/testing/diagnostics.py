"""Reading the errors of a compiler or linter from its output."""

import functools
import posixpath
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.masking import masked
from stack.testing.records import Failure
from stack.text import decode, split_lines

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_TEST_FAILED = r"\bFAIL: |^ERROR: test|^not ok |\.\.\. FAILED"  # unittest and go, TAP, cargo
_FORMS = re.compile(
    # gcc, clang, go, mypy and most others; tsc, MSVC and nvcc
    r"^[ \t]*(?:vet: )?(?P<path>[^\s:][^:\n]{0,500}?)(?::(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?(?::| -)"
    r"|\((?P<line2>\d{1,9})(?:,(?P<column2>\d{1,9}))?\) ?:) +(?P<text>\S[^\n]*)"
    # rustc and ruff
    r"|^(?P<text3>\S[^\n]*)\n *--> (?P<path3>[^:\n]+):(?P<line3>\d{1,9}):(?P<column3>\d{1,9})"
    # a failure that names no line, such as a linker's
    rf"|^(?P<unplaced>[^\n]{{0,500}}?(?:\b(?:error|panic):|undefined reference|{_TEST_FAILED})[^\n]*)",
    re.MULTILINE,
)
_CONTEXT = re.compile(r"note\b|help\b|required (from|by)\b|in \S+$")
_VARYING = re.compile(r"\b(?:0x)?[0-9a-f]*\d[0-9a-f.]*s?\b|/tmp/\S+")


def read_diagnostics(repo: Repo, commit: Oid, folder: Path, name: str, output: str) -> dict[str, Failure]:
    """By a key that outlasts a move of the line. Empty unless one names a test, or a line of ours."""
    text = _COLOUR.sub("", output).replace("\r\n", "\n").replace(f"{folder}/", "")
    found = list(dict.fromkeys(_failures(repo.files(commit), name, text)))
    if not any(failure.path or re.search(_TEST_FAILED, failure.message) for failure in found):
        return {}
    # Warnings count only where they are all that can have failed the command.
    errors = [failure for failure in found if not failure.message.lower().startswith("warning")]
    lines_of = functools.cache(lambda path: split_lines(repo.file(commit, path) or b""))
    seen: Counter[str] = Counter()
    by_key = {}
    for failure in errors or found:
        source = lines_of(failure.path)[failure.line - 1 : failure.line] if failure.path else []
        key = f"{failure.path} {_VARYING.sub('#', failure.message)} {decode(b''.join(source)).strip()}"
        seen[key] += 1
        by_key[f"{key} {seen[key]}"] = replace(
            failure, message=masked(failure.message.removeprefix("error: "))
        )
    return by_key


def _failures(files: Collection[str], name: str, text: str) -> Iterator[Failure]:
    locate = functools.cache(lambda printed: _file_meant(printed, files))
    for found in _FORMS.finditer(text):
        said = {group.rstrip("23"): value.strip() for group, value in found.groupdict().items() if value}
        if "unplaced" in said:
            yield Failure(name, "diagnostic", said["unplaced"])
        elif _CONTEXT.match(said["text"]):
            continue
        elif path := locate(said["path"]):
            line, column = int(said["line"]), int(said.get("column", 0))
            yield Failure(f"{path}:{line}", "diagnostic", said["text"], path, line, column)
        elif "error" in said["text"]:
            yield Failure(name, "diagnostic", f"{said['path']}: {said['text']}")


def _file_meant(printed: str, files: Collection[str]) -> str | None:
    """A tool prints paths from the top of the work tree, or from a folder in it."""
    path = posixpath.normpath(printed).rpartition("../")[2]
    if path in files:
        return path
    alike = [file for file in files if file.endswith(f"/{path}")]
    return alike[0] if len(alike) == 1 else None
