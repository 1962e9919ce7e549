"""Definitions that the previous stack added, and that are gone though no reference to them is broken."""

from collections import Counter
from collections.abc import Container, Iterator

from stack.checks.findings import Finding
from stack.checks.python.definitions import owners
from stack.checks.python.snapshot import Snapshot
from stack.rules import Rule


def lost_definitions(
    previous_base: Snapshot, previous: Snapshot, tip: Snapshot, reported: Container[str]
) -> Iterator[Finding]:
    """`reported` holds the names that have a finding already. The text decides which files are parsed."""
    for path, oid in previous.sources.items():
        if oid in (previous_base.sources.get(path), tip.sources.get(path)):
            continue
        upstreams = _defined(previous_base, path)
        before = _defined(previous, path)
        now = _defined(tip, path)
        for name in (before - now).keys() & (before - upstreams).keys():
            if not tip.mentioning(name):
                if name not in upstreams:
                    message = f'the previous stack added "{name}"; it is gone, and nothing refers to it'
                    yield Finding.of(Rule.LOST_DEFINITION, path, 0, name, message)
            elif name not in reported and tip.has_attribute(name):
                yield from _lost_methods(previous_base, previous, tip, path, name)


def _defined(tree: Snapshot, path: str) -> Counter[str]:
    oid = tree.sources.get(path)
    return Counter(tree.library.defined_names(oid) if oid else ())


def _lost_methods(
    previous_base: Snapshot, previous: Snapshot, tip: Snapshot, path: str, name: str
) -> Iterator[Finding]:
    """A lost override, or one of several methods of a name, fails or misbehaves only when it is called."""
    if path not in tip.sources:
        return
    lost = _classes_with(previous, path, name) & tip.outline(path).classes.keys()
    lost -= _classes_with(previous_base, path, name) | _classes_with(tip, path, name)
    if not lost:
        return
    if _times_defined(previous, name) <= _times_defined(tip, name):
        return  # it has only moved
    for owner in sorted(lost):
        message = f'the previous stack added "{name}" to {owner}; it is gone, and that name is still in use'
        yield Finding.of(Rule.LOST_DEFINITION, path, 0, name, message, scope=owner, severity="warning")


def _classes_with(tree: Snapshot, path: str, name: str) -> set[str]:
    if path not in tree.sources:
        return set()
    return set(filter(None, owners(tree.outline(path), name)))


def _times_defined(tree: Snapshot, name: str) -> int:
    return sum(_defined(tree, path)[name] for path in tree.mentioning(name))
