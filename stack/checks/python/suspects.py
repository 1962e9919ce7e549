"""Choosing the references that a stack can have broken.

Any other reference is in the base too and means the same there, so whatever is wrong with it is upstream's.
"""

import itertools
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from stack.checks.python.bindings import chains_in
from stack.checks.python.impact import Impact
from stack.checks.python.judge import Suspect
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.contracts import may_break_contract
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.values import ClassId
from stack.languages.python.facts import CLASS, MODULE, Chain, Outline, Reference
from stack.languages.python.layout import Module, stem_of
from stack.languages.python.words import IMPORTING

# A member's name that more files than this use is a common word: only files that name its class are read.
_FEW_FILES = 40
_WORDS = re.compile(r"\w+")

# A module's stem, and one of its names or None for all of them.
_Global: TypeAlias = tuple[str, str | None]
_References: TypeAlias = Sequence[tuple[Reference, list[int]]]


def changed_subclasses(impact: Impact, tip: Resolver) -> Iterator[Suspect]:
    """The definitions of subclasses and overrides, in any file, whose base the stack has changed."""
    wanted = _subclass_definitions(impact, tip)
    paths = sorted({path for path, _ in wanted})
    tip.snapshot.load_uses(paths)
    for path in paths:
        for reference, lines in tip.snapshot.uses(path).references:
            if reference.kind in ("class", "method") and (path, reference.chain) in wanted:
                yield Suspect(path, reference, lines)


def _subclass_definitions(impact: Impact, tip: Resolver) -> set[tuple[str, Chain]]:
    classes = tip.classes
    wanted: set[tuple[str, Chain]] = set()
    for changed in filter(classes.exists, impact.contracts):
        for subclass in classes.subclasses(changed):
            if may_break_contract(tip, subclass):
                wanted.add((subclass.path, (CLASS + subclass.qualified,)))
    for owner, name in impact.hooks:
        if not classes.exists(owner):
            continue
        for subclass in classes.subclasses(owner):
            if name in classes.read(subclass).names:
                wanted.add((subclass.path, (CLASS + subclass.qualified, name)))
    return wanted


def spread(impact: Impact, base: Resolver, tip: Snapshot) -> set[str]:
    """The files that may use what is affected. Subclasses and re-exports are added to `impact` on the way."""
    paths: set[str] = set()
    for changed in list(impact.classes):
        impact.classes.update(base.classes.subclasses(changed))
    for changed in impact.classes:
        paths.update(base.classes.family_files(changed))
        outermost = changed.qualified.partition(".")[0].partition("~")[0]
        impact.globals.add((stem_of(changed.path), outermost))
    for owner, name in impact.members:
        paths.update(_member_users(base, tip, owner, name))
    paths |= _follow_imports(impact, base, tip)
    return paths & tip.sources.keys()


def _member_users(base: Resolver, tip: Snapshot, owner: ClassId, name: str) -> list[str]:
    users = [*tip.mentioning(f".{name}"), *tip.mentioning(f'"{name}"'), *tip.mentioning(f"'{name}'")]
    if len(users) <= _FEW_FILES:
        return users
    classes = [owner, *base.classes.subclasses(owner)]
    defining: set[str] = set()
    for which in classes:
        defining.update(base.classes.family_files(which))
    near = []
    for path in users:
        if path in defining or any(path in tip.mentioning(which.name) for which in classes):
            near.append(path)
    return near


def _follow_imports(impact: Impact, base: Resolver, tip: Snapshot) -> set[str]:
    """The files that may import an affected module or global. Their re-exports are added to `impact`."""
    paths: set[str] = set()
    pending: set[_Global] = set(impact.globals)
    for stem in impact.modules:
        pending.add((stem, None))
    seen = set(pending)
    while pending:
        importers = {affected: _importers(tip, *affected) for affected in pending}
        tip.load_uses(itertools.chain(*importers.values()))
        reexported: set[_Global] = set()
        for affected, users in importers.items():
            paths.update(users)
            for path in users:
                reexported.update(_reexports(base, path, *affected))
        pending = reexported - seen
        seen |= reexported
    for stem, name in seen:
        if name:
            impact.globals.add((stem, name))
        else:
            impact.modules.add(stem)
    return paths


def _importers(tip: Snapshot, stem: str, name: str | None) -> list[str]:
    module = posixpath.basename(stem)
    if not module.isidentifier() or not (name or module).isidentifier():
        return []

    def may_import(path: str) -> bool:
        if path.startswith(f"{stem}/"):
            return True
        return path in tip.mentioning(module) and tip.library.has_line(tip.sources[path], module, IMPORTING)

    mentioning = dict.fromkeys([*tip.mentioning(name or module), *tip.mentioning("import *")])
    return list(filter(may_import, mentioning))


def _reexports(base: Resolver, path: str, stem: str, name: str | None) -> Iterator[_Global]:
    """The names under which a file offers what it takes from the module at `stem`."""
    if path not in base.snapshot.sources:
        return
    outline = base.snapshot.outline(path)

    def is_source(root: str) -> bool:
        found = base.value(path, (root,))
        return isinstance(found, Module) and stem in found.stems

    if any(is_source(MODULE + star) for star in outline.stars):
        yield stem_of(path), name
    for alias, bindings in outline.names.items():
        for chain in chains_in(bindings):
            if name:
                is_reexport = chain[-1] == name and (chain == (name,) or is_source(chain[0]))
            else:
                is_reexport = _WORDS.findall(chain[-1])[-1:] == [posixpath.basename(stem)]
            if is_reexport:
                yield stem_of(path), alias


def select(tip: Snapshot, base: Snapshot, paths: Iterable[str], affected: set[str]) -> Iterator[Suspect]:
    """The references that are new or name something affected. In a file that moved, all are new."""
    for path in paths:
        outline, references = tip.outline(path), tip.uses(path).references
        is_touched = base.sources.get(path) != tip.sources[path]
        grown = _used_more_often(base.uses(path).references, references) if is_touched else set()
        roots = _affected_roots(outline, references, affected)
        for reference, lines in references:
            chain = reference.chain
            if (
                chain[0] in roots
                # What a class inherits depends on all of its body.
                or (is_touched and reference.kind == "class")
                or not affected.isdisjoint(chain)
                or (reference.scope, chain) in grown
            ):
                yield Suspect(path, reference, lines)


def _used_more_often(old: _References, new: _References) -> set[tuple[str, Chain]]:
    """By scope and chain: findings are held against the base's by count, so such uses go together."""
    counts = {reference: len(lines) for reference, lines in old}
    grown = set()
    for reference, lines in new:
        if len(lines) > counts.get(reference, 0):
            grown.add((reference.scope, reference.chain))
    return grown


def _affected_roots(outline: Outline, references: _References, affected: set[str]) -> set[str]:
    """The roots of chains that name something affected, or that an `import *` has to give."""
    roots = set()
    for root in {reference.chain[0] for reference, _ in references}:
        is_named = root.startswith((MODULE, CLASS)) and not affected.isdisjoint(_WORDS.findall(root))
        if is_named or (outline.stars and root not in outline.names and root.isidentifier()):
            roots.add(root)
    return roots
