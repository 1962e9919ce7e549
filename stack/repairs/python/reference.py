"""The broken reference in its file: its nodes, and what it could become."""

import ast
import functools
import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stack.checks.python.definitions import owners
from stack.checks.python.values import ClassId, Receiver, Value
from stack.languages.known import read_source
from stack.languages.python.binding import read_scopes
from stack.languages.python.facts import Chain, imported
from stack.languages.python.layout import Module
from stack.languages.python.scopes import Scope
from stack.languages.python.source import Python, lines_of
from stack.languages.python.syntax import import_source, last_name
from stack.languages.recipes import ImportAt, Replacement
from stack.repairs.broken import BrokenReference, Grounds
from stack.repairs.python.names import absolute, module_name
from stack.repairs.python.successors import of_global, of_member
from stack.repairs.python.tally import Successor, Way
from stack.repairs.python.trees import own_children
from stack.rules import Rule

_MOST_OWNERS = 12
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class Use:
    node: ast.AST
    parent: ast.AST
    scope: Scope
    statement: ast.stmt


class ScopedFile:
    """A parsed file, with its scopes and the offsets of its nodes."""

    def __init__(self, text: bytes, module: ast.Module) -> None:
        self.text, self.module = text, module
        self.scopes = read_scopes(module)
        self._starts = [0, *itertools.accumulate(map(len, text.splitlines(keepends=True)))]
        if text.startswith(_BOM):
            self._starts[0] = len(_BOM)

    def uses(self, word: str) -> Iterator[Use]:
        """Every node of the statements that have the word."""
        needle = word.encode()
        for scope in self.scopes:
            for statement, _ in scope.statements:
                start = self._starts[lines_of(statement).start]
                if self.text.find(needle, start, self.span(statement)[1]) >= 0:
                    yield from _uses_in(statement, scope)

    def uses_of_variable(self, name: str) -> Iterator[Use]:
        for use in self.uses(name):
            if isinstance(use.node, ast.Name) and use.node.id == name:
                yield use

    def span(self, node: ast.AST) -> tuple[int, int]:
        place = vars(node)
        return (
            self._starts[place["lineno"] - 1] + place["col_offset"],
            self._starts[place["end_lineno"] - 1] + place["end_col_offset"],
        )

    def ending(self, node: ast.AST, old: str, new: str) -> Replacement | None:
        """For the text that a node ends in. None where the parser's offsets are not the file's."""
        end = self.span(node)[1]
        start = end - len(old.encode())
        return Replacement(start, end, new) if self.text[start:end] == old.encode() else None

    def imports(self) -> Iterator[tuple[ImportAt, ast.alias, Scope]]:
        for scope in self.scopes:
            for node, _ in scope.statements:
                if isinstance(node, ast.Import | ast.ImportFrom):
                    module = import_source(node) if isinstance(node, ast.ImportFrom) else ""
                    for alias in node.names:
                        yield ImportAt(node.lineno - 1, module, alias.name, alias.asname or ""), alias, scope


def _uses_in(statement: ast.stmt, scope: Scope) -> Iterator[Use]:
    """The nodes of a statement's header, and of the headers of its handlers and cases."""
    headers = (statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ()))
    pending: list[tuple[ast.AST, ast.AST]] = [(header, statement) for header in headers]
    for node, parent in pending:
        yield Use(node, parent, scope, statement)
        for _, _, child in own_children(node):
            pending.append((child, node))


def bound_by(found: ImportAt) -> str:
    return found.alias or found.name.partition(".")[0]


@functools.lru_cache(maxsize=4)
def file_of(path: str, text: bytes) -> ScopedFile | None:
    source = read_source(path, text)
    if isinstance(source, Python) and source.module:
        return ScopedFile(text, source.module)
    return None


def subject_of(broken: BrokenReference) -> Chain:
    return broken.findings[0].chain


def receiver_of(broken: BrokenReference) -> Value:
    subject = subject_of(broken)
    if len(subject) < 2:
        return None
    return broken.tree.value(broken.path, subject[:-1])


def name_of(broken: BrokenReference) -> str:
    """A missing module's finding has the module as its symbol."""
    subject = subject_of(broken)
    if broken.rule is Rule.MISSING_IMPORT and subject:
        return subject[-1]
    return broken.name


