"""Upstream's new classes that are kin to those which a patch changes, and may need the same change."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from stack.bump.resolver.brief import BriefSection
from stack.bump.resolver.related import Related, is_type
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.source import NAME, Source, as_name
from stack.text import some

_MOST_HOLDERS = 60  # a base that more files name says nothing about its heirs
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
    while header.count(b"(") > header.count(b")") and (line := line + 1) < len(source.lines):
        header += source.code(line)
    return [word for word in re.findall(NAME, header) if is_type(word) and as_name(word) != name]


def relatives(
    repo: Repo, old: Oid, changed: dict[bytes, ChangedClass], related: Related
) -> Iterator[BriefSection]:
    """Heirs, and for a class that gains members, the other heirs of its bases."""
    shown = set(changed)
    for name, each in changed.items():
        for base in (name, *(each.bases if each.gains_members else ())):
            holders = related.holders(base, each.path)
            found = (
                (path, line)
                for path in (holders if len(holders) <= _MOST_HOLDERS else ())
                for line in _new_heirs(related.source(path), base, repo.file(old, path) or b"")
            )
            for (path, line), _ in zip(found, range(_MOST_SHOWN), strict=False):
                heir = related.source(path).name_of(line) or ""
                if heir.encode() not in shown:
                    shown.add(heir.encode())
                    kin = f"derives from {as_name(base)}" + f", as {as_name(name)} does" * (base != name)
                    change = f"the patch changes {some(sorted(each.members))}"
                    title = f"Upstream's new {heir} {kin}, in which {change}"
                    yield related.outline(title, path, line, _kept(related.source(path), line, each.members))


def _new_heirs(source: Source, base: bytes, old: bytes) -> Iterator[int]:
    near = (line for found in source.lines_with(base) for line in (found, source.parent(found)))
    for line in dict.fromkeys(each for each in near if each is not None):
        if base in (bases_in(source, line) or ()) and (source.name_of(line) or "").encode() not in old:
            yield line


def _kept(source: Source, header: int, members: set[str]) -> list[int]:
    """All of its constructor, its special methods and those that the patch changes; of others, one line."""
    block, kept = source.block_of(header), list[int]()
    line = block.start
    while line < block.stop:
        name = source.name_of(line) if line > header else None
        body = source.block_of(line) if name else range(line, line + 1)
        is_whole = not name or name in members or name.startswith(("__", "constructor"))
        kept += body if is_whole or len(body) <= _SHORT_METHOD else body[:1]
        line = body.stop
    return kept
