"""Imports of first-party modules and names that do not exist."""

import itertools
import posixpath
import re
import sys
from collections.abc import Iterator
from dataclasses import replace

from stack.checks.findings import Finding
from stack.checks.python.rules.module_names import is_set_outside, lacks_name, named_by_build
from stack.checks.python.rules.site import Site
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.values import Absent, External
from stack.languages.python.facts import MODULE, Reference
from stack.languages.python.layout import Module, files_for, join
from stack.languages.python.words import IMPORTING, line_pattern
from stack.rules import Rule

_IMPORTERS_READ = 20
_IMPORTING_TOP = line_pattern(r"^\s*(from|import)\s+WORD\b")


def missing_import(site: Site) -> Iterator[Finding]:
    reference = site.reference
    if not (finding := _broken(site)):
        return
    if reference.is_optional and not isinstance(site.tree.value(site.path, reference.chain[:1]), Module):
        return
    tried = [replace(site, reference=Reference("import", "", chain)) for chain in reference.fallback_for]
    if tried and all(
        isinstance(site.tree.value(site.path, t.reference.chain[:1]), Module) and not _broken(t)
        for t in tried
    ):
        return
    if reference.swallowed:
        yield replace(
            finding, severity="warning", message=f'{finding.message}, and "except" hides the failure'
        )
    else:
        yield finding


def _broken(site: Site) -> Finding | None:
    chain = site.reference.chain
    source = site.tree.value(site.path, chain[:1])
    layout = site.tree.snapshot.layout
    if isinstance(source, External):
        return _lost_top_level(site, source.dotted)
    if isinstance(source, Absent):
        return None if _made_elsewhere(site, source.package, source.name) else _lost_module(site, source)
    if isinstance(source, Module) and chain[1:] and lacks_name(site, source, site.name):
        is_package = source.path is None or "__init__" in source.path
        if is_package and _made_elsewhere(site, source, site.name):
            return None
        if is_set_outside(site, source) and not any(
            not lacks_name(replace(site, tree=tree), source, site.name)
            for tree in site.history.trees
            if tree.snapshot.layout.at(*source.stems) == source
        ):
            return None
        message = f'{layout.dotted(source.stems[0])} has no "{site.name}" to import'
        homes = [*filter(None, [source.path]), *(_files_of(source, site.name) if is_package else ())]
        return site.finding(Rule.MISSING_IMPORT, site.name, message, *homes)
    return None


def _files_of(package: Module, name: str) -> list[str]:
    return [path for stem in package.stems for path in files_for(join(stem, name))[:2]]


def _lost_module(site: Site, absent: Absent) -> Finding:
    layout = site.tree.snapshot.layout
    dotted = site.reference.chain[0].removeprefix(MODULE)
    if dotted.startswith("."):
        above = layout.relative(site.path, len(dotted) - len(dotted.lstrip(".")))
        if above and above.stems[0]:
            dotted = f"{layout.dotted(above.stems[0])}.{dotted.lstrip('.')}"
    homes = _files_of(absent.package, absent.name)
    if below := dotted.partition(f".{absent.name}.")[2]:
        homes = _files_of(absent.package, f"{absent.name}/{below.replace('.', '/')}") + homes
    return site.finding(Rule.MISSING_IMPORT, dotted, f'there is no module "{dotted}"', *homes)


def _lost_top_level(site: Site, dotted: str) -> Finding | None:
    """A module that looks third-party only because its file is gone."""
    top = dotted.partition(".")[0]
    snapshot = site.tree.snapshot
    layout = snapshot.layout
    if top in sys.stdlib_module_names or (
        snapshot.outline(site.path).edits_search_path and layout.stems_named(top)
    ):
        return None
    roots = Module(tuple(dict.fromkeys([*layout.roots_above(site.path), *layout.roots])))
    homes = [*_files_of(roots, dotted.replace(".", "/")), *_files_of(roots, top)]
    if any(path in snapshot.files for path in homes):
        return None
    in_base = site.history.base.snapshot.layout.top(top, site.path)
    if not (in_base and in_base.path):
        is_library = any(site.history.base.snapshot.matching(top, _IMPORTING_TOP))
        if is_library or not site.history.had_file(homes):
            return None
    return site.finding(Rule.MISSING_IMPORT, dotted, f'there is no module "{dotted}" any more', *homes)


def _made_elsewhere(site: Site, package: Module, name: str) -> bool:
    """Whether a module that git lacks is built, generated, or part of another distribution."""
    snapshot = site.tree.snapshot
    if site.tree.outline_of(package) is None:
        return True
    looks_made = (
        (package.path is not None and b"__path__" in snapshot.read(package.path))
        or named_by_build(snapshot, package, name)
        or (
            package.path is None
            and snapshot.layout.is_top_level(package)
            and not _is_imported(snapshot, package)
        )
        or _upstream_imports(site, package, name)
    )
    if not looks_made or any(
        not lacks_name(replace(site, tree=tree), package, name)
        for tree in site.history.trees
        if tree.snapshot.layout.at(*package.stems) == package
    ):
        return False
    return not site.history.had_file(_files_of(package, name))


def _is_imported(snapshot: Snapshot, package: Module) -> bool:
    """Whether a folder with no `__init__.py` is used as a package, or only shares a library's name."""
    name = posixpath.basename(package.stems[0])
    inside = (
        path.removeprefix(f"{stem}/")
        for stem in package.stems
        for path in snapshot.sources
        if path.startswith(f"{stem}/")
    )
    children = "|".join(filter(str.isidentifier, {re.split(r"[./]", path)[0] for path in inside}))
    importing = line_pattern(rf"(from|import)\s+WORD(\.|\s+import\s+)({children})\b")
    return posixpath.dirname(package.stems[0]) != "" or any(snapshot.matching(name, importing))


def _upstream_imports(site: Site, package: Module, name: str) -> bool:
    base = site.history.base
    folder = package.stems[0]
    parent = posixpath.basename(folder)
    near = (
        path
        for path in base.snapshot.matching(name, IMPORTING)
        if path.startswith(f"{folder}/") or base.snapshot.mentions(path, parent)
    )
    for path in itertools.islice(near, _IMPORTERS_READ):
        for reference, _ in base.snapshot.uses(path).references:
            if reference.kind == "import" and name in ".".join(reference.chain):
                source = base.value(path, reference.chain[:1])
                if source == Absent(package, name) or (source == package and reference.chain[1:] == (name,)):
                    return True
    return False
