"""Imports that close a cycle in which a name is asked for before it is there."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.site import Site
from stack.languages.python.facts import MODULE, EagerImport
from stack.languages.python.layout import Module, stem_of
from stack.languages.source import word
from stack.rules import Rule, Severity


class _Edge(NamedTuple):
    importer: str
    line: int
    imported: str
    name: str | None  # what it takes, unless that is the module itself


def import_cycle(site: Site) -> Iterator[Finding]:
    tree, first = site.tree, _own_edge(site)
    if not first or site.reference.is_allowed_for:
        return
    cycle = _way_back(tree, first)
    if not cycle:
        return
    # Whichever module is imported first is half loaded when the one before it in the cycle asks.
    closed = [*cycle, first]
    failing = [into for into, out in pairwise(closed) if _comes_too_late(tree, into, out)]
    if not failing:
        return
    way = " -> ".join(tree.snapshot.layout.dotted(stem_of(edge.importer)) for edge in closed)
    message = f'this closes the import cycle {way}; "{failing[0].name}" is asked for before it is defined'
    severity: Severity = "error"
    if len(failing) < len(cycle):
        severity = "warning"
        message += f", if {failing[0].imported} is imported first"
    yield site.finding(Rule.IMPORT_CYCLE, site.name.lstrip(MODULE), message, severity=severity)


def _own_edge(site: Site) -> _Edge | None:
    """None unless the import runs when its module is loaded."""
    if site.reference.scope:
        return None
    for found in _imports(site.tree, site.path):
        if found.chain == site.reference.chain:
            return _edge(site.tree, site.path, found)
    return None


def _imports(tree: Resolver, path: str) -> list[EagerImport]:
    oid = tree.snapshot.sources[path]
    return tree.snapshot.library.eager_imports([oid])[oid]


def _edge(tree: Resolver, path: str, found: EagerImport) -> _Edge | None:
    module = tree.imported(path, found.chain[0][1:])
    if not isinstance(module, Module):
        return None
    name = found.chain[1] if found.chain[1:] else None
    if name and (child := tree.snapshot.layout.child(module, name)):
        module, name = child, None
    target = module.path
    if not target or target == path or target not in tree.snapshot.sources:
        return None
    return _Edge(path, found.line, target, name)


def _edges(tree: Resolver, path: str) -> list[_Edge]:
    key = _Edge, path
    if key not in tree.memo:
        possible = [_edge(tree, path, found) for found in _imports(tree, path)]
        tree.memo[key] = list(filter(None, possible))
    edges: list[_Edge] = tree.memo[key]
    return edges


def _way_back(tree: Resolver, first: _Edge) -> list[_Edge] | None:
    """The shortest cycle that begins with this import."""
    dead_ends: set[str] = tree.memo.setdefault((_way_back, first.importer), set())
    came_by = {first.imported: first}
    reached = [first.imported]
    for path in reached:
        for edge in _edges(tree, path):
            if edge.imported == first.importer:
                cycle = [edge]
                while cycle[0] is not first:
                    cycle.insert(0, came_by[cycle[0].importer])
                return cycle
            if edge.imported in came_by or edge.imported in dead_ends:
                continue
            # A package is loaded before its modules, which no cycle among them changes.
            if not _is_package_around(edge.imported, first.importer):
                came_by[edge.imported] = edge
                reached.append(edge.imported)
    dead_ends.update(reached)
    return None


def _is_package_around(package: str, path: str) -> bool:
    return package.endswith("__init__.py") and path.startswith(package.removesuffix("__init__.py"))


def _comes_too_late(tree: Resolver, into: _Edge, out: _Edge) -> bool:
    """Whether `into` asks a module for a name that it defines only below its own import `out`."""
    if into.name is None:
        return False
    if _is_package_around(out.imported, out.importer) or _is_package_around(into.importer, out.importer):
        return False
    above = b"\n".join(tree.snapshot.read(out.importer).split(b"\n")[: out.line - 1])
    return b"import *" not in above and not word(into.name.encode()).search(above)
