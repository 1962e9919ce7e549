"""The manifest's own check commands: the only way in which the fork's code is ever run."""

import contextlib
import functools
import os
import posixpath
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from stack.checks.findings import CheckResult, CommandRun, Finding
from stack.git.file_log import blame
from stack.git.history import rev_list
from stack.git.objects import Oid
from stack.git.process import environment
from stack.git.repo import Repo
from stack.git.worktree import temporary_worktree
from stack.manifest.checks import Command, program_of
from stack.masking import masked
from stack.progress import Progress
from stack.rules import Rule, Severity
from stack.text import counted, decode

KEPT_BYTES = 64_000
_WORD = re.compile(rb"\A\S{0,1000}")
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


def run_commands(
    repo: Repo, base: Oid, tip: Oid, commands: Sequence[Command], progress: Progress
) -> tuple[CommandRun, ...]:
    """Run all of them in order in one new work tree, so that one can build what the next one tests."""
    if not commands:
        return ()
    runs = []
    with temporary_worktree(repo, tip) as folder:
        for number, command in enumerate(commands):
            progress(f"Running {command.name}", number, len(commands))
            runs.append(run_command(command, folder, base, tip))
    return tuple(runs)


def command_findings(runs: Sequence[CommandRun]) -> list[Finding]:
    return [
        Finding.of(Rule.COMMAND, "", 0, run.name, f'the command "{run.name}" {ending(run)}')
        for run in runs
        if run.exit_code != 0
    ]


def ending(run: CommandRun) -> str:
    if run.exit_code is None:
        return f"timed out after {counted(int(run.seconds), 'second')}"
    if run.exit_code < 0:
        return f"was killed by signal {-run.exit_code}"
    return f"failed with exit code {run.exit_code}"


def run_command(
    command: Command,
    folder: Path,
    base: Oid,
    tip: Oid,
    stdin: IO[bytes] | None = None,
    stderr: IO[bytes] | None = None,
    env: Mapping[str, str] | None = None,
) -> CommandRun:
    """Its whole process group ends with it. Without `stderr`, the output has both streams.

    `env` takes the place of the user's environment.
    """
    started = time.monotonic()
    # A file, not a pipe: a child left in the background would hold a pipe open.
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            command.run,
            shell=True,
            cwd=folder,
            env={**(env or environment()), "PATCHSTACK_BASE": base, "PATCHSTACK_TIP": tip},
            stdin=stdin or subprocess.DEVNULL,
            stdout=log,
            stderr=stderr or log,
            start_new_session=True,
        )
        try:
            exit_code = process.wait(command.timeout)
        except subprocess.TimeoutExpired:
            exit_code = None
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        seconds = round(time.monotonic() - started, 1)
        return CommandRun(command.name, masked(command.run), tip, exit_code, seconds, kept_output(log))


def kept_output(log: IO[bytes]) -> str:
    """Compilers put the cause first and test runners put it last, so a long output loses its middle."""
    size = log.seek(0, os.SEEK_END)
    log.seek(0)
    if size <= KEPT_BYTES:
        return masked(decode(log.read(size)))
    start = log.read(KEPT_BYTES // 4)
    log.seek(size - (KEPT_BYTES - len(start)))
    end = log.read(KEPT_BYTES)
    # Half of a secret would not be recognised, so no word is cut.
    start, end = _WORD.sub(b"", start[::-1])[::-1], _WORD.sub(b"", end)
    return masked(f"{decode(start)}\n[{size - len(start) - len(end):,} bytes left out]\n{decode(end)}")


def without_output(result: CheckResult) -> CheckResult:
    """The result as it may leave the clone: which command failed and where, but not its text or output."""
    names = public_names(result)

    def public(finding: Finding) -> Finding:
        if finding.rule is not Rule.COMMAND:
            return finding
        name = names.get(finding.symbol, finding.symbol)
        return replace(finding, symbol=name, message=public_message(name, finding.path))

    return replace(
        result,
        findings=tuple(map(public, result.findings)),
        ignored=tuple(replace(entry, finding=public(entry.finding)) for entry in result.ignored),
        commands=tuple(replace(run, name=names[run.name], run="", output="") for run in result.commands),
    )


def public_names(result: CheckResult) -> dict[str, str]:
    """In older records, a command with no name goes by its whole text."""
    return {
        run.name: program_of(run.run) if run.name == run.run.strip() else run.name for run in result.commands
    }


def public_message(name: str, path: str) -> str:
    return f'the command "{name}" reports this line' if path else f'the command "{name}" failed'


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
                finding = Finding(severity, Rule.COMMAND, path, line, run.name, message, commit)
                yield replace(finding, column=column, end_column=column + bool(column))


def _file_meant(printed: str, files: Collection[str], scratch: str) -> str | None:
    """A tool prints paths from the root, from the top of the work tree, or from a folder in it."""
    path = posixpath.normpath(printed).rpartition("../")[2]
    if path.startswith("/"):
        inside = re.search(rf"/{re.escape(scratch)}/[^/]*/(.*)", path)
        return inside[1] if inside and inside[1] in files else None
    alike = [path] if path in files else [file for file in files if file.endswith(f"/{path}")]
    return alike[0] if len(alike) == 1 else None
