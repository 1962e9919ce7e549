"""The places that a failed command's output names, as findings with their picks."""

import functools
import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from stack.checks.findings import CommandRun, Finding, Severity
from stack.git.blame import blame
from stack.git.history import rev_list
from stack.git.objects import Oid
from stack.git.repo import Repo

MOST = 100  # for one command
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_FORMS = re.compile(
    # gcc, clang, go, mypy and most others; tsc, MSVC and nvcc; rustc
    r"^[ \t]*(?:vet: )?(?P<path>[^\s:][^:\n]*?)(?::(?P<line>\d{1,9})(?::(?P<column>\d{1,9}))?(?::| -)"
    r"|\((?P<line2>\d{1,9})(?:,(?P<column2>\d{1,9}))?\) ?:) +(?P<text>\S[^\n]*)"
    r"|^(?P<text3>(?:error|warning)[^\n]*)\n *--> (?P<path3>[^:\n]+):(?P<line3>\d{1,9}):(?P<column3>\d{1,9})",
    re.MULTILINE,
)
_CONTEXT = re.compile(r"note\b|help\b|required (from|by)\b|in \S+$")


def diagnostics(repo: Repo, base: Oid, runs: Sequence[CommandRun]) -> Iterator[Finding]:
    for run in runs:
        if run.exit_code != 0:
            yield from list(dict.fromkeys(_of_run(repo, base, run)))[:MOST]


def _of_run(repo: Repo, base: Oid, run: CommandRun) -> Iterator[Finding]:
    files = repo.files(run.commit)
    picks = set(rev_list(repo, "--first-parent", f"{base}..{run.commit}"))
    authors = functools.cache(lambda path: blame(repo, base, run.commit, path))
    locate = functools.cache(lambda printed: _file_meant(printed, files, repo.scratch.name))
    for found in _FORMS.finditer(_COLOUR.sub("", run.output).replace("\r\n", "\n")):
        said = {name.rstrip("23"): value for name, value in found.groupdict().items() if value}
        path, line, text = locate(said["path"]), int(said["line"]), said["text"].strip()
        if path and not _CONTEXT.match(text):
            author = authors(path).get(line)
            severity: Severity = "warning" if text.lower().startswith("warning") else "error"
            if severity == "error" or author in picks:
                message = f"{run.name}: {text.removeprefix(f'{severity}: ')}"
                commit = author if author in picks else None
                column = int(said.get("column", 0))
                finding = Finding(severity, "command", path, line, run.name, message, commit)
                yield replace(finding, column=column, end_column=column + bool(column))


def _file_meant(printed: str, files: Collection[str], scratch: str) -> str | None:
    """A tool prints paths from the root, from the top of the work tree, or from a folder in it."""
    path = posixpath.normpath(printed).rpartition("../")[2]
    if path.startswith("/"):
        inside = re.search(rf"/{re.escape(scratch)}/[^/]*/(.*)", path)
        return inside[1] if inside and inside[1] in files else None
    alike = [path] if path in files else [file for file in files if file.endswith(f"/{path}")]
    return alike[0] if len(alike) == 1 else None
