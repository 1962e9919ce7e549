"""Imports that close a cycle in which a name is asked for before it is there."""

from collections.abc import Iterator
from typing import NamedTuple

from stack.checks.findings import Finding
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.site import Site
from stack.languages.python.facts import EagerImport
from stack.languages.python.layout import Module
from stack.languages.source import word
from stack.rules import Rule


class _Edge(NamedTuple):
    importer: str
    line: int
    imported: str
    name: str | None  # what it takes, unless that is the module itself


def import_cycle(site: Site) -> Iterator[Finding]:
    reference, tree = site.reference, site.tree
    if reference.scope:
        return
    own = [each for each in _imports(tree, site.path) if each.chain == reference.chain]
    first = own and _edge(tree, site.path, own[0])
    if not first or not (cycle := _way_back(tree, first)):
        return
    # Whichever module is imported first is half loaded when the one before it in the cycle asks.
    failing = [
        into for into, out in zip(cycle, [*cycle[1:], first], strict=True) if _comes_too_late(tree, into, out)
    ]
    if failing:
        way = " -> ".join(
            tree.snapshot.layout.dotted(tree.module_of(each.importer).stems[0]) for each in (*cycle, first)
        )
        message = f'this closes the import cycle {way}; "{failing[0].name}" is asked for before it is defined'
        is_sure = len(failing) == len(cycle)
        message += "" if is_sure else f", if {failing[0].imported} is imported first"
        yield site.finding(
            Rule.IMPORT_CYCLE, site.name.lstrip("@"), message, severity="error" if is_sure else "warning"
        )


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
    return (
        _Edge(path, found.line, target, name)
        if target and target != path and target in tree.snapshot.sources
        else None
    )


def _edges(tree: Resolver, path: str) -> list[_Edge]:
    key = _Edge, path
    if key not in tree.memo:
        tree.memo[key] = [edge for found in _imports(tree, path) if (edge := _edge(tree, path, found))]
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
            if not (edge.imported.endswith("__init__.py") and first.importer.startswith(edge.imported[:-11])):
                came_by[edge.imported] = edge
                reached.append(edge.imported)
    dead_ends.update(reached)
    return None


def _comes_too_late(tree: Resolver, into: _Edge, out: _Edge) -> bool:
    above = b"\n".join(tree.snapshot.read(out.importer).split(b"\n")[: out.line - 1])
    is_own_package = out.imported.endswith("__init__.py") and out.importer.startswith(out.imported[:-11])
    is_inside = into.importer.endswith("__init__.py") and out.importer.startswith(into.importer[:-11])
    if into.name is None or is_own_package or is_inside or b"import *" in above:
        return False
    return not word(into.name.encode()).search(above)
