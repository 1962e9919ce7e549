"""Checking one language's files in a stack, against its base and what came before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from stack.checks.columns import with_columns
from stack.checks.findings import Finding, not_checked
from stack.checks.language import Checked, Overlay, Scope, Trial, line_numbers
from stack.checks.parsed.causes import Causes, finding_of
from stack.checks.parsed.impact import Impact, Placed, sites_in
from stack.checks.parsed.library import MAX_BYTES
from stack.checks.parsed.lookup import holds
from stack.checks.parsed.rules import Fault, Judge
from stack.checks.parsed.tree import Tree
from stack.checks.parsed.trees import Trees
from stack.checks.python.tree_check import marker_findings
from stack.git.diffs import Change, deltas
from stack.git.objects import Oid
from stack.languages.known import read_source
from stack.languages.parsed.facts import Used
from stack.progress import Progress
from stack.rules import Rule


class ParsedChecker:
    """For one of the languages that tree-sitter reads."""

    def __init__(self, trees: Trees, progress: Progress) -> None:
        self._trees, self._progress = trees, progress

    def covers(self, path: str) -> bool:
        return path.endswith(self._trees.library.language.suffixes)

    def check(self, tip: Oid, changed: Sequence[Change], scope: Scope) -> Checked:
        trees, tree = self._trees, self._trees.at(tip)
        causes = Causes(trees, tree)
        read = [
            change for change in changed if tree.is_readable(change.path) and tree.is_compiled(change.path)
        ]
        own = {}
        for change in read:
            own[change.path] = _own_lines(
                change.path, trees.base.read(change.old_path), tree.read(change.path)
            )
        findings = list(_unreadable(tree, {change.path for change in changed}))
        findings += filter(None, (_unparsed(trees, causes, change, own[change.path]) for change in read))
        for fault, lines in _faults(trees, tree, changed, own, self._progress):
            findings += causes.explain(fault, lines)
        findings = [finding for finding in findings if scope.covers(finding.path)]
        return Checked(
            list(with_columns(findings, lambda path: trees.repo.file(tip, path) or b"")), list(own)
        )

    def new_findings(self, trial: Trial) -> list[Finding]:
        """What held where the edit came from, and does not with it."""
        trees, lines = self._trees, self._lines_to_follow(trial)
        if not lines:
            return []
        tree = self._laid_over(trial.after)
        sites: list[Placed] = []
        for path, numbers in lines.items():
            sites += sites_in(tree, path, tree.facts(path).used, numbers)
        trees.search_for(sites)
        origin = trial.before[-1].tree
        judge = Judge(
            tree, trees.base, lambda: [trees.at(origin)], lambda path, line: line not in lines.get(path, ())
        )
        findings = []
        for site, places in sites:
            if fault := judge.fault(site):
                findings += [finding_of(tree, fault, line) for line in places]
        return findings

    def is_repaired(self, tip: Oid, findings: Sequence[Finding], text: bytes) -> bool:
        """Types are not followed, so every new use has to resolve, and not just the name at fault."""
        tree, path = self._trees.at(tip), findings[0].path
        tried = self._laid_over(Overlay(tip, {path: text}))
        known: set[Used] = set()
        for uses in tree.facts(path).used.values():
            known.update(use for use, _ in uses if use.name != findings[0].symbol)
        sites = sites_in(tried, path, tried.facts(path).used, new_lines(tree.read(path), text))
        fresh = [
            (site, lines) for site, lines in sites if site.use not in known and site.use.way != "unclear"
        ]
        self._trees.search_for(fresh)
        return all(holds(tried, site) for site, _ in fresh)

    def _lines_to_follow(self, trial: Trial) -> dict[str, set[int]]:
        repo, lines = self._trees.repo, {}
        for path in filter(self.covers, trial.after.texts if trial.lines is None else trial.lines):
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


def new_lines(old: bytes, new: bytes) -> set[int]:
    return {line for delta in deltas(old, new) for line in range(delta.new_start, delta.new_end)}


def _own_lines(path: str, old: bytes, new: bytes) -> set[int]:
    """A call is the fork's if one of its arguments is."""
    source, lines = read_source(path, new), new_lines(old, new)
    starts = {delta.new_start for delta in deltas(old, new)}  # also where lines were only deleted
    parents = (n for line in starts if line < len(source.lines) and (n := source.parent(line)) is not None)
    return lines | {n for n in parents if source.code(n).count(b"(") > source.code(n).count(b")")}


def _faults(
    trees: Trees, tree: Tree, changed: Sequence[Change], own: Mapping[str, set[int]], progress: Progress
) -> Iterator[tuple[Fault, list[int]]]:
    """Of the fork's lines, and of any line that uses what the stack changes."""
    sites: list[Placed] = []
    for number, path in enumerate(own):
        progress(f"Reading {tree.language.title}", number, len(own))
        sites += sites_in(tree, path, tree.facts(path).used, own[path])
    impact = Impact(trees.base, tree, changed)
    trees.search_for(sites, impact.words())
    judge = Judge(tree, trees.base, trees.earlier, lambda path, line: line not in own.get(path, ()))
    found = set()
    for number, (site, lines) in enumerate(sites):
        progress("Following references", number, len(sites))
        if fault := judge.fault(site):
            found |= {(site, line) for line in lines}
            yield fault, lines
    # Upstream's lines cannot speak for what the stack itself took away.
    judge = Judge(tree, trees.base, lambda: [trees.base], lambda path, line: False)
    for site, lines in impact.sites():
        left = [line for line in lines if (site, line) not in found]
        if left and (fault := judge.fault(site)):
            yield replace(fault, is_doubtful=fault.is_doubtful or impact.is_doubtful(fault)), left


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
    flaw = source.flaw() if unparsed and not marker_findings(path, source.text) else None
    old = trees.base.read(change.old_path)
    was_flawed = bool(flaw) and flaw == read_source(path, old).flaw()
    if not flaw or (was_flawed and _unclosed(old) == _unclosed(source.text)):
        return None
    line, before = min(lines.intersection(unparsed) or unparsed), trees.previous and trees.previous.read(path)
    # The branches of an `#if` may each open a block, and a new file may be wrong on purpose.
    has_branches = any(source.lines[n].lstrip().startswith((b"#if", b"#el")) for n in lines)
    if "brackets" in flaw and (old or before) and not (has_branches or was_flawed):
        finding = Finding.of(Rule.SYNTAX, path, line + 1, "", "its brackets do not match")
    else:
        finding = not_checked(path, "the parser gives up here", line + 1)
    is_old = read_source(path, before or b"").flaw() == flaw
    return replace(finding, commit=causes.latest(causes.author(path, line)), inherited=is_old)
