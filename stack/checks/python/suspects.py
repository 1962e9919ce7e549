"""Choosing the references that a stack can have broken.

Any other reference is in the base too and means the same there, so whatever is wrong with it is upstream's.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from stack.checks.python.judge import Suspect
from stack.checks.python.resolver import Resolver
from stack.checks.python.rules.contracts import may_break_terms
from stack.checks.python.signatures import of_fields, takes_all_that
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.values import ClassId, Receiver
from stack.languages.python.facts import CLASS, MODULE, Binding, Chain, Class, Function, Outline, is_dunder
from stack.languages.python.layout import Module, folders_above, stem_of
from stack.languages.python.words import IMPORTING

# A member's name that more files than this use is a common word: only files that name its class are read.
_FEW_FILES = 40
_WORDS = re.compile(r"\w+")


@dataclass
class Impact:
    """What a stack removes, or changes so that a use of it may break."""

    modules: set[str] = field(default_factory=set)  # stems, where any name may be affected
    globals: set[tuple[str, str]] = field(default_factory=set)  # stem and name
    classes: set[ClassId] = field(default_factory=set)  # their constructors or bases
    members: set[tuple[ClassId, str]] = field(default_factory=set)
    removed_members: set[str] = field(default_factory=set)
    # What subclasses may not live up to: a class's own terms, and the signatures of these methods.
    contracts: set[ClassId] = field(default_factory=set)
    hooks: set[tuple[ClassId, str]] = field(default_factory=set)

    def words(self) -> set[str]:
        return {
            *map(posixpath.basename, self.modules),
            *(name for _, name in self.globals),
            *(changed.name for changed in self.classes),
            *(name for _, name in self.members),
        }


def find_impact(base: Resolver, tip: Resolver, paths: Collection[str]) -> Impact:
    """`paths` are the base's Python files that the stack changes, deletes or renames."""
    impact = Impact()
    for path in paths:
        old, stem = base.snapshot.outline(path), stem_of(path)
        new = tip.snapshot.outline(path) if path in tip.snapshot.sources else None
        if new and new.unreadable:
            continue
        if new is None or _loses_wholesale(old, new):
            impact.modules.add(stem)
        if new is None:
            impact.modules.update(f for f in folders_above(path) if f and not tip.snapshot.layout.at(f))
            new = Outline()
        changed = {name for name, bindings in old.names.items() if _breaks(bindings, new.names.get(name))}
        if new.exported is not None:
            changed |= set(old.names if old.exported is None else old.exported) - set(new.exported)
        impact.globals.update((stem, name) for name in changed)
        for name, before in old.classes.items():
            _compare_class(impact, base, ClassId(path, name), new.classes.get(name), before, changed)
    return impact


def _loses_wholesale(old: Outline, new: Outline) -> bool:
    return (
        not set(old.stars) <= set(new.stars)
        or not set(old.patterns) <= set(new.patterns)
        or old.answers_anything > new.answers_anything
        or old.dynamic > new.dynamic
    )


def _breaks(old: Sequence[Binding], new: Sequence[Binding] | None) -> bool:
    if new is None or old == new:
        return new is None
    if len(old) == len(new) == 1 and isinstance(old[0], Function) and isinstance(new[0], Function):
        before, now = (
            (each.decorators, each.is_async, each.returned, each.returns) for each in (old[0], new[0])
        )
        return before != now or not takes_all_that(new[0].signature, old[0].signature)
    return any(
        isinstance(b, Function) or b[0].startswith((MODULE, CLASS)) or b[-1].isidentifier() for b in new
    )


def _compare_class(
    impact: Impact, base: Resolver, which: ClassId, new: Class | None, old: Class, rebound: set[str]
) -> None:
    reshaped = (
        new is None
        or (old.bases, old.decorators, old.metaclass, old.patterns)
        != (new.bases, new.decorators, new.metaclass, new.patterns)
        or any(chain[0] in rebound for chain in old.bases)
    )
    new = new or Class()
    removed = {*old.names, *old.attributes} - {*new.names, *new.attributes}
    altered = {
        name for name in old.names.keys() & new.names.keys() if _breaks(old.names[name], new.names[name])
    }
    impact.removed_members |= removed
    altered |= set(old.setters) - set(new.setters)
    altered |= {name for name in new.names.keys() - old.names.keys() if name in old.attributes}
    altered |= {each.name for each in new.fields if new.is_frozen and not old.is_frozen}
    _compare_contract(impact, which, old, new)
    were, are = of_fields(old.fields), of_fields(new.fields)
    constructs_alike = (
        "__init__" not in altered
        and ("__init__" in old.names) == ("__init__" in new.names)
        and takes_all_that(are, were)
        and are.positional[: len(were.positional)] == were.positional
    )
    if reshaped or not constructs_alike or "__getattr__" in removed:
        impact.classes.add(which)
    # A base that is dropped takes its members away from the class's other bases too.
    for lost in (
        base.value(which.path, chain) for chain in old.bases if chain not in new.bases and new.bases
    ):
        if isinstance(lost, Receiver):
            removed |= {*base.classes.read(lost.of).names, *base.classes.read(lost.of).attributes}
    impact.members.update((which, name) for name in removed | altered if not is_dunder(name))


