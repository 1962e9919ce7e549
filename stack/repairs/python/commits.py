"""A commit's Python changes as pairs of statements, old and new."""

import ast
import functools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stack.checks.findings import Evidence
from stack.git.diffs import Delta, changes_with_renames, deltas
from stack.git.file_log import Touch
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.python.source import Python, lines_of
from stack.languages.python.syntax import FunctionNode
from stack.languages.source import Import, word
from stack.repairs.broken import hunk_of
from stack.repairs.python.trees import DefinitionNode, Leaf, blocks_of, leaves, own_children


@dataclass(frozen=True, eq=False)
class ChangedStatement:
    """A simple statement, or the header of a compound one."""

    node: ast.AST
    lines: range
    around: tuple[DefinitionNode, ...]  # outermost first

    @functools.cached_property
    def leaves(self) -> list[Leaf]:
        return leaves(self.node)

    @property
    def function(self) -> FunctionNode | None:
        if self.around and isinstance(self.around[-1], FunctionNode):
            return self.around[-1]
        return None

    @property
    def owner(self) -> str:
        """The name of the class that it stands in."""
        for definition in reversed(self.around):
            if isinstance(definition, ast.ClassDef):
                return definition.name
        return ""


@dataclass(frozen=True)
class Pair:
    old: ChangedStatement
    new: ChangedStatement | None  # None where no one statement took its place
    near: Sequence[ChangedStatement]  # all that did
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
        return self.old.module_near([range(edit.old_start, edit.old_end) for edit in self._deltas])

    @functools.cached_property
    def _new_changes(self) -> ast.Module | None:
        return self.new.module_near([range(edit.new_start, edit.new_end) for edit in self._deltas])

    def pairs(self, name: str) -> Iterator[Pair]:
        """For the changed statements that had the word."""
        if not (self.new.text and word(name.encode()).search(self.old.text) and self._deltas):
            return
        spans = []
        for line in self.old.lines_with(name.encode()):
            if not self._is_import(line) and self._is_near_a_change(line):
                spans.append(range(line, line + 1))
        if not spans:
            return
        for old in _statements(self._old_changes, spans):
            if edits := self._edits_of(old.lines):
                yield self._pair(old, edits[0], edits[-1])

    def _edits_of(self, lines: range) -> list[Delta]:
        """Those that replace some of these old lines, or insert between them."""
        return [edit for edit in self._deltas if edit.old_start < lines.stop and lines.start < edit.old_end]

    def _is_import(self, line: int) -> bool:
        return any(line in found.lines for found in self.old_imports)

    @functools.cached_property
    def old_imports(self) -> list[Import]:
        return self.old.imports()

    @functools.cached_property
    def new_imports(self) -> list[Import]:
        return self.new.imports()

    def _is_near_a_change(self, line: int) -> bool:
        block = self.old.block_of(line)
        return any(edit.old_start <= block.stop and line < edit.old_end for edit in self._deltas)

    def _pair(self, old: ChangedStatement, first: Delta, last: Delta) -> Pair:
        lead = max(first.old_start - old.lines.start, 0)
        trail = max(old.lines.stop - last.old_end, 0)
        before = _statements(self._old_changes, [range(first.old_start - lead, last.old_end + trail)])
        after = _statements(self._new_changes, [range(first.new_start - lead, last.new_end + trail)])
        if any(new.leaves == old.leaves for new in after):
            return Pair(old, None, ())
        old_leaves = [statement.leaves for statement in before]
        changed = [new for new in after if new.leaves not in old_leaves]
        best, likeness = _most_alike(old, changed)
        if len(before) == len(after):
            position = [statement.node for statement in before].index(old.node)
            if after[position] in best:
                return Pair(old, after[position], [after[position]], is_one_for_one=True)
        if len(best) == 1 and likeness:
            return Pair(old, best[0], best)
        return Pair(old, None, changed)

    def evidence(self, old: ast.AST, new: ast.AST) -> Evidence:
        """The lines on which two parts of a statement stand."""
        before, after = _own_lines(old), _own_lines(new)
        hunk = hunk_of(self.old.lines[before.start : before.stop], self.new.lines[after.start : after.stop])
        return Evidence(self.commit, self.path, after.start + 1, hunk)


def changed_files(repo: Repo, commit: Oid) -> list[ChangedFile]:
    """Only the last commit's are kept: parse trees are large, and findings with one cause lie together."""
    kept: tuple[Oid, list[ChangedFile]] | None = repo.memo.get(ChangedFile)
    if kept and kept[0] == commit:
        return kept[1]
    files = []
    for change in changes_with_renames(repo, repo.commit(commit).parents[0], commit):
        if change.path.endswith(".py"):
            old, new = repo.content(change.old), repo.content(change.new)
            files.append(ChangedFile(commit, change.old_path, change.path, old, new))
    repo.memo[ChangedFile] = commit, files
    return files


def forget_changed_files(repo: Repo) -> None:
    repo.memo.pop(ChangedFile, None)


def touched_file(repo: Repo, touch: Touch) -> ChangedFile | None:
    """It is found by its old path, so a file that the commit renamed is followed."""
    return next((file for file in changed_files(repo, touch.commit) if file.old_path == touch.path), None)


def _statements(module: ast.Module | None, spans: Sequence[range]) -> list[ChangedStatement]:
    """Those whose own lines meet one of the spans, in order."""
    if module is None:
        return []

    def meets(lines: range) -> bool:
        return any(span.start < lines.stop and lines.start < span.stop for span in spans)

    found = []
    pending: list[tuple[ast.AST, tuple[DefinitionNode, ...]]] = [(node, ()) for node in module.body]
    for node, around in pending:
        if isinstance(node, ast.stmt) and not meets(lines_of(node)):
            continue
        if not isinstance(node, ast.match_case) and meets(lines := _own_lines(node)):
            found.append(ChangedStatement(node, lines, around))
        inside = (*around, node) if isinstance(node, DefinitionNode) else around
        for child in blocks_of(node):
            pending.append((child, inside))
    return sorted(found, key=lambda statement: statement.lines.start)


def _own_lines(node: ast.AST) -> range:
    """Of a compound statement, only those of its decorators and header."""
    first = min(getattr(part, "lineno", 1) for part in (node, *getattr(node, "decorator_list", ())))
    block = getattr(node, "body", getattr(node, "cases", None))
    if not isinstance(block, list):
        return range(first - 1, getattr(node, "end_lineno", first))
    last = getattr(node, "lineno", 1)
    for _, _, child in own_children(node):
        for part in ast.walk(child):
            last = max(last, getattr(part, "end_lineno", 0))
    return range(first - 1, last)


def _most_alike(
    old: ChangedStatement, others: Sequence[ChangedStatement]
) -> tuple[list[ChangedStatement], float]:
    """The statements of the same kind that share most with the old one, and that share."""
    scores = {}
    for new in others:
        if type(new.node) is type(old.node):
            before, after = _leaf_parts(old), _leaf_parts(new)
            scores[new] = (before & after).total() / max((before | after).total(), 1)
    highest = max(scores.values(), default=0)
    return [new for new, score in scores.items() if score == highest], highest


def _leaf_parts(statement: ChangedStatement) -> Counter[str]:
    parts: Counter[str] = Counter()
    for leaf in statement.leaves:
        parts.update(leaf.text.split("."))
    return parts
