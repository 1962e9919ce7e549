"""Checking one language's files in a stack, against its base and what came before."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from stack.checks.findings import Finding
from stack.checks.parsed.causes import Causes
from stack.checks.parsed.impact import Impact, Placed, sites_in
from stack.checks.parsed.library import MAX_BYTES
from stack.checks.parsed.rules import Fault, Judge
from stack.checks.parsed.tree import Tree
from stack.checks.parsed.trees import Trees
from stack.checks.problems import Problem, not_checked
from stack.checks.python.tree_check import marker_problems
from stack.git.diffs import Change, deltas
from stack.git.objects import Oid
from stack.languages.known import read_source
from stack.progress import Progress


def check(
    trees: Trees, tip: Oid, changed: Sequence[Change], progress: Progress
) -> tuple[list[Finding], list[str]]:
    """The findings, and the changed files that were read."""
    tree = trees.at(tip)
    causes = Causes(trees, tree)
    read = [change for change in changed if tree.is_readable(change.path) and tree.is_compiled(change.path)]
    own = {c.path: _own_lines(c.path, trees.base.read(c.old_path), tree.read(c.path)) for c in read}
    findings = list(_unreadable(tree, {change.path for change in changed}))
    findings += filter(None, (_unparsed(trees, causes, change, own[change.path]) for change in read))
    for fault, lines in _faults(trees, tree, changed, own, progress):
        findings += causes.explain(fault, lines)
    return findings, list(own)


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
    flaw = source.flaw() if unparsed and not marker_problems(path, source.text) else None
    old = trees.base.read(change.old_path)
    was_flawed = bool(flaw) and flaw == read_source(path, old).flaw()
    if not flaw or (was_flawed and _unclosed(old) == _unclosed(source.text)):
        return None
    line, before = min(lines.intersection(unparsed) or unparsed), trees.previous and trees.previous.read(path)
    # The branches of an `#if` may each open a block, and a new file may be wrong on purpose.
    has_branches = any(source.lines[n].lstrip().startswith((b"#if", b"#el")) for n in lines)
    if "brackets" in flaw and (old or before) and not (has_branches or was_flawed):
        finding = Problem("error", "syntax", path, line + 1, "", "its brackets do not match").finding()
    else:
        finding = not_checked(path, "the parser gives up here", line + 1)
    is_old = read_source(path, before or b"").flaw() == flaw
    return replace(finding, commit=causes.latest(causes.author(path, line)), inherited=is_old)
