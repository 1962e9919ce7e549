"""Checking one language's files in a stack, against its base and what came before."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

from stack.checks.columns import with_columns
from stack.checks.findings import Finding, not_checked
from stack.checks.language import Checked, Overlay, Scope, Trial, line_numbers
from stack.checks.parsed.causes import Causes, finding_of
from stack.checks.parsed.impact import Impact, Placed, sites_in
from stack.checks.parsed.library import MAX_BYTES
from stack.checks.parsed.lookup import Site, holds
from stack.checks.parsed.rules import UseJudge
from stack.checks.parsed.tree import Tree
from stack.checks.parsed.trees import Trees
from stack.checks.python.tree_check import marker_findings
from stack.git.diffs import Change, Delta, deltas
from stack.git.objects import Oid
from stack.languages.known import read_source
from stack.languages.parsed.facts import Used
from stack.progress import Progress
from stack.rules import Rule
from stack.storage.workers import shared_out

_WORTH_A_HELPER = 20  # files or names


class ParsedChecker:
    """For one of the languages that tree-sitter reads."""

    def __init__(self, trees: Trees, progress: Progress) -> None:
        self._trees, self._progress = trees, progress

    def covers(self, path: str) -> bool:
        return path.endswith(self._trees.library.language.suffixes)

    def check(self, tip: Oid, changed: Sequence[Change], scope: Scope) -> Checked:
        trees, tree = self._trees, self._trees.at(tip)
        causes = Causes(trees, tree)
        findings = list(_unreadable(tree, {change.path for change in changed}))
        self._progress(f"Reading {tree.language.title}", 0, 0)
        tree.load(change.path for change in changed)
        trees.base.load(change.old_path for change in changed if change.new)
        own: dict[str, set[int]] = {}  # the fork's lines, by file
        for change in changed:
            path = change.path
            if tree.is_readable(path) and tree.is_compiled(path):
                own[path] = _own_lines(path, trees.base.read(change.old_path), tree.read(path))
        read = [change for change in changed if change.path in own]

        def unparsed(change: Change) -> Finding | None:
            return _unparsed(trees, causes, change, own[change.path])

        findings += filter(None, shared_out(trees.repo, unparsed, read, _WORTH_A_HELPER))
        findings += self._broken_uses(causes, changed, own)
        findings = [finding for finding in findings if scope.covers(finding.path)]
        findings = list(with_columns(findings, lambda path: trees.repo.file(tip, path) or b""))
        return Checked(findings, list(own))

    def _broken_uses(
        self, causes: Causes, changed: Sequence[Change], own: Mapping[str, set[int]]
    ) -> list[Finding]:
        """On the fork's lines, and on any line that uses what the stack changes."""
        trees, tree = self._trees, causes.tree
        impact = Impact(trees.base, tree, changed)
        # The uses of one name share their definitions and their history, so one process takes them all.
        added = _by_name(_sites_on(tree, own))
        affected = _by_name(impact.sites())
        judge = UseJudge(tree, trees.base, trees.earlier, own)
        # Upstream's lines cannot vouch for what the stack itself took away.
        strict = UseJudge(tree, trees.base, lambda: [trees.base], None)

        def follow(name: str) -> list[Finding]:
            findings: list[Finding] = []
            reported: dict[Site, list[int]] = {}
            for site, lines in added.get(name, ()):
                if broken := judge.check(site):
                    reported[site] = lines
                    findings += causes.explain(broken, lines)
            for site, lines in affected.get(name, ()):
                left = [line for line in lines if line not in reported.get(site, ())]
                if left and (broken := strict.check(site)):
                    is_doubtful = broken.is_doubtful or impact.is_doubtful(broken)
                    findings += causes.explain(replace(broken, is_doubtful=is_doubtful), left)
            return findings

        def show(done: int) -> None:
            self._progress("Following references", done, len(names))

        names = list(added | affected)
        if names:
            tree.index()  # once, and not in each process
        return list(chain.from_iterable(shared_out(trees.repo, follow, names, _WORTH_A_HELPER, show)))

    def new_findings(self, trial: Trial) -> list[Finding]:
        """The edit's uses that held in the tree that it came from, and do not hold in the edited tree."""
        trees, lines = self._trees, self._lines_to_follow(trial)
        if not lines:
            return []
        tree = self._laid_over(trial.after)
        origin = trial.before[-1].tree
        judge = UseJudge(tree, trees.base, lambda: [trees.at(origin)], lines)
        findings = []
        for site, places in _sites_on(tree, lines):
            if broken := judge.check(site):
                for line in places:
                    findings.append(finding_of(tree, broken, line))
        return findings

    def is_repaired(self, tip: Oid, findings: Sequence[Finding], text: bytes) -> bool:
        """Types are not followed, so every new use has to resolve, and not just the broken name."""
        tree, path = self._trees.at(tip), findings[0].path
        tried = self._laid_over(Overlay(tip, {path: text}))
        known: set[Used] = set()
        for uses in tree.facts(path).used.values():
            for use, _ in uses:
                if use.name != findings[0].symbol:
                    known.add(use)
        sites = sites_in(tried, path, tried.facts(path).used, _new_lines(deltas(tree.read(path), text)))
        fresh = []
        for site, lines in sites:
            if site.use not in known and site.use.way != "unclear":
                fresh.append((site, lines))
        return all(holds(tried, site) for site, _ in fresh)

    def _lines_to_follow(self, trial: Trial) -> dict[str, set[int]]:
        repo, lines = self._trees.repo, {}
        paths = trial.after.texts if trial.lines is None else trial.lines
        for path in filter(self.covers, paths):
            text = trial.after.read(repo, path)
            if trial.lines is None:
                lines[path] = _own_lines(path, trial.before[0].read(repo, path), text)
            else:
                lines[path] = {number - 1 for number in line_numbers(text, trial.lines[path])}
        return lines

    def _laid_over(self, version: Overlay) -> Tree:
        tree, library = self._trees.at(version.tree), self._trees.library
        edited = {}
        for path, text in version.texts.items():
            if path in tree.sources and text != tree.read(path):
                edited[path] = tree.files[path]._replace(oid=library.adopt(text))
        return Tree(library, version.tree, {**tree.files, **edited}) if edited else tree


