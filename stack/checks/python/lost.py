"""Definitions that the previous stack added, and that are gone though no reference to them is broken."""

import re
from collections import Counter
from collections.abc import Container, Iterator

from stack.checks.findings import Finding
from stack.checks.python.definitions import owners
from stack.checks.python.snapshot import Snapshot
from stack.rules import Rule

_DEFINITION = re.compile(rb"(?:def|class) (\w+)[(:\[]")


def lost_definitions(
    previous_base: Snapshot, previous: Snapshot, tip: Snapshot, reported: Container[str]
) -> Iterator[Finding]:
    """`reported` holds the names that have a finding already. The text decides which files are parsed."""
    for path, oid in previous.sources.items():
        if oid in (previous_base.sources.get(path), tip.sources.get(path)):
            continue
        upstreams, before, now = (_defined(tree.read(path)) for tree in (previous_base, previous, tip))
        for name in (before - now).keys() & (before - upstreams).keys():
            if not tip.mentioning(name):
                if name not in upstreams:
                    message = f'the previous stack added "{name}"; it is gone, and nothing refers to it'
                    yield Finding.of(Rule.LOST_DEFINITION, path, 0, name, message)
            elif name not in reported and tip.has_attribute(name):
                yield from _lost_methods(previous_base, previous, tip, path, name)


def _defined(source: bytes) -> Counter[str]:
    return Counter(
        match[1].decode()
        for match in _DEFINITION.finditer(source)
        if source[source.rfind(b"\n", 0, match.start()) + 1 : match.start()].strip() in (b"", b"async")
    )


def _lost_methods(
    previous_base: Snapshot, previous: Snapshot, tip: Snapshot, path: str, name: str
) -> Iterator[Finding]:
    """A lost override, or one of several methods of a name, fails or misbehaves only when it is called."""
    if path not in tip.sources:
        return
    remaining = tip.outline(path).classes.keys()
    lost = _having(previous, path, name) - _having(previous_base, path, name) - _having(tip, path, name)
    if not lost & remaining or _has_moved(previous, tip, name):
        return
    for owner in sorted(lost & remaining):
        message = f'the previous stack added "{name}" to {owner}; it is gone, and that name is still in use'
        yield Finding.of(Rule.LOST_DEFINITION, path, 0, name, message, scope=owner, severity="warning")


def _having(tree: Snapshot, path: str, name: str) -> set[str]:
    return set(filter(None, owners(tree.outline(path), name))) if path in tree.sources else set()


def _has_moved(previous: Snapshot, tip: Snapshot, name: str) -> bool:
    """Whether the tree defines the name as often as before."""
    before, now = (
        sum(_defined(tree.read(path))[name] for path in tree.mentioning(name)) for tree in (previous, tip)
    )
    return now >= before
