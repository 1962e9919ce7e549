"""Choosing the references that a stack can have broken.

Any other reference is in the base too and means the same there, so whatever is wrong with it is upstream's.
"""

import itertools
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TypeAlias

from stack.checks.python.bindings import chains_in
from stack.checks.python.impact import Affected, Impact
from stack.checks.python.judge import Suspect
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.contracts import may_break_contract
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.values import ClassId
from stack.languages.python.facts import CLASS, CLS, MODULE, Chain, Outline, Reference
from stack.languages.python.layout import Module, files_for, stem_of
from stack.languages.python.words import IMPORTING

# A member's name that more files than this use is a common word: only files that name its class are read.
_FEW_FILES = 40
# What follows a class's name where it may be called.
_CALL = rb"(?:\s*\(|\.__init__|\[)"
_CALL_BY_POSITION = rb"(?:\(\s*+(?!\w+ ?=|\*\*|\))|\.__init__|\[)"
_INDIRECT = (b"partial(", b"dataclasses.replace(", b"structs.replace(", b" replace(")
_ASSIGNED = re.compile(rb"(\w+) = [\w.]+\r?\n")
_WORDS = re.compile(r"\w+")

# A module's stem, and one of its names or None for all of them.
_Global: TypeAlias = tuple[str, str | None]
_References: TypeAlias = Sequence[tuple[Reference, list[int]]]


def changed_subclasses(
    impact: Impact, tip: Resolver, among: Collection[str] | None = None
) -> Iterator[Suspect]:
    """The definitions of subclasses and overrides whose base the stack has changed, in these files or any."""
    wanted = _subclass_definitions(impact, tip, among)
    paths = sorted({path for path, _ in wanted})
    tip.snapshot.load_uses(paths)
    for path in paths:
        for reference, lines in tip.snapshot.uses(path).references:
            if reference.kind in ("class", "method") and (path, reference.chain) in wanted:
                yield Suspect(path, reference, lines)


def _subclass_definitions(
    impact: Impact, tip: Resolver, among: Collection[str] | None
) -> set[tuple[str, Chain]]:
    classes = tip.classes
    listed = [ClassId(path, name) for path in among or () for name in tip.snapshot.outline(path).classes]

    def subclasses(base: ClassId) -> list[ClassId]:
        if among is not None:
            return [which for which in listed if base in classes.family(which)[1:]]
        return classes.subclasses(base) if classes.exists(base) else []

    wanted: set[tuple[str, Chain]] = set()
    for changed in impact.contracts:
        for subclass in subclasses(changed):
            if may_break_contract(tip, subclass):
                wanted.add((subclass.path, (CLASS + subclass.qualified,)))
    for owner, name in impact.hooks:
        for subclass in subclasses(owner):
            if name in classes.read(subclass).names:
                wanted.add((subclass.path, (CLASS + subclass.qualified, name)))
    return wanted


def spread(impact: Impact, base: Resolver, tip: Snapshot) -> set[str]:
    """The files that may use what is affected. Subclasses and re-exports are added to `impact` on the way."""
    paths = _builders(impact, base, tip)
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


def _builders(impact: Impact, base: Resolver, tip: Snapshot) -> set[str]:
    """The files that may call a changed constructor, under its own name or an alias."""
    paths: set[str] = set()
    pending = []
    for changed, is_by_position in impact.constructors.items():
        for which in (changed, *base.classes.subclasses(changed)):
            paths.update(base.classes.family_files(which))
            pending.append((which.name, is_by_position))
    for name, is_by_position in pending:
        impact.built.add(name)
        word = re.escape(name).encode()
        call = re.compile(word + (_CALL_BY_POSITION if is_by_position else _CALL))
        for path in tip.mentioning(name):
            text = tip.read(path)
            if call.search(text) or (not is_by_position and any(map(text.__contains__, _INDIRECT))):
                paths.add(path)
            aliases = {(alias, is_by_position) for alias in _aliases(text, word)}
            pending += sorted(aliases.difference(pending))
    return paths


