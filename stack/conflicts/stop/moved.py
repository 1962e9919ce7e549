"""Where the code that the fork edits has gone, and the same edit made there."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from stack.compare.occurrences import holders, occurrences
from stack.compare.places import Version
from stack.conflicts.align import kept_lines
from stack.edits import Splice
from stack.git.diffs import Delta, deltas
from stack.git.markers import Hunk
from stack.git.objects import Oid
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
    landmarks = [_landmarks(hunk) for _, hunk in hunks[:_MOST_HUNKS]]
    needles, suffixes = _search_for(hunks)
    found = occurrences(repo, new_tree, needles, suffixes=suffixes, most=_FILES_TRIED)
    moves: list[Move | None] = [None] * len(hunks)
    for index, lines in enumerate(landmarks):
        path, hunk = hunks[index]
        # A line that many files have is boilerplate.
        rare = {line: found[line] for line in lines if len(found[line]) <= _FILES_TRIED}
        home, arrived = _new_home(repo, old_tree, new_tree, path, rare)
        if home and 2 * len(arrived) >= min(len(rare), _NEAR):
            moves[index] = _move_to(hunk, home, read(home), arrived)
    return moves


def index_for_moves(repo: Repo, tree: Oid, hunks: Sequence[tuple[str, Hunk]]) -> None:
    """Do the slow part of `find_moves` ahead of it. Any tree of the same release will serve."""
    holders(repo, tree, *_search_for(hunks))


def _search_for(hunks: Sequence[tuple[str, Hunk]]) -> tuple[set[bytes], set[str]]:
    """The lines to look for, and the suffixes of the files to look in."""
    needles: set[bytes] = set()
    suffixes: set[str] = set()
    for path, hunk in hunks[:_MOST_HUNKS]:
        if lines := _landmarks(hunk):
            needles.update(lines)
            suffixes.update(kindred_suffixes(path))
    return needles, suffixes


def _new_home(
    repo: Repo, old_tree: Oid, new_tree: Oid, path: str, files: Mapping[bytes, Iterable[str]]
) -> tuple[str | None, list[bytes]]:
    """The file that gained most of the lines that left `path`, and the lines that it gained."""
    lines_held = Counter(chain.from_iterable(files.values()))
    arrivals = []
    for holder, _ in lines_held.most_common(_FILES_TRIED):
        before = repo.file(old_tree, holder) or b""
        now = repo.file(new_tree, holder) or b""
        # A line that moved within its file is there as often as before.
        least_gain = 0 if holder == path else 1
        arrived = [line for line in files if now.count(line) - before.count(line) >= least_gain]
        arrivals.append((holder, arrived))
    return max(arrivals, key=lambda arrival: len(arrival[1]), default=(None, []))


def has_definition_moved(base: Source, left: Source, home: Source, home_before: Source, port: Splice) -> bool:
    """Whether the function around a port has left its file and arrived in `home`.

    Similar lines in a similar function prove nothing. `left` is what upstream left of the old file.
    """
    old = [line.strip() for line in split_lines(port.old)]
    first = next((number for number, line in enumerate(old) if line), 0)
    new_place = home.place(port.line - 1 + first)
    for number, line in enumerate(base.lines):
        if line.strip() != old[first]:
            continue
        place = base.place(number)
        if place.scope[-1:] != new_place.scope[-1:]:
            continue
        if place.scope:
            if _has_scope_moved(place.scope, new_place.scope, left, home_before):
                return True
        elif place.block == new_place.block and (place.block or old[first]) not in left.text:
            return True
    return False


def _has_scope_moved(old: tuple[str, ...], new: tuple[str, ...], left: Source, home_before: Source) -> bool:
    if Version(left).has_scope(old) or Version(home_before).has_scope(new):
        return False
    # A method may go to a class that its own now derives from or holds.
    return len(old) == 1 or old == new or bool(word(new[0].encode()).search(left.text))


def _landmarks(hunk: Hunk) -> list[bytes]:
    """Distinctive lines that upstream took out of the hunk, those nearest to the fork's edits first."""
    changed = deltas(hunk.base, hunk.fork)
    distances: dict[bytes, int] = {}
    for number, line in enumerate(map(bytes.strip, split_lines(hunk.base))):
        is_distinctive = len(line) in _LANDMARK_LENGTHS and not line.startswith((b"import ", b"from "))
        if is_distinctive and line not in hunk.upstream:
            gaps = [max(edit.old_start - number, number + 1 - edit.old_end, 0) for edit in changed]
            distance = min(gaps, default=0)
            distances[line] = min(distance, distances.get(line, distance))
    ranked = sorted(distances, key=distances.__getitem__)
    rest = ranked[_NEAR:]
    return ranked[:_NEAR] + rest[:: len(rest) // _FAR + 1]


def _move_to(hunk: Hunk, path: str, content: bytes, landmarks: Sequence[bytes]) -> Move | None:
    base, home = split_lines(hunk.base), split_lines(content)
    centre = _densest_line(home, landmarks)
    if centre is None:
        return None
    start = max(centre - len(base), 0)
    nearby = home[start : centre + 2 * len(base)]
    kept = kept_lines(_without_margins(base), _without_margins(nearby))
    places = {old: start + new for old, new in kept.items()}
    changed = deltas(hunk.base, hunk.fork)
    ports = [_port(path, hunk, edit, home, places) for edit in changed]
    if ports and all(ports):
        complete = tuple(filter(None, ports))
        return Move(path, complete[0].line, complete)
    # The place of the fork's first edit, or of the last line above it that is still the same.
    edited = min((edit.old_start for edit in changed), default=0)
    above = [new for old, new in places.items() if old <= edited and base[old].strip()]
    return Move(path, max(above, default=centre) + 1, ())


def _densest_line(lines: Sequence[bytes], landmarks: Sequence[bytes]) -> int | None:
    """The line with a landmark that has the most distinct ones close below it."""
    hits = []
    for number, line in enumerate(lines):
        if any(landmark in line for landmark in landmarks):
            hits.append(number)

    def density(start: int) -> int:
        return len({lines[hit].strip() for hit in hits if start <= hit < start + 2 * _NEAR})

    return max(hits, key=density, default=None)


def _without_margins(lines: Sequence[bytes]) -> bytes:
    return b"".join(line.strip() + b"\n" for line in lines)


def _port(path: str, hunk: Hunk, edit: Delta, home: list[bytes], places: dict[int, int]) -> Splice | None:
    """One edit of the fork, made in `home`. `places` maps the base's unchanged lines to lines there."""
    base = split_lines(hunk.base)
    added = split_lines(hunk.fork)[edit.new_start : edit.new_end]
    start, end = edit.old_start, edit.old_end
    if start == end:
        # An insertion goes with the nearest line above it that has text, or else the one below.
        above = next((n for n in reversed(range(start)) if base[n].strip()), None)
        if above is None:
            end += 1
        else:
            start = above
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
