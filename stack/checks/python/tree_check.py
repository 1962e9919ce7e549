"""The findings of chosen files in one tree, and how they compare with another tree's."""

import functools
import itertools
import platform
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from stack.checks.findings import Finding, not_checked
from stack.checks.python.history import History
from stack.checks.python.judge import Suspect, judge
from stack.checks.python.lint import (
    Linter,
    duplicate_finding,
    first_minor_to_read,
    is_unreadable,
    needs_newer_python,
    oldest_minor,
)
from stack.checks.python.resolver import Resolver
from stack.checks.python.snapshot import Snapshot
from stack.git.markers import marker_lines
from stack.git.objects import Oid, is_binary
from stack.languages.known import read_source
from stack.languages.python.layout import is_side_file
from stack.languages.python.syntax import MAX_BYTES
from stack.rules import Rule

_LARGEST_SEARCHED = 50_000_000
_USERS_READ = 12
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

    def file_findings(self, paths: Collection[str], compiles: bool = True) -> list[Finding]:
        """What shows in a file by itself."""
        snapshot = self.snapshot
        findings = self._conflict_markers(paths)
        marked = {finding.path for finding in findings}
        sources = [path for path in dict.fromkeys(paths) if is_checked(snapshot, path)]
        snapshot.load_uses(sources)
        lintable, unreadable = [], []
        for path in sources:
            reason = snapshot.outline(path).unreadable
            if reason:
                unreadable.append(path)
            # Markers explain a file's syntax errors better than the parser does.
            if not reason or (reason == "syntax" and path not in marked):
                lintable.append(path)
        linted = self.linted(lintable, compiles)
        for path in sources:
            findings += stray_decorators(path, snapshot.read(path))
        findings += self._with_duplicates(sources, linted)
        explained = marked | {finding.path for finding in linted if is_unreadable(finding)}
        return findings + [self.not_checked(path) for path in unreadable if path not in explained]

    def not_checked(self, path: str) -> Finding:
        reason = self.snapshot.outline(path).unreadable or "syntax"
        if reason != "syntax":
            return not_checked(path, _REASONS[reason])
        minor = first_minor_to_read(self.snapshot.read(path))
        wanted = f"Python 3.{minor} or later" if minor else "the project's own Python"
        return not_checked(path, f"{_REASONS[reason]}; run patchstack with {wanted}")

    def _conflict_markers(self, paths: Iterable[str]) -> list[Finding]:
        repo = self.snapshot.library.repo
        findings = []
        for path in paths:
            entry = self.snapshot.files.get(path)
            if entry and entry.is_file and repo.has(entry.oid) and repo.size(entry.oid) <= _LARGEST_SEARCHED:
                findings += marker_findings(path, self.snapshot.read(path))
        return findings

    def linted(self, paths: Sequence[str], compiles: bool) -> list[Finding]:
        by_version: dict[int | None, dict[str, Oid]] = {}
        for path in paths:
            by_version.setdefault(oldest_minor(self.snapshot, path), {})[path] = self.snapshot.sources[path]
        findings = []
        for minor, files in by_version.items():
            for finding in self.linter.findings(files, minor, compiles):
                # A project often has tests and scripts that only its newer Pythons run.
                if needs_newer_python(finding) and is_side_file(finding.path):
                    finding = replace(finding, severity="warning")
                findings.append(finding)
        return findings

    def _with_duplicates(self, paths: Iterable[str], linted: Iterable[Finding]) -> list[Finding]:
        """The files' duplicate definitions, then those of ruff's findings that do not repeat one."""
        findings = []
        for path in paths:
            for duplicate in self.snapshot.uses(path).duplicates:
                findings.append(duplicate_finding(path, duplicate))
        known = {(finding.path, finding.line, finding.rule) for finding in findings}
        for finding in linted:
            if (finding.path, finding.line, finding.rule) not in known:
                findings.append(finding)
        return findings

    def findings_like(self, models: Collection[Finding]) -> list[Finding]:
        """This tree's findings with the file, rule and symbol of one of the models."""
        symbols: dict[str, set[str]] = {}
        for model in models:
            if model.path in self.snapshot.sources and model.chain:
                symbols.setdefault(model.path, set()).update((model.symbol, model.chain[-1]))
        self.snapshot.load_uses(symbols)
        suspects = []
        for path, wanted in symbols.items():
            for reference, lines in self.snapshot.uses(path).references:
                if not wanted.isdisjoint(reference.chain[-3:]):
                    suspects.append(Suspect(path, reference, lines))
        found = judge(self.tree, self.history, suspects)
        paths = {model.path for model in models if model.rule.is_within_a_file}
        found += self.file_findings(paths, compiles=any(map(is_unreadable, models)))
        keys = {model.identity for model in models}
        return [finding for finding in found if finding.identity in keys]

    def beyond(
        self, other: "TreeCheck", findings: Sequence[Finding], old_paths: Mapping[str, str]
    ) -> list[Finding]:
        """Those of this tree's findings that the other tree, where files may have other paths, lacks."""
        return self.without(findings, other, other.findings_like(moved(findings, old_paths)), old_paths)

    def without(
        self,
        findings: Sequence[Finding],
        other: "TreeCheck",
        theirs: Iterable[Finding],
        old_paths: Mapping[str, str],
    ) -> list[Finding]:
        """The findings that are left when each of `theirs`, from the other tree, cancels one."""

        @functools.cache
        def lines_of(path: str, is_other: bool) -> list[bytes]:
            if is_other:
                return other.snapshot.read(old_paths.get(path, path)).splitlines()
            return self.snapshot.read(path).splitlines()

        def line_of(finding: Finding, is_other: bool) -> bytes:
            return b"".join(lines_of(finding.path, is_other)[finding.line - 1 : finding.line]).strip()

        new_paths = {old: new for new, old in old_paths.items()}
        return unmatched(findings, moved(theirs, new_paths), line_of)


