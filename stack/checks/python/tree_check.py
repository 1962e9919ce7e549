"""Finding the problems of chosen files in one tree."""

import platform
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from stack.checks.problems import Problem, duplicate_problem, unmatched
from stack.checks.python.history import History
from stack.checks.python.judge import Suspect, judge
from stack.checks.python.lint import TOO_NEW, Linter, needs_newer_python, oldest_minor
from stack.checks.python.resolver import Resolver
from stack.checks.python.snapshot import Snapshot
from stack.git.markers import marker_lines
from stack.git.objects import Oid, is_binary
from stack.languages.known import read_source
from stack.languages.python.layout import is_side_file
from stack.languages.python.syntax import MAX_BYTES

MAX_TEXT_BYTES = 50_000_000
_FILE_RULES = (
    "conflict-marker",
    "syntax",
    "not-checked",
    "duplicate-definition",
    "stray-decorator",
    "undefined-name",
    "unused-import",
)
_REASONS = {
    "size": f"it is larger than {MAX_BYTES:,} bytes",
    "depth": "it is nested too deeply to parse",
    "syntax": f"its syntax is newer than this Python ({platform.python_version()})",
}
_BEFORE_A_GAP = re.compile(rb"\n[ \t]*@([\w.]+)(?:\(.*\))?\r?(?=\n\r?\n)")


@dataclass(frozen=True)
class TreeCheck:
    tree: Resolver
    history: History
    linter: Linter

    @property
    def snapshot(self) -> Snapshot:
        return self.tree.snapshot

    def of(self, tree: Resolver) -> "TreeCheck":
        return replace(self, tree=tree)

    def file_problems(self, paths: Collection[str]) -> list[Problem]:
        """What shows in a file by itself."""
        snapshot, repo = self.snapshot, self.snapshot.library.repo
        problems = [
            problem
            for path in paths
            if (entry := snapshot.files.get(path))
            and entry.is_file
            and repo.find(entry.oid)
            and repo.size(entry.oid) <= MAX_TEXT_BYTES
            for problem in marker_problems(path, snapshot.read(path))
        ]
        marked = {problem.path for problem in problems}
        sources = {path: snapshot.sources[path] for path in paths if is_checked(snapshot, path)}
        snapshot.library.load_uses(sources.values())
        unreadable = {path: why for path in sources if (why := snapshot.outline(path).unreadable)}
        # Markers explain a file's syntax errors better than the parser does.
        linted = self._linted(
            [p for p in sources if p not in unreadable or (unreadable[p] == "syntax" and p not in marked)]
        )
        duplicates = [
            duplicate_problem(path, found) for path in sources for found in snapshot.uses(path).duplicates
        ]
        problems += (found for path in sources for found in stray_decorators(path, snapshot.read(path)))
        known = {(problem.path, problem.line, problem.rule) for problem in duplicates}
        problems += duplicates + [
            problem for problem in linted if (problem.path, problem.line, problem.rule) not in known
        ]
        explained = marked | {
            problem.path
            for problem in linted
            if problem.rule in ("syntax", "not-checked") and problem.symbol != TOO_NEW
        }
        return problems + [self.not_checked(path) for path in unreadable if path not in explained]

    def not_checked(self, path: str) -> Problem:
        why = _REASONS[self.snapshot.outline(path).unreadable or "syntax"]
        return Problem("warning", "not-checked", path, 1, "", f"not checked: {why}")

    def _linted(self, paths: Sequence[str]) -> list[Problem]:
        by_version: dict[int | None, dict[str, Oid]] = {}
        for path in paths:
            by_version.setdefault(oldest_minor(self.snapshot, path), {})[path] = self.snapshot.sources[path]
        return [
            # A project often has tests and scripts that only its newer Pythons run.
            replace(problem, severity="warning")
            if needs_newer_python(problem) and is_side_file(problem.path)
            else problem
            for minor, files in by_version.items()
            for problem in self.linter.problems(files, minor)
        ]

    def problems_like(self, models: Collection[Problem]) -> list[Problem]:
        """This tree's problems with the file, rule and symbol of one of the models."""
        symbols: dict[str, set[str]] = {}
        for model in models:
            if model.path in self.snapshot.sources and model.subject:
                symbols.setdefault(model.path, set()).update((model.symbol, *model.subject[-1:]))
        self.snapshot.library.load_uses(self.snapshot.sources[path] for path in symbols)
        suspects = [
            Suspect(path, reference, lines)
            for path, wanted in symbols.items()
            for reference, lines in self.snapshot.uses(path).references
            if not wanted.isdisjoint(reference.chain[-3:])
        ]
        found = judge(self.tree, self.history, suspects)
        found += self.file_problems({model.path for model in models if model.rule in _FILE_RULES})
        keys = {model.identity for model in models}
        return [problem for problem in found if problem.identity in keys]

    def beyond(
        self, other: "TreeCheck", problems: Sequence[Problem], old_paths: Mapping[str, str]
    ) -> list[Problem]:
        """Those of this tree's problems that the other tree, where files may have other paths, lacks."""
        return self.without(problems, other, other.problems_like(moved(problems, old_paths)), old_paths)

    def without(
        self,
        problems: Sequence[Problem],
        other: "TreeCheck",
        theirs: Iterable[Problem],
        old_paths: Mapping[str, str],
    ) -> list[Problem]:
        lines: dict[tuple[str, bool], list[bytes]] = {}

        def line_of(problem: Problem, is_other: bool) -> bytes:
            if (problem.path, is_other) not in lines:
                source = (
                    other.snapshot.read(old_paths.get(problem.path, problem.path))
                    if is_other
                    else self.snapshot.read(problem.path)
                )
                lines[problem.path, is_other] = source.splitlines()
            return b"".join(lines[problem.path, is_other][problem.line - 1 : problem.line]).strip()

        return unmatched(problems, moved(theirs, {old: new for new, old in old_paths.items()}), line_of)


def is_checked(snapshot: Snapshot, path: str) -> bool:
    """Stubs give definitions, and are not themselves checked."""
    return path in snapshot.sources and path.endswith(".py")


def moved(problems: Iterable[Problem], paths: Mapping[str, str]) -> list[Problem]:
    return [replace(problem, path=paths.get(problem.path, problem.path)) for problem in problems]


def stray_decorators(path: str, content: bytes) -> list[Problem]:
    """Python lets one reach across empty lines, to whatever is defined next."""
    problems = []
    for found in _BEFORE_A_GAP.finditer(content):
        line, name = content.count(b"\n", 0, found.end()), found[1].decode()
        if not read_source(path, content).is_in_long_text(line):
            message = f"@{name} stands apart from the definition that it applies to; was its own removed?"
            problems.append(Problem("warning", "stray-decorator", path, line + 1, name, message))
    return problems


def marker_problems(path: str, content: bytes) -> list[Problem]:
    """One problem for each conflict, or for each stray marker."""
    if is_binary(content) or not any(sign * 7 in content for sign in (b"<", b"|", b">")):
        return []
    problems = []
    inside = False
    for line, text in marker_lines(content):
        sign = text[:1]
        # Longer runs with no label are rules and underlines in prose.
        if len(text) > 7 and not text.lstrip(sign).strip():
            continue
        if sign == b"<" or not inside:
            symbol = sign.decode() * 7
            problems.append(
                Problem("error", "conflict-marker", path, line, symbol, "leftover conflict marker")
            )
        inside = sign != b">"
    return problems
