"""What a stack removes from its Python files, or changes so that a use may break."""

import posixpath
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from stack.checks.python.bindings import functions_in, is_abstract, member_names
from stack.checks.python.resolver import Resolver
from stack.checks.python.signatures import of_fields, takes_all_that
from stack.checks.python.values import ClassId, Receiver
from stack.languages.python.facts import (
    CLASS,
    MODULE,
    Binding,
    Class,
    Function,
    Outline,
    Signature,
    is_dunder,
)
from stack.languages.python.layout import folders_above, stem_of


@dataclass(frozen=True)
class Affected:
    words: set[str]  # any reference that has one of these
    words_in: dict[str, set[str]]  # the same, in one file
    built: set[str]  # any call of one of these classes

    def __or__(self, other: "Affected") -> "Affected":
        words_in = dict(self.words_in)
        for path, words in other.words_in.items():
            words_in[path] = words | words_in.get(path, set())
        return Affected(self.words | other.words, words_in, self.built | other.built)


@dataclass
class Impact:
    modules: set[str] = field(default_factory=set)  # stems, where any name may be affected
    globals: set[tuple[str, str]] = field(default_factory=set)  # stem and name
    classes: set[ClassId] = field(default_factory=set)  # of which any use may break
    # Those of which only the constructor changed, and whether only a call by position can notice.
    constructors: dict[ClassId, bool] = field(default_factory=dict)
    members: set[tuple[ClassId, str]] = field(default_factory=set)
    removed_members: set[str] = field(default_factory=set)
    contracts: set[ClassId] = field(default_factory=set)  # classes that may ask more of their subclasses
    hooks: set[tuple[ClassId, str]] = field(default_factory=set)  # methods whose overrides may no longer fit
    # Known once the impact has been spread over the tree.
    globals_in: dict[str, set[str]] = field(default_factory=dict)  # by the file that may import them
    built: set[str] = field(default_factory=set)  # the names of `constructors`, with subclasses and aliases

    def affected(self) -> Affected:
        words = set(map(posixpath.basename, self.modules))
        words.update(name for _, name in self.members)
        words.update(changed.name for changed in self.classes)
        if not self.globals_in:
            words.update(name for _, name in self.globals)
        return Affected(words, self.globals_in, self.built | {changed.name for changed in self.constructors})


def find_impact(base: Resolver, tip: Resolver, paths: Collection[str]) -> Impact:
    """`paths` are the base's Python files that the stack changes, deletes or renames."""
    impact = Impact()
    for path in paths:
        old, stem = base.snapshot.outline(path), stem_of(path)
        if path in tip.snapshot.sources:
            new = tip.snapshot.outline(path)
            if new.unreadable:
                continue
            if _loses_unlisted_names(old, new):
                impact.modules.add(stem)
        else:
            new = Outline()
            impact.modules.add(stem)
            for folder in folders_above(path):
                if folder and not tip.snapshot.layout.at(folder):
                    impact.modules.add(folder)
        changed = _changed_globals(old, new)
        for name in changed:
            impact.globals.add((stem, name))
        for name in old.classes:
            _compare_class(impact, base, ClassId(path, name), new.classes.get(name), changed)
    return impact


def _loses_unlisted_names(old: Outline, new: Outline) -> bool:
    """Whether the module lost an `import *` or dynamic code, which may have given it any name."""
    return (
        not set(old.stars) <= set(new.stars)
        or not set(old.patterns) <= set(new.patterns)
        or (old.answers_anything and not new.answers_anything)
        or (old.dynamic and not new.dynamic)
    )


def _changed_globals(old: Outline, new: Outline) -> set[str]:
    changed = set()
    for name, bindings in old.names.items():
        if _may_break(bindings, new.names.get(name)):
            changed.add(name)
    if new.exported is not None:
        was_exported = old.names if old.exported is None else old.exported
        changed |= set(was_exported) - set(new.exported)
    return changed