def _new_lines(changes: Iterable[Delta]) -> set[int]:
    lines: set[int] = set()
    for delta in changes:
        lines.update(range(delta.new_start, delta.new_end))
    return lines


def _own_lines(path: str, old: bytes, new: bytes) -> set[int]:
    """A call is the fork's if one of its arguments is."""
    source, changes = read_source(path, new), list(deltas(old, new))
    lines = _new_lines(changes)
    for delta in changes:  # also where lines were only deleted
        if delta.new_start >= len(source.lines):
            continue
        parent = source.parent(delta.new_start)
        if parent is not None and source.code(parent).count(b"(") > source.code(parent).count(b")"):
            lines.add(parent)
    return lines


def _sites_on(tree: Tree, lines: Mapping[str, set[int]]) -> Iterator[Placed]:
    for path, numbers in lines.items():
        yield from sites_in(tree, path, tree.facts(path).used, numbers)


def _by_name(sites: Iterable[Placed]) -> dict[str, list[Placed]]:
    groups: dict[str, list[Placed]] = {}
    for site, lines in sites:
        groups.setdefault(site.use.name, []).append((site, lines))
    return groups


def _unreadable(tree: Tree, changed: set[str]) -> Iterator[Finding]:
    for path, oid in tree.sources.items():
        if oid not in tree.library.sizes:
            yield not_checked(path, "the repository lacks its object")
        elif path in changed and not tree.is_readable(path):
            yield not_checked(path, f"it is larger than {MAX_BYTES:,} bytes")


def _unclosed(text: bytes) -> int:
    return text.count(b"{") - text.count(b"}")


def _unparsed(trees: Trees, causes: Causes, change: Change, lines: set[int]) -> Finding | None:
    """What the stack leaves unreadable would otherwise pass in silence."""
    tree, path = causes.tree, change.path
    unparsed, source = tree.facts(path).unparsed, read_source(path, tree.read(path))
    if not unparsed or marker_findings(path, source.text):
        return None
    flaw = source.flaw()
    if not flaw:
        return None
    in_base = trees.base.read(change.old_path)
    was_flawed = flaw == read_source(path, in_base).flaw()
    if was_flawed and _unclosed(in_base) == _unclosed(source.text):
        return None
    line = min(lines.intersection(unparsed) or unparsed)
    in_previous = trees.previous.read(path) if trees.previous else b""
    # The branches of an `#if` may each open a block, and a new file may be wrong on purpose.
    is_new = not in_base and not in_previous
    if "brackets" in flaw and not (is_new or was_flawed or _has_branches(source.lines, lines)):
        finding = Finding.of(Rule.SYNTAX, path, line + 1, "", "its brackets do not match")
    else:
        finding = not_checked(path, "the parser gives up here", line + 1)
    is_inherited = read_source(path, in_previous).flaw() == flaw
    return replace(finding, commit=causes.latest(causes.author(path, line)), inherited=is_inherited)


def _has_branches(lines: Sequence[bytes], numbers: Iterable[int]) -> bool:
    return any(lines[number].lstrip().startswith((b"#if", b"#el")) for number in numbers)
