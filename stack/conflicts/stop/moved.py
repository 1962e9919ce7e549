"""Where the code that the fork edits has gone, and the same edit made there."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stack.compare.places import Version
from stack.conflicts.align import kept_lines
from stack.edits import Splice
from stack.git.diffs import Delta, deltas
from stack.git.markers import Hunk
from stack.git.objects import Oid
from stack.git.occurrences import occurrences
from stack.git.repo import Repo
from stack.languages.known import kindred_suffixes
from stack.languages.source import Source, indent, shifted, word
from stack.text import split_lines

_NEAR, _FAR = 6, 4  # lines searched for, for each hunk: next to the fork's edits, and spread over the rest
_LANDMARK_LENGTHS = range(8, 200)
_MOST_HUNKS = 30
_FILES_TRIED = 8


@dataclass(frozen=True)
class Move:
    path: str
    line: int
    ports: tuple[Splice, ...]  # empty where the lines that the fork edits have changed too


def find_moves(
    repo: Repo, old_tree: Oid, new_tree: Oid, hunks: Sequence[tuple[str, Hunk]], read: Callable[[str], bytes]
) -> list[Move | None]:
    """For each path and hunk, from one search. `read` gives a file as the person has it."""
    landmarks = [_landmarks(hunk) if n < _MOST_HUNKS else [] for n, (_, hunk) in enumerate(hunks)]
    suffixes = {
        suffix
        for (path, _), lines in zip(hunks, landmarks, strict=True)
        if lines
        for suffix in kindred_suffixes(path)
    }
    found = occurrences(repo, new_tree, {line for lines in landmarks for line in lines}, suffixes=suffixes)
    moves = []
    for (path, hunk), searched in zip(hunks, landmarks, strict=True):
        lines = [line for line in searched if len(found[line]) <= _FILES_TRIED]  # the others are boilerplate
        holders = Counter(holder for line in lines for holder in found[line])
        arrivals = {}
        for holder, _ in holders.most_common(_FILES_TRIED):
            before, now = (repo.file(tree, holder) or b"" for tree in (old_tree, new_tree))
            # A line that moved within its file is there as often as before.
            arrivals[holder] = [
                line for line in lines if now.count(line) + (holder == path) > before.count(line)
            ]
        home = max(arrivals, key=lambda holder: len(arrivals[holder]), default=None)
        arrived = home is not None and 2 * len(arrivals[home]) >= min(len(lines), _NEAR)
        moves.append(_follow(hunk, home, read(home), arrivals[home]) if home and arrived else None)
    return moves


def has_definition_moved(base: Source, left: Source, home: Source, home_before: Source, port: Splice) -> bool:
    """Like lines in a like function prove nothing: the function itself must have left, and arrived there."""
    old = [line.strip() for line in split_lines(port.old)]
    at = next((number for number, line in enumerate(old) if line), 0)
    there = home.place(port.line - 1 + at)
    here = (base.place(n) for n, line in enumerate(base.lines) if line.strip() == old[at])
    for place in (place for place in here if place.scope[-1:] == there.scope[-1:]):
        if not place.scope:
            header = place.block or old[at]
            if place.block == there.block and header not in left.text:
                return True
        elif not Version(left).has_scope(place.scope) and not Version(home_before).has_scope(there.scope):
            # A method may go to a class that its own now derives from or holds.
            is_kin = (
                len(place.scope) == 1
                or place.scope == there.scope
                or word(there.scope[0].encode()).search(left.text)
            )
            if is_kin:
                return True
    return False


def _landmarks(hunk: Hunk) -> list[bytes]:
    """Telling lines that upstream took out of the hunk, those nearest to the fork's edits first."""
    changed = deltas(hunk.base, hunk.fork)
    distances: dict[bytes, int] = {}
    for number, line in enumerate(map(bytes.strip, split_lines(hunk.base))):
        telling = len(line) in _LANDMARK_LENGTHS and not line.startswith((b"import ", b"from "))
        if telling and line not in hunk.upstream:
            distance = min((max(e.old_start - number, number + 1 - e.old_end, 0) for e in changed), default=0)
            distances[line] = min(distance, distances.get(line, distance))
    ranked = sorted(distances, key=distances.__getitem__)
    rest = ranked[_NEAR:]
    return ranked[:_NEAR] + rest[:: len(rest) // _FAR + 1]


def _follow(hunk: Hunk, path: str, content: bytes, landmarks: Sequence[bytes]) -> Move | None:
    base, home = split_lines(hunk.base), split_lines(content)
    hits = [number for number, line in enumerate(home) if any(mark in line for mark in landmarks)]
    if not hits:
        return None
    centre = max(hits, key=lambda hit: len({home[n].strip() for n in hits if 0 <= n - hit < 2 * _NEAR}))
    start = max(centre - len(base), 0)
    nearby = home[start : centre + 2 * len(base)]
    kept = kept_lines(*(b"".join(line.strip() + b"\n" for line in lines) for lines in (base, nearby)))
    places = {old: start + new for old, new in kept.items()}
    changed = deltas(hunk.base, hunk.fork)
    ports = [_port(path, hunk, edit, home, places) for edit in changed]
    complete = tuple(port for port in ports if port) if all(ports) else ()
    # The place of the fork's first edit, or of the last line above it that is still the same.
    edited = min((edit.old_start for edit in changed), default=0)
    line = (
        max((new for old, new in places.items() if old <= edited and base[old].strip()), default=centre) + 1
    )
    return Move(path, complete[0].line if complete else line, complete)


def _port(path: str, hunk: Hunk, edit: Delta, home: list[bytes], places: dict[int, int]) -> Splice | None:
    base, fork = split_lines(hunk.base), split_lines(hunk.fork)
    start, end, added = edit.old_start, edit.old_end, fork[edit.new_start : edit.new_end]
    if start == end:
        # An insertion goes with the nearest line above it that has text, or else the one below.
        above = next((n for n in reversed(range(start)) if base[n].strip()), None)
        start, end = (start, end + 1) if above is None else (above, end)
    first = places.get(start)
    if first is None or any(places.get(n) != first + n - start for n in range(start, end)):
        return None
    old = home[first : first + end - start]
    # Parts of the code may have been indented further than others, so a line at the same depth is the guide.
    depth = min((len(indent(line)) for line in added if line.strip()), default=0)
    guides = [n for n in places if n < end and base[n].strip() and len(indent(base[n])) <= depth]
    guide = max(guides, default=start)
    moved = [shifted(line, indent(base[guide]), indent(home[places[guide]])) for line in added]
    lines = [*old[: edit.old_start - start], *moved, *old[edit.old_end - start :]]
    return Splice(path, first + 1, b"".join(old), b"".join(lines))