def without_injected_names(base: TreeCheck, findings: Sequence[Finding]) -> list[Finding]:
    """Where upstream's own files use a name without defining it, something must put it there."""

    @functools.cache
    def is_injected(name: str) -> bool:
        users = [path for path in base.snapshot.mentioning(name) if is_checked(base.snapshot, path)]
        sample = users[:: len(users) // _USERS_READ + 1]
        lacking = set()
        for finding in base.linted(sample, compiles=False):
            if (finding.rule, finding.symbol, finding.severity) == (Rule.UNDEFINED_NAME, name, "error"):
                lacking.add(finding.path)
        # One file alone may simply be broken.
        return len(lacking) >= 2 and 3 * len(lacking) >= len(sample)

    kept = []
    for finding in findings:
        if finding.rule is not Rule.UNDEFINED_NAME or not is_injected(finding.symbol):
            kept.append(finding)
    return kept


def is_checked(snapshot: Snapshot, path: str) -> bool:
    """Stubs give definitions, and are not themselves checked."""
    return path in snapshot.sources and path.endswith(".py")


def moved(findings: Iterable[Finding], paths: Mapping[str, str]) -> list[Finding]:
    return [replace(finding, path=paths.get(finding.path, finding.path)) for finding in findings]


def stray_decorators(path: str, content: bytes) -> list[Finding]:
    """Python lets a decorator reach across empty lines, to whatever is defined next."""
    findings = []
    for found in _BEFORE_A_GAP.finditer(content):
        line, name = content.count(b"\n", 0, found.end()), found[1].decode()
        if not read_source(path, content).is_in_long_text(line):
            message = f"@{name} stands apart from the definition that it applies to; was its own removed?"
            findings.append(Finding.of(Rule.STRAY_DECORATOR, path, line + 1, name, message))
    return findings


def marker_findings(path: str, content: bytes) -> list[Finding]:
    """One finding for each conflict, or for each stray marker."""
    if is_binary(content):
        return []
    findings = []
    inside = False
    for line, text in marker_lines(content):
        sign = text[:1]
        # Longer runs with no label are rules and underlines in prose.
        if len(text) > 7 and not text.lstrip(sign).strip():
            continue
        if sign == b"<" or not inside:
            symbol = sign.decode() * 7
            findings.append(Finding.of(Rule.CONFLICT_MARKER, path, line, symbol, "leftover conflict marker"))
        inside = sign != b">"
    return findings


def unmatched(
    findings: Iterable[Finding], others: Iterable[Finding], line_of: Callable[[Finding, bool], bytes]
) -> list[Finding]:
    """The findings left when each of `others` cancels one of the same file, scope, rule and symbol.

    Line numbers play no part. `line_of(finding, is_other)` gives the text of a line, which says which of
    several alike is the new one, and recognises a line that moved to another scope.
    """
    left, spare = list(findings), list(others)
    keys: list[Callable[[Finding, bool], Hashable]] = [
        lambda finding, is_other: (finding.scope, line_of(finding, is_other)),
        lambda finding, is_other: finding.scope,
        line_of,
    ]
    for key in keys:
        waiting = defaultdict(list)
        for other in spare:
            waiting[other.identity, key(other, True)].append(other)
        still_left = []
        for finding in left:
            alike = waiting.get((finding.identity, key(finding, False)), [])
            for other in reversed(alike):
                if other.excuses(finding):
                    alike.remove(other)
                    break
            else:
                still_left.append(finding)
        left = still_left
        spare = list(itertools.chain(*waiting.values()))
    return left