def _may_break(old: Sequence[Binding], new: Sequence[Binding] | None) -> bool:
    """Whether a use of a name may break when its bindings change so."""
    if new is None:
        return True
    if old == new:
        return False
    if len(old) == len(new) == 1 and isinstance(old[0], Function) and isinstance(new[0], Function):
        if _traits(old[0]) != _traits(new[0]) or old[0].returns != new[0].returns:
            return True
        return not takes_all_that(new[0].signature, old[0].signature)
    for binding in new:
        if isinstance(binding, Function):
            return True
        if binding[0].startswith((MODULE, CLASS)) or binding[-1].isidentifier():
            return True
    return False


def _traits(function: Function) -> tuple[object, ...]:
    """What callers and overrides rely on, beside the signature."""
    return function.decorators, function.is_async, function.returned


def _compare_class(
    impact: Impact, base: Resolver, which: ClassId, new: Class | None, changed_globals: set[str]
) -> None:
    old = base.classes.read(which)
    is_reshaped = new is None or _is_reshaped(old, new, changed_globals)
    new = new or Class()
    removed = member_names(old) - member_names(new)
    altered = _altered_members(old, new)
    impact.removed_members |= removed
    if is_reshaped or "__getattr__" in removed:
        impact.classes.add(which)
    elif "__init__" in altered or not _takes_the_same_keywords(old, new):
        impact.constructors[which] = False
    elif not _has_the_same_positions(old, new):
        impact.constructors[which] = True
    if _asks_more_of_subclasses(old, new):
        impact.contracts.add(which)
    for name in _changed_methods(old, new):
        impact.hooks.add((which, name))
    for name in removed | _members_of_dropped_bases(base, which, new) | altered:
        if not is_dunder(name):
            impact.members.add((which, name))


def _is_reshaped(old: Class, new: Class, changed_globals: set[str]) -> bool:
    return (
        old.bases != new.bases
        or old.decorators != new.decorators
        or old.metaclass != new.metaclass
        or old.patterns != new.patterns
        or any(chain[0] in changed_globals for chain in old.bases)
    )


def _altered_members(old: Class, new: Class) -> set[str]:
    altered = set(old.setters) - set(new.setters)
    for name, bindings in new.names.items():
        if name in old.names:
            if _may_break(old.names[name], bindings):
                altered.add(name)
        elif name in old.attributes:
            altered.add(name)
    if new.is_frozen and not old.is_frozen:
        altered.update(frozen.name for frozen in new.fields)
    return altered


def _takes_the_same_keywords(old: Class, new: Class) -> bool:
    """Whether the class still has or lacks an `__init__`, and its fields take the same arguments."""
    has_init_alike = ("__init__" in old.names) == ("__init__" in new.names)
    before, now = of_fields(old.fields), of_fields(new.fields)
    return has_init_alike and takes_all_that(_by_keyword(now), _by_keyword(before))


def _by_keyword(signature: Signature) -> Signature:
    return Signature(keyword_only=signature.positional + signature.keyword_only, optional=signature.optional)


def _has_the_same_positions(old: Class, new: Class) -> bool:
    before, now = of_fields(old.fields), of_fields(new.fields)
    return now.positional[: len(before.positional)] == before.positional


def _members_of_dropped_bases(base: Resolver, which: ClassId, new: Class) -> set[str]:
    """A base that is dropped takes its members away from the class's other bases too."""
    names: set[str] = set()
    if not new.bases:
        return names
    for chain in base.classes.read(which).bases:
        if chain not in new.bases:
            dropped = base.value(which.path, chain)
            if isinstance(dropped, Receiver):
                names |= member_names(base.classes.read(dropped.of))
    return names


def _asks_more_of_subclasses(old: Class, new: Class) -> bool:
    if new.attributes.keys() - old.attributes.keys():
        return True
    for name, bindings in new.names.items():
        if is_abstract(bindings) and not is_abstract(old.names.get(name, ())):
            return True
    return new.fields != old.fields or new.bases != old.bases


def _changed_methods(old: Class, new: Class) -> list[str]:
    def shapes(bindings: Sequence[Binding]) -> list[object]:
        return [(function.signature, _traits(function)) for function in functions_in(bindings)]

    changed = []
    for name, bindings in old.names.items():
        before = shapes(bindings)
        if before and before != shapes(new.names.get(name, ())) and not is_dunder(name):
            changed.append(name)
    return changed
