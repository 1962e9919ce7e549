"""Resolutions that are often right and, when wrong, still parse. A person decides on them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from stack.conflicts.combine import Replacement, combine, combine_lines
from stack.conflicts.memory import Memory
from stack.conflicts.moved import Move, Port
from stack.conflicts.recall import recurring
from stack.conflicts.records import HunkRecord
from stack.conflicts.resolvers.already_upstream import upstream_includes_fork
from stack.git.markers import Hunk

_TOKEN = re.compile(rb"[\w\x80-\xff]+|\r?\n|[ \t]+|.", re.DOTALL)
_MOST_TOKENS = 1500


@dataclass(frozen=True)
class Suggestion:
    name: str
    reason: str
    resolution: bytes
    ports: tuple[Port, ...] = ()  # edits elsewhere that go with it


def _fork_includes_upstream(hunk: Hunk) -> bytes | None:
    return hunk.fork if upstream_includes_fork(Hunk(hunk.fork, hunk.base, hunk.upstream)) else None


def _adjacent(hunk: Hunk) -> bytes | None:
    return combine_lines(hunk.base, hunk.upstream, hunk.fork, touching=True)


def _tokens(hunk: Hunk) -> bytes | None:
    base, upstream, fork = (_TOKEN.findall(side) for side in (hunk.base, hunk.upstream, hunk.fork))
    if not (upstream and fork) or max(map(len, (base, upstream, fork))) > _MOST_TOKENS:
        return None
    replacements: list[Replacement] = [
        (start, end, tuple(side[new_start:new_end]))
        for side in (upstream, fork)
        for action, start, end, new_start, new_end in SequenceMatcher(None, base, side, False).get_opcodes()
        if action != "equal"
    ]
    return combine(base, replacements, touching=False)


_MERGES: dict[str, tuple[Callable[[Hunk], bytes | None], str]] = {
    "superset": (_fork_includes_upstream, "the pick's side, which has upstream's change"),
    "adjacent": (_adjacent, "both edits, which are on neighbouring lines"),
    "tokens": (_tokens, "both edits, which are to different words"),
}


def suggest(path: str, hunk: HunkRecord, memory: Memory, move: Move | None) -> list[Suggestion]:
    """Distinct suggestions for an open hunk, the most trustworthy first."""
    distinct: dict[object, Suggestion] = {}
    for suggestion in _suggestions(path, hunk, memory, move):
        distinct.setdefault((suggestion.resolution, suggestion.ports), suggestion)
    return list(distinct.values())


def _suggestions(path: str, hunk: HunkRecord, memory: Memory, move: Move | None) -> Iterator[Suggestion]:
    earlier = (
        Suggestion("memory", f"how the same hunk was resolved in {lesson.conflict.path}", resolution)
        for lesson in sorted(memory.lessons, key=lambda lesson: lesson.conflict.path != path)
        for _, resolution in recurring(lesson.conflict, {0: hunk})
    )
    if remembered := next(earlier, None):
        yield remembered
    if held := hunk.held_back:
        yield Suggestion(held.resolver, f"held back, because {held.objection}", held.resolution)
    if move and move.ports:
        yield following(move, hunk.upstream)
    for name, (merge, reason) in _MERGES.items():
        if (resolution := merge(hunk.sides)) is not None:
            yield Suggestion(name, reason, resolution)


def following(move: Move, left_behind: bytes) -> Suggestion:
    return Suggestion("moved", "the pick's edit, made where the code now lives", left_behind, move.ports)
