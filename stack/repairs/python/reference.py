"""The broken reference in its file: its nodes, and what it could become."""

import ast
import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from stack.checks.python.definitions import owners
from stack.checks.python.values import ClassId, Receiver, Value
from stack.languages.known import read_source
from stack.languages.python.binding import read_scopes
from stack.languages.python.facts import Chain, imported
from stack.languages.python.layout import Module
from stack.languages.python.scopes import Scope
from stack.languages.python.source import Python
from stack.languages.python.syntax import import_source, last_name
from stack.languages.recipes import ImportAt, Replacement
from stack.repairs.breakage import Breakage, Grounds
from stack.repairs.python.names import absolute, module_name
from stack.repairs.python.successors import of_global, of_member
from stack.repairs.python.tally import Successor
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


class File:
    def __init__(self, text: bytes, module: ast.Module) -> None:
        self.text, self.module = text, module
        self.scopes = read_scopes(module)
        self._starts = [0, *itertools.accumulate(map(len, text.splitlines(keepends=True)))]
        self._starts[0] = len(_BOM) * text.startswith(_BOM)

    def uses(self, word: str) -> Iterator[Use]:
        """Every node of the statements that have the word."""
        needle = word.encode()
        for scope in self.scopes:
            for statement, _ in scope.statements:
                first = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
                if self.text.find(needle, self._starts[first - 1], self.span(statement)[1]) >= 0:
                    headers = (*getattr(statement, "handlers", ()), *getattr(statement, "cases", ()))
                    pending: list[tuple[ast.AST, ast.AST]] = [
                        (each, statement) for each in (statement, *headers)
                    ]
                    for node, parent in pending:
                        yield Use(node, parent, scope, statement)
                        pending += ((child, node) for _, _, child in own_children(node))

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


def bound_by(found: ImportAt) -> str:
    return found.alias or found.name.partition(".")[0]


@functools.lru_cache(maxsize=4)
def file_of(path: str, text: bytes) -> File | None:
    source = read_source(path, text)
    return File(text, source.module) if isinstance(source, Python) and source.module else None


def subject_of(site: Breakage) -> Chain:
    return site.findings[0].chain


def receiver_of(site: Breakage) -> Value:
    subject = subject_of(site)
    return site.tree_check.tree.value(site.path, subject[:-1]) if subject[1:] else None


def name_of(site: Breakage) -> str:
    """A missing module's finding has the module as its symbol."""
    return subject_of(site)[-1] if site.rule is Rule.MISSING_IMPORT and subject_of(site) else site.name


def reported(site: Breakage, file: File) -> list[Use]:
    """The names and attributes that the findings are about."""
    found = []
    named = [each for each in file.uses(site.name) if isinstance(each.node, ast.Name | ast.Attribute)]
    kind = ast.Name if site.rule is Rule.UNDEFINED_NAME else ast.Attribute
    named = [each for each in named if isinstance(each.node, kind) and last_name(each.node) == site.name]
    for line, findings in itertools.groupby(sorted(each.line for each in site.findings)):
        here = [each for each in named if vars(each.node)["end_lineno"] == line]
        if len(here) != len(list(findings)):
            here = [
                each
                for each in here
                if isinstance(each.node, ast.expr) and each.scope.chain(each.node) == subject_of(site)
            ]
        found += here
    return found


def successors(site: Breakage) -> list[Successor]:
    key = (successors, site.findings, site.touches)
    if key not in site.tree_check.tree.memo:
        site.tree_check.tree.memo[key] = _successors(site)
    found: list[Successor] = site.tree_check.tree.memo[key]
    return found


def _successors(site: Breakage) -> list[Successor]:
    subject, receiver = subject_of(site), receiver_of(site)
    if site.rule is Rule.UNDEFINED_NAME:
        # After the file itself come the modules that it imports everything from.
        homes = site.findings[0].homes or (site.path,)
        found = (of_global(site, module_name(site, home), site.name) for home in homes)
        return _or_namesake(site, next(filter(None, found), []))
    if site.rule is Rule.MISSING_IMPORT and len(subject) == 2:
        return _or_namesake(site, of_global(site, absolute(site, site.path, subject[0][1:]), subject[1]))
    if site.rule is Rule.MISSING_MODULE_ATTRIBUTE and isinstance(receiver, Module):
        module = site.tree_check.snapshot.layout.dotted(receiver.stems[0])
        return _or_namesake(site, of_global(site, module, site.name))
    if site.rule.repair == "member" and isinstance(receiver, Receiver):
        return of_member(site, receiver.of, site.name)
    return _of_any_owner(site) if site.rule.repair == "member" else []


def _or_namesake(site: Breakage, found: list[Successor]) -> list[Successor]:
    """Where no commit shows the way, the one module that defines the name now."""
    place = site.findings[0].moved_to
    if found or not place or site.touches is site.own_touches:
        return found
    grounds = Grounds("likely", "only that module has the name, but no commit shows the move")
    return [Successor(imported(place, name_of(site)), grounds)]


def _of_any_owner(site: Breakage) -> list[Successor]:
    """For a receiver of unknown class: what became of the name in each class that had it."""
    history, homes = site.tree_check.history, site.findings[0].homes
    classes = dict.fromkeys(
        ClassId(path, owner)
        for path in homes[:_MOST_OWNERS]
        for tree in history.trees
        if path in tree.snapshot.sources
        for owner in owners(tree.snapshot.outline(path), site.name)
        if owner
    )
    file = file_of(site.path, site.text)
    uses = reported(site, file) if file else []
    receivers = {last_name(each.node.value) for each in uses if isinstance(each.node, ast.Attribute)}
    # An object is often named after its class, and that spares reading the history of the others.
    named = [each for each in classes if {_letters(name) for name in receivers} == {_letters(each.name)}]
    ways: dict[tuple[Chain, bool], Successor] = {}
    for which in named or classes:
        for each in of_member(site, which, site.name):
            reason = f"in {which.name}, {each.grounds.reason}"
            ways.setdefault(
                (each.chain, each.takes_call), replace(each, grounds=replace(each.grounds, reason=reason))
            )
    if len(ways) > 1:
        return [
            replace(each, grounds=each.grounds.at_most("guess", "classes differ")) for each in ways.values()
        ]
    return list(ways.values())


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
