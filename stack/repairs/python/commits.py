"""A commit's Python changes as pairs of statements, old and new."""

import ast
import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stack.checks.findings import Evidence
from stack.git.diffs import Delta, changes_with_renames, deltas
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.python.source import Python, lines_of
from stack.languages.python.syntax import FunctionNode
from stack.languages.source import Import, word
from stack.repairs.breakage import hunk_of
from stack.repairs.python.trees import DefinitionNode, Leaf, blocks_of, leaves, own_children


@dataclass(frozen=True, eq=False)
class Statement:
    """A simple statement, or the header of a compound one."""

    node: ast.AST
    lines: range
    around: tuple[DefinitionNode, ...]  # outermost first

    @functools.cached_property
    def leaves(self) -> list[Leaf]:
        return leaves(self.node)

    @property
    def function(self) -> FunctionNode | None:
        return self.around[-1] if self.around and isinstance(self.around[-1], FunctionNode) else None

    @property
    def owner(self) -> str:
        """The name of the class that it stands in."""
        return next((each.name for each in reversed(self.around) if isinstance(each, ast.ClassDef)), "")


@dataclass(frozen=True)
class Pair:
    old: Statement
    new: Statement | None  # None where no one statement took its place
    near: Sequence[Statement]  # all that did
    is_one_for_one: bool = False  # its hunk has as many statements as before, and this one kept its place


class ChangedFile:
    def __init__(self, commit: Oid, old_path: str, path: str, old: bytes, new: bytes) -> None:
        self.commit, self.old_path, self.path = commit, old_path, path
        self.old, self.new = Python(old), Python(new)

    @functools.cached_property
    def _deltas(self) -> list[Delta]:
        return deltas(self.old.text, self.new.text)

    @functools.cached_property
    def _old_changes(self) -> ast.Module | None:
        return self.old.module_near([range(each.old_start, each.old_end) for each in self._deltas])

    @functools.cached_property
    def _new_changes(self) -> ast.Module | None:
        return self.new.module_near([range(each.new_start, each.new_end) for each in self._deltas])

    def pairs(self, name: str) -> Iterator[Pair]:
        """For the changed statements that had the word."""
        if not (self.new.text and word(name.encode()).search(self.old.text) and self._deltas):
            return
        lines = list(self.old.lines_with(name.encode()))
        lines = [line for line in lines if not self._is_import(line) and self._is_near_a_change(line)]
        for old in _statements(self._old_changes, [range(line, line + 1) for line in lines]) if lines else ():
            touching = [
                each
                for each in self._deltas
                if each.old_start < old.lines.stop and old.lines.start < each.old_end
            ]
            touching = touching or [
                each for each in self._deltas if old.lines.start < each.old_start < old.lines.stop
            ]
            if touching:
                yield self._pair(old, touching[0], touching[-1])

    def _is_import(self, line: int) -> bool:
        return any(line in each.lines for each in self.old_imports)

    @functools.cached_property
    def old_imports(self) -> list[Import]:
        return self.old.imports()

    @functools.cached_property
    def new_imports(self) -> list[Import]:
        return self.new.imports()

    def _is_near_a_change(self, line: int) -> bool:
        block = self.old.block_of(line)
        return any(each.old_start <= block.stop and line < each.old_end for each in self._deltas)

    def _pair(self, old: Statement, first: Delta, last: Delta) -> Pair:
        lead, trail = max(first.old_start - old.lines.start, 0), max(old.lines.stop - last.old_end, 0)
        before = _statements(self._old_changes, [range(first.old_start - lead, last.old_end + trail)])
        after = _statements(self._new_changes, [range(first.new_start - lead, last.new_end + trail)])
        kept = [each.leaves for each in before]
        near = [each for each in after if each.leaves not in kept]
        if any(each.leaves == old.leaves for each in after):
            return Pair(old, None, ())
        scores = {each: _likeness(old, each) for each in near if type(each.node) is type(old.node)}
        best = [each for each, score in scores.items() if score == max(scores.values())]
        if len(before) == len(after):
            in_place = next(new for each, new in zip(before, after, strict=True) if each.node is old.node)
            if in_place in best:
                return Pair(old, in_place, [in_place], True)
        return Pair(old, best[0], best) if len(best) == 1 and scores[best[0]] else Pair(old, None, near)

    def evidence(self, old: ast.AST, new: ast.AST) -> Evidence:
        """The lines on which two parts of a statement stand."""
        before, after = _own_lines(old), _own_lines(new)
        hunk = hunk_of(self.old.lines[before.start : before.stop], self.new.lines[after.start : after.stop])
        return Evidence(self.commit, self.path, after.start + 1, hunk)


def changed_files(repo: Repo, commit: Oid) -> list[ChangedFile]:
    """Only the last commit's are kept: parse trees are large, and findings with one cause lie together."""
    if repo.memo.get(ChangedFile, (None,))[0] != commit:
        files = [
            ChangedFile(
                commit,
                change.old_path,
                change.path,
                *(repo.content(side) for side in (change.old, change.new)),
            )
            for change in changes_with_renames(repo, repo.commit(commit).parents[0], commit)
            if change.path.endswith(".py")
        ]
        repo.memo[ChangedFile] = commit, files
    found: list[ChangedFile] = repo.memo[ChangedFile][1]
    return found


def _statements(module: ast.Module | None, spans: Sequence[range]) -> list[Statement]:
    """Those whose own lines meet one of the spans, in order."""

    def meets(lines: range) -> bool:
        return any(span.start < lines.stop and lines.start < span.stop for span in spans)

    found = []
    pending: list[tuple[ast.AST, tuple[DefinitionNode, ...]]] = []
    if module:
        pending += ((each, ()) for each in module.body)
    for node, around in pending:
        if isinstance(node, ast.stmt) and not meets(lines_of(node)):
            continue
        if not isinstance(node, ast.match_case) and meets(lines := _own_lines(node)):
            found.append(Statement(node, lines, around))
        inside = (*around, node) if isinstance(node, DefinitionNode) else around
        pending += ((child, inside) for child in blocks_of(node))
    return sorted(found, key=lambda each: each.lines.start)


def _own_lines(node: ast.AST) -> range:
    first = min(getattr(each, "lineno", 1) for each in (node, *getattr(node, "decorator_list", ())))
    if not isinstance(getattr(node, "body", getattr(node, "cases", None)), list):
        return range(first - 1, getattr(node, "end_lineno", first))
    parts = (part for _, _, child in own_children(node) for part in ast.walk(child))
    return range(
        first - 1, max(getattr(node, "lineno", 1), *(getattr(part, "end_lineno", 0) for part in parts), 0)
    )


def _likeness(old: Statement, new: Statement) -> float:
    one, other = (
        Counter(part for leaf in each.leaves for part in leaf.text.split(".")) for each in (old, new)
    )
    return (one & other).total() / max((one | other).total(), 1)
