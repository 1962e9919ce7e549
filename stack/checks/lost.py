"""Definitions that the previous stack added, and that are now gone together with all their callers."""

import re
from collections.abc import Iterator

from stack.checks.findings import Finding
from stack.checks.python.snapshot import Snapshot

_DEFINITION = re.compile(rb"(?:def|class) (\w+)[(:\[]")


def lost_definitions(previous_base: Snapshot, previous: Snapshot, tip: Snapshot) -> Iterator[Finding]:
    """Read from the text: a name that no file even mentions needs no parsing."""
    for path, oid in previous.sources.items():
        if oid in (previous_base.sources.get(path), tip.sources.get(path)):
            continue
        source = previous.read(path)
        elsewhere = {*_DEFINITION.findall(previous_base.read(path)), *_DEFINITION.findall(tip.read(path))}
        for match in _DEFINITION.finditer(source):
            name = match[1].decode()
            before = source[source.rfind(b"\n", 0, match.start()) + 1 : match.start()]
            if match[1] in elsewhere or before.strip() not in (b"", b"async") or tip.mentioning(name):
                continue
            elsewhere.add(match[1])
            message = f'the previous stack added "{name}"; it is gone, and nothing refers to it'
            yield Finding("note", "lost-definition", path, 0, name, message)