def reported(broken: BrokenReference, file: ScopedFile) -> list[Use]:
    """The names and attributes that the findings are about."""
    kind = ast.Name if broken.rule is Rule.UNDEFINED_NAME else ast.Attribute
    by_line: dict[int, list[Use]] = {}
    for use in file.uses(broken.name):
        if isinstance(use.node, kind) and last_name(use.node) == broken.name:
            by_line.setdefault(vars(use.node)["end_lineno"], []).append(use)
    found = []
    for line, count in sorted(Counter(finding.line for finding in broken.findings).items()):
        uses = by_line.get(line, [])
        if len(uses) != count:
            uses = [use for use in uses if _is_subject(broken, use)]
        found += uses
    return found


def _is_subject(broken: BrokenReference, use: Use) -> bool:
    return isinstance(use.node, ast.expr) and use.scope.chain(use.node) == subject_of(broken)


def successors(broken: BrokenReference) -> list[Successor]:
    key = (successors, broken.findings, broken.touches)
    if key not in broken.tree.memo:
        broken.tree.memo[key] = _successors(broken)
    found: list[Successor] = broken.tree.memo[key]
    return found


def _successors(broken: BrokenReference) -> list[Successor]:
    subject, receiver = subject_of(broken), receiver_of(broken)
    if broken.rule is Rule.UNDEFINED_NAME:
        # After the file itself come the modules that it imports everything from.
        homes = broken.findings[0].homes or (broken.path,)
        for home in homes:
            if found := of_global(broken, module_name(broken, home), broken.name):
                return found
        return _namesake(broken)
    if broken.rule is Rule.MISSING_IMPORT and len(subject) == 2:
        module = absolute(broken, broken.path, subject[0][1:])
        return of_global(broken, module, subject[1]) or _namesake(broken)
    if broken.rule is Rule.MISSING_MODULE_ATTRIBUTE and isinstance(receiver, Module):
        module = broken.snapshot.layout.dotted(receiver.stems[0])
        return of_global(broken, module, broken.name) or _namesake(broken)
    if broken.rule.repair != "member":
        return []
    if isinstance(receiver, Receiver):
        return of_member(broken, receiver.of, broken.name)
    return _of_any_owner(broken)


def _namesake(broken: BrokenReference) -> list[Successor]:
    """Where no commit shows the way, the one module that defines the name now."""
    place = broken.findings[0].moved_to
    if not place or broken.is_by_fork:
        return []
    grounds = Grounds("likely", "only that module has the name, but no commit shows the move")
    return [Successor(imported(place, name_of(broken)), grounds)]


def _of_any_owner(broken: BrokenReference) -> list[Successor]:
    """For a receiver of unknown class: what became of the name in each class that had it."""
    classes = _classes_with_name(broken)
    receivers = _receiver_names(broken)
    # An object is often named after its class, and that spares reading the history of the others.
    named = [which for which in classes if receivers == {_letters(which.name)}]
    by_way: dict[Way, Successor] = {}
    for which in named or classes:
        for successor in of_member(broken, which, broken.name):
            grounds = replace(successor.grounds, reason=f"in {which.name}, {successor.grounds.reason}")
            by_way.setdefault(Way(successor.chain, successor.takes_call), replace(successor, grounds=grounds))
    found = list(by_way.values())
    if len(found) > 1:
        return [replace(one, grounds=one.grounds.at_most("guess", "classes differ")) for one in found]
    return found


def _classes_with_name(broken: BrokenReference) -> list[ClassId]:
    """Those that have the name in any of the trees that the checker knows."""
    classes = []
    for path in broken.findings[0].homes[:_MOST_OWNERS]:
        for tree in broken.tree_check.history.trees:
            if path in tree.snapshot.sources:
                for owner in filter(None, owners(tree.snapshot.outline(path), broken.name)):
                    classes.append(ClassId(path, owner))
    return list(dict.fromkeys(classes))


def _receiver_names(broken: BrokenReference) -> set[str]:
    """The letters of the name that stands before each reported use."""
    file = file_of(broken.path, broken.text)
    if file is None:
        return set()
    names = set()
    for use in reported(broken, file):
        if isinstance(use.node, ast.Attribute):
            names.add(_letters(last_name(use.node.value)))
    return names


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