def _aliases(text: bytes, word: bytes) -> list[str]:
    """By an import, or by an assignment at the margin."""
    found = re.findall(rb"%s as (_*[A-Z]\w*) *[,)\r\n]" % word, text)
    for end in re.finditer(rb"%s\r?\n" % word, text):
        if assigned := _ASSIGNED.match(text, text.rfind(b"\n", 0, end.start()) + 1):
            found.append(assigned[1])
    return [alias.decode() for alias in found]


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
        importers = {affected: importers_of(tip, *affected) for affected in pending}
        tip.load_uses(itertools.chain(*importers.values()))
        reexported: set[_Global] = set()
        for affected, users in importers.items():
            paths.update(users)
            if affected[1]:
                for path in (*users, *files_for(affected[0])):
                    impact.globals_in.setdefault(path, set()).add(affected[1])
            for path in users:
                reexported.update(_reexports(base, path, *affected))
        pending = reexported - seen
        seen |= reexported
    impact.modules.update(stem for stem, name in seen if name is None)
    return paths


def importers_of(tip: Snapshot, stem: str, name: str | None) -> list[str]:
    """The files that may import the module at `stem`, or take this name from it."""
    module = posixpath.basename(stem)
    if not module.isidentifier() or not (name or module).isidentifier():
        return []

    def may_import(path: str) -> bool:
        if path.startswith(f"{stem}/"):
            return True
        # Tests get the fixtures of the folders above them with no import.
        if name and module == "conftest" and path.startswith(stem.removesuffix(module)):
            return True
        if not (
            path in tip.mentioning(module) and tip.library.has_line(tip.sources[path], module, IMPORTING)
        ):
            return False
        return name is None or not _takes_only_others(tip.read(path), module.encode(), name.encode())

    mentioning = dict.fromkeys([*tip.mentioning(name or module), *tip.mentioning("import *")])
    return list(filter(may_import, mentioning))


def _takes_only_others(source: bytes, module: bytes, name: bytes) -> bool:
    """Whether the file only ever says `from ...module import others`."""
    for taken in re.findall(rb"%s import (\([^)]*\)|(?:\\\n|.)*)" % module, source):
        if b"*" in taken or name in taken:
            return False
    # Any other mention may bind the module itself, or name it in a string.
    return not re.search(
        rb"\b%s\b(?! import )(?=[\"',\s)]|\.%s\b)" % (module, name), _without_comments(source)
    )


def _without_comments(source: bytes) -> bytes:
    return re.sub(rb"#.*", b"", source)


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


def select(tip: Snapshot, base: Snapshot, paths: Iterable[str], affected: Affected) -> Iterator[Suspect]:
    """The references that are new or name something affected. In a file that moved, all are new."""
    for path in paths:
        outline, references = tip.outline(path), tip.uses(path).references
        is_touched = base.sources.get(path) != tip.sources[path]
        grown = _used_more_often(base.uses(path).references, references) if is_touched else set()
        words = affected.words | affected.words_in.get(path, set())
        roots = _affected_roots(outline, references, words)
        for reference, lines in references:
            chain = reference.chain
            if (
                chain[0] in roots
                # What a class inherits depends on all of its body.
                or (is_touched and reference.kind == "class")
                or not words.isdisjoint(chain)
                or (reference.kind in ("call", "replace", "class") and _builds(reference, affected.built))
                or (reference.scope, chain) in grown
            ):
                yield Suspect(path, reference, lines)


def _builds(reference: Reference, classes: set[str]) -> bool:
    chain = reference.chain
    if reference.kind == "call" and chain[-1] not in ("__init__", CLS):
        chain = chain[-1:]
    return any(step.rpartition(".")[2].lstrip(CLASS) in classes for step in chain)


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
