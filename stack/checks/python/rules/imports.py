"""Imports of first-party modules and names that do not exist."""

import itertools
import posixpath
import re
import sys
from collections.abc import Iterator
from dataclasses import replace

from stack.checks.findings import Finding
from stack.checks.python.rules.module_names import is_package, is_set_outside, lacks_name, named_by_build
from stack.checks.python.rules.site import Site
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.values import Absent, External
from stack.languages.python.facts import MODULE, Chain, Reference
from stack.languages.python.layout import Module, files_for, join
from stack.languages.python.words import IMPORTING, line_pattern
from stack.rules import Rule

_IMPORTERS_READ = 20
_IMPORTING_TOP = line_pattern(r"^\s*(from|import)\s+WORD\b")


def missing_import(site: Site) -> Iterator[Finding]:
    reference = site.reference
    finding = _broken(site)
    if not finding:
        return
    if reference.fallback_for and all(_surely_succeeds(site, chain) for chain in reference.fallback_for):
        return
    is_expected = reference.is_optional and not isinstance(
        site.tree.value(site.path, reference.chain[:1]), Module
    )
    if is_expected or (reference.swallowed and not reference.is_allowed_for):
        message = f'{finding.message}, and "except" hides the failure'
        finding = replace(finding, severity="warning", message=message, is_guarded=is_expected)
    yield finding


def _surely_succeeds(site: Site, chain: Chain) -> bool:
    """Whether another import of the same file is first-party and sound."""
    if not isinstance(site.tree.value(site.path, chain[:1]), Module):
        return False
    return not _broken(replace(site, reference=Reference("import", "", chain)))


def _broken(site: Site) -> Finding | None:
    chain = site.reference.chain
    source = site.tree.value(site.path, chain[:1])
    if isinstance(source, External):
        return _lost_top_level(site, source.dotted)
    if isinstance(source, Absent) and not _made_elsewhere(site, source.package, source.name):
        return _lost_module(site, source)
    if isinstance(source, Module) and chain[1:] and lacks_name(site, source, site.name):
        return _lost_name(site, source)
    return None


def _lost_name(site: Site, module: Module) -> Finding | None:
    if is_package(module) and _made_elsewhere(site, module, site.name):
        return None
    if is_set_outside(site, module) and not _may_have_had(site, module, site.name):
        return None
    homes = [module.path] if module.path else []
    if is_package(module):
        homes += _files_of(module, site.name)
    message = f'{site.tree.snapshot.layout.dotted(module.stems[0])} has no "{site.name}" to import'
    return site.finding(Rule.MISSING_IMPORT, site.name, message, *homes)


def _may_have_had(site: Site, module: Module, name: str) -> bool:
    """Whether the module may have had the name in the base or in the previous stack."""
    for earlier in site.history.trees_with_module(module):
        if not lacks_name(replace(site, tree=earlier), module, name):
            return True
    return False


def _files_of(package: Module, name: str) -> list[str]:
    """The files, other than stubs, that a submodule of this name could be."""
    paths = []
    for stem in package.stems:
        paths += files_for(join(stem, name))[:2]
    return paths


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
    if top in sys.stdlib_module_names:
        return None
    if snapshot.outline(site.path).edits_search_path and layout.stems_named(top):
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
    if site.tree.outline_of(package) is None:
        return True
    if not _looks_made_elsewhere(site, package, name) or _may_have_had(site, package, name):
        return False
    return not site.history.had_file(_files_of(package, name))


def _looks_made_elsewhere(site: Site, package: Module, name: str) -> bool:
    snapshot = site.tree.snapshot
    if package.path is not None and b"__path__" in snapshot.read(package.path):
        return True
    if named_by_build(snapshot, package, name):
        return True
    if package.path is None and snapshot.layout.is_top_level(package) and not _is_imported(snapshot, package):
        return True
    return _upstream_imports(site, package, name)


def _is_imported(snapshot: Snapshot, package: Module) -> bool:
    """Whether a folder with no `__init__.py` is used as a package, or only shares a library's name."""
    parent, name = posixpath.split(package.stems[0])
    if parent:
        return True
    children = set()
    for stem in package.stems:
        prefix = f"{stem}/"
        for path in snapshot.sources:
            if path.startswith(prefix):
                children.add(re.split(r"[./]", path.removeprefix(prefix))[0])
    any_child = "|".join(filter(str.isidentifier, children))
    importing = line_pattern(rf"(from|import)\s+WORD(\.|\s+import\s+)({any_child})\b")
    return any(snapshot.matching(name, importing))


def _upstream_imports(site: Site, package: Module, name: str) -> bool:
    """Whether the base itself imports the missing name from the package."""
    base = site.history.base
    folder = package.stems[0]
    parent = posixpath.basename(folder)

    def is_near(path: str) -> bool:
        return path.startswith(f"{folder}/") or base.snapshot.mentions(path, parent)

    near = filter(is_near, base.snapshot.matching(name, IMPORTING))
    for path in itertools.islice(near, _IMPORTERS_READ):
        for reference, _ in base.snapshot.uses(path).references:
            if reference.kind == "import" and name in ".".join(reference.chain):
                source = base.value(path, reference.chain[:1])
                if source == Absent(package, name) or (source == package and reference.chain[1:] == (name,)):
                    return True
    return False