def _compare_contract(impact: Impact, which: ClassId, old: Class, new: Class) -> None:
    def abstract(read: Class) -> set[str]:
        functions = (
            bound for bindings in read.names.values() for bound in bindings if isinstance(bound, Function)
        )
        return {
            each.name for each in functions if any(chain[-1] == "abstractmethod" for chain in each.decorators)
        }

    set_once = new.attributes.keys() - old.attributes.keys()
    if set_once or abstract(new) - abstract(old) or new.fields != old.fields or new.bases != old.bases:
        impact.contracts.add(which)
    for name, bindings in old.names.items():
        before, now = (
            [(f.signature, f.decorators, f.is_async, f.returned) for f in side if isinstance(f, Function)]
            for side in (bindings, new.names.get(name, ()))
        )
        if before and before != now and not is_dunder(name):
            impact.hooks.add((which, name))


def changed_subclasses(impact: Impact, tip: Resolver) -> Iterator[Suspect]:
    """The definitions of the subclasses, wherever they are, whose base the stack has given other terms."""
    classes, wanted = tip.classes, set[tuple[str, Chain]]()
    for changed in filter(classes.exists, impact.contracts):
        wanted.update(
            (c.path, (CLASS + c.qualified,)) for c in classes.subclasses(changed) if may_break_terms(tip, c)
        )
    for owner, name in impact.hooks:
        overriding = (
            (c for c in classes.subclasses(owner) if name in classes.read(c).names)
            if classes.exists(owner)
            else ()
        )
        wanted.update((c.path, (CLASS + c.qualified, name)) for c in overriding)
    paths = sorted({path for path, _ in wanted})
    tip.snapshot.library.load_uses(tip.snapshot.sources[path] for path in paths)
    for path in paths:
        for reference, lines in tip.snapshot.uses(path).references:
            if reference.kind in ("class", "method") and (path, reference.chain) in wanted:
                yield Suspect(path, reference, lines)


def spread(impact: Impact, base: Resolver, tip: Snapshot) -> set[str]:
    """The files that may use what is affected. Subclasses and re-exports are added to `impact` on the way."""
    paths: set[str] = set()
    for changed in list(impact.classes):
        impact.classes.update(base.classes.subclasses(changed))
    for changed in impact.classes:
        paths.update(_relatives(base, changed))
        impact.globals.add((stem_of(changed.path), changed.qualified.partition(".")[0].partition("~")[0]))
    for owner, name in impact.members:
        users = [*tip.mentioning(f".{name}"), *tip.mentioning(f'"{name}"'), *tip.mentioning(f"'{name}'")]
        if len(users) > _FEW_FILES:
            family = [owner, *base.classes.subclasses(owner)]
            near = {path for member in family for path in _relatives(base, member)}
            users = [
                p for p in users if p in near or any(p in tip.mentioning(member.name) for member in family)
            ]
        paths.update(users)
    pending: list[tuple[str, str | None]] = [*impact.globals, *((stem, None) for stem in impact.modules)]
    seen = set(pending)
    while pending:
        found = {key: _importers(tip, *key) for key in pending}
        paths.update(*found.values())
        tip.library.load_uses(tip.sources[path] for users in found.values() for path in users)
        passed_on = {
            k for key, users in found.items() for path in users for k in _passed_on(base, path, *key)
        }
        pending = list(passed_on - seen)
        seen |= passed_on
    impact.globals.update((stem, name) for stem, name in seen if name)
    impact.modules.update(stem for stem, name in seen if not name)
    return paths & tip.sources.keys()


def _relatives(base: Resolver, which: ClassId) -> list[str]:
    return [entry.path for entry in base.classes.family(which)]


def _importers(tip: Snapshot, stem: str, name: str | None) -> list[str]:
    module = posixpath.basename(stem)
    if not module.isidentifier() or not (name or module).isidentifier():
        return []
    return [
        path
        for path in dict.fromkeys([*tip.mentioning(name or module), *tip.mentioning("import *")])
        if path.startswith(f"{stem}/")
        or (path in tip.mentioning(module) and tip.library.has_line(tip.sources[path], module, IMPORTING))
    ]


def _passed_on(base: Resolver, path: str, stem: str, name: str | None) -> Iterator[tuple[str, str | None]]:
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
        for chain in (bound for bound in bindings if not isinstance(bound, Function)):
            if (name and chain[-1] == name and (chain == (name,) or is_source(chain[0]))) or (
                not name and _WORDS.findall(chain[-1])[-1:] == [posixpath.basename(stem)]
            ):
                yield stem_of(path), alias


def select(tip: Snapshot, base: Snapshot, paths: Iterable[str], affected: set[str]) -> Iterator[Suspect]:
    """The references that are new or name something affected. In a file that moved, all are new."""
    for path in paths:
        outline, references = tip.outline(path), tip.uses(path).references
        is_touched = base.sources.get(path) != tip.sources[path]
        known = {reference: len(lines) for reference, lines in base.uses(path).references if is_touched}
        roots = {
            root
            for root in {reference.chain[0] for reference, _ in references}
            if (root.startswith((MODULE, CLASS)) and not affected.isdisjoint(_WORDS.findall(root)))
            or (outline.stars and root not in outline.names and root.isidentifier())
        }
        # Findings are held against the base's by count, so all uses of a name go together.
        grown = {
            (reference.scope, reference.chain)
            for reference, lines in references
            if is_touched and len(lines) > known.get(reference, 0)
        }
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
