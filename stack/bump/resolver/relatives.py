"""Upstream's new classes that are related to those which a patch changes, and may need the same change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from stack.bump.resolver.brief import BriefSection
from stack.bump.resolver.related import Related, is_type
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.source import NAME, Source, as_name
from stack.text import some

_MOST_HOLDERS = 60  # a base that more files name says nothing about its subclasses
_MOST_SHOWN = 4  # for each name
_SHORT_METHOD = 6  # lines


@dataclass
class ChangedClass:
    path: str
    bases: list[bytes]
    members: set[str] = field(default_factory=set)  # those that the patch adds or changes
    gains_members: bool = False


def bases_in(source: Source, line: int) -> list[bytes] | None:
    """The types that a class's header names. None for any other line."""
    name = source.name_of(line)
    if not name or b"class" not in source.code(line).split():
        return None
    header = source.code(line)
    for following in range(line + 1, len(source.lines)):
        if header.count(b"(") <= header.count(b")"):
            break
        header += source.code(following)
    return [word for word in re.findall(NAME, header) if is_type(word) and as_name(word) != name]


def relatives(
    repo: Repo, old: Oid, changed: dict[bytes, ChangedClass], related: Related
) -> Iterator[BriefSection]:
    """New subclasses of each changed class. If it gains members, also the new subclasses of its bases."""
    shown = set(changed)
    for name, changed_class in changed.items():
        bases = [name]
        if changed_class.gains_members:
            bases += changed_class.bases
        for base in bases:
            found = _new_subclasses(repo, old, related, base, changed_class.path)
            for path, header in islice(found, _MOST_SHOWN):
                source = related.source(path)
                subclass = source.name_of(header) or ""
                if subclass.encode() in shown:
                    continue
                shown.add(subclass.encode())
                title = _title(subclass, base, name, changed_class)
                yield related.outline(
                    title, path, header, _outline_lines(source, header, changed_class.members)
                )


def _title(subclass: str, base: bytes, name: bytes, changed_class: ChangedClass) -> str:
    relation = f"derives from {as_name(base)}"
    if base != name:
        relation += f", as {as_name(name)} does"
    members = some(sorted(changed_class.members))
    return f"Upstream's new {subclass} {relation}, in which the patch changes {members}"


def _new_subclasses(
    repo: Repo, old: Oid, related: Related, base: bytes, near: str
) -> Iterator[tuple[str, int]]:
    """The path and header line of each subclass whose name its file lacks in the tree `old`."""
    holders = related.holders(base, near)
    if len(holders) > _MOST_HOLDERS:
        return
    for path in holders:
        source, old_text = related.source(path), repo.file(old, path) or b""
        for header in _subclass_headers(source, base):
            if (source.name_of(header) or "").encode() not in old_text:
                yield path, header


def _subclass_headers(source: Source, base: bytes) -> list[int]:
    lines = []
    for line in source.lines_with(base):
        lines.append(line)
        # A header may run over several lines.
        if (parent := source.parent(line)) is not None:
            lines.append(parent)
    return [line for line in dict.fromkeys(lines) if base in (bases_in(source, line) or ())]


def _outline_lines(source: Source, header: int, members: set[str]) -> list[int]:
    """A class's lines. A long method gets only its first, unless it is special or the patch changes it."""
    block = source.block_of(header)
    kept: list[int] = []
    line = block.start
    while line < block.stop:
        name = source.name_of(line) if line > header else None
        if not name:
            kept.append(line)
            line += 1
            continue
        body = source.block_of(line)
        if name in members or name.startswith(("__", "constructor")) or len(body) <= _SHORT_METHOD:
            kept += body
        else:
            kept += body[:1]
        line = body.stop
    return kept
