"""Whether a place in one version of a file is the place that a line has in another.

It is if scope, depth and block are the same, or if the difference is the other side's own doing: it renamed
the scope, or moved or re-indented the code that the line stood beside.
"""

import functools
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from stack.compare.lines import Anchor, DiffLine, words_in
from stack.languages.source import Place, Source

_EQUAL_LINES_TRIED = 200


class Version:
    """One version of a file, for looking lines up."""

    def __init__(self, source: Source, exists: bool = True) -> None:
        self.source, self.exists = source, exists
        self._scopes: dict[tuple[str, ...], bool] = {(): exists}
        self._places: dict[bytes, list[Place]] = {}

    @functools.cached_property
    def numbers(self) -> dict[bytes, list[int]]:
        """The line numbers of each normalized text."""
        found = defaultdict(list)
        # This is `normalized`, without a Python call for each line.
        for number, text in enumerate(map(b" ".join, map(bytes.split, self.source.lines))):
            found[text].append(number)
        return dict(found)

    def count(self, text: bytes) -> int:
        return len(self.numbers.get(text, ()))

    def places_of(self, text: bytes) -> list[Place]:
        if text not in self._places:
            numbers = self.numbers.get(text, ())[:_EQUAL_LINES_TRIED]
            self._places[text] = list(dict.fromkeys(map(self.source.place, numbers)))
        return self._places[text]

    def has_scope(self, scope: tuple[str, ...]) -> bool:
        if scope not in self._scopes:
            self._scopes[scope] = self._search_scope(scope)
        return self._scopes[scope]

    def _search_scope(self, scope: tuple[str, ...]) -> bool:
        source = self.source
        name = scope[-1].split()[-1]
        for mention in source.lines_with(name.encode()):
            # A directive is not inside its own block, so the line after it is asked too.
            for number in (mention, mention + 1):
                if number < len(source.lines) and source.place(number).scope[: len(scope)] == scope:
                    return True
        return False

    def has_anchor(self, anchor: Anchor, scope: tuple[str, ...]) -> bool:
        return any(place.scope == scope for place in self.places_of(anchor.text))

    def departed_anchors(self, line: DiffLine) -> list[Anchor]:
        """The lines beside a line, in its scope, that this version no longer has there."""
        departed = []
        for anchor in line.hunk.anchors:
            scope = anchor.place.scope
            if line.place.scope[: len(scope)] == scope and not self.has_anchor(anchor, scope):
                departed.append(anchor)
        return departed

    def is_displaced(self, line: DiffLine) -> bool:
        """Whether the code that a line belongs with is not where it was."""
        return not self.has_scope(line.place.scope) or bool(self.departed_anchors(line))

    def is_same_spot(self, line: DiffLine, place: Place) -> bool:
        """Whether `place`, which is in the line's own scope, has the line's depth and block."""
        own = line.place
        if own.depth == place.depth and (own.block == place.block or not self._has_block(own)):
            return True
        # Otherwise the code beside the line must have been wrapped or unwrapped by just as much.
        shift = place.depth - own.depth
        for anchor in line.hunk.anchors:
            places = self.places_of(anchor.text)
            if anchor.place.scope != own.scope or anchor.place in places:
                continue
            for there in places:
                if there.scope == own.scope and there.depth - anchor.place.depth == shift:
                    return True
        return False

    def _has_block(self, place: Place) -> bool:
        return any(there.scope == place.scope for there in self.places_of(place.block))

    def find(self, line: DiffLine, origin: "Version") -> Iterator[int]:
        """The lines here that are this line. `origin` is the version that it was written against."""
        for number in self.numbers.get(line.text, ())[:_EQUAL_LINES_TRIED]:
            place = self.source.place(number)
            if place.scope == line.place.scope:
                if self.is_same_spot(line, place) and not self._is_out_of_order(line, number):
                    yield number
            elif self is not origin and self.has_moved(line, place, origin):
                yield number

    def has_moved(self, line: DiffLine, place: Place, origin: "Version") -> bool:
        """Whether the code that a line belongs with has gone to the scope of `place`."""
        own = line.place
        if not self.has_scope(own.scope):
            return not origin.has_scope(place.scope) and own.depth == place.depth
        shift = place.depth - own.depth
        for anchor in self.departed_anchors(line):
            if origin.has_anchor(anchor, place.scope):
                continue
            for there in self.places_of(anchor.text):
                if there.scope == place.scope and there.depth - anchor.place.depth == shift:
                    return True
        return False

    def _is_out_of_order(self, line: DiffLine, number: int) -> bool:
        """Whether line `number` runs on the wrong side of a line that `line` was written beside."""
        for anchor, is_wrong_side in ((line.hunk.above, number.__lt__), (line.hunk.below, number.__gt__)):
            if anchor and anchor.place.scope == line.place.scope and line.is_code:
                numbers = self._find_anchor(anchor)
                if numbers and all(map(is_wrong_side, numbers)) and self.source.runs_in_order(number):
                    return True
        return False

    def _find_anchor(self, anchor: Anchor) -> list[int]:
        """The lines of its scope that are the anchor, or else that have all of its words and a few more."""
        scope, source = anchor.place.scope, self.source
        equal = self.numbers.get(anchor.text, [])[:_EQUAL_LINES_TRIED]
        found = [number for number in equal if source.place(number).scope == scope]
        own = words_in(anchor.text)
        if found or not own - source.reserved:
            return found
        longest_word = max(sorted(own), key=len)
        for number in islice(source.lines_with(longest_word), _EQUAL_LINES_TRIED):
            if source.place(number).scope == scope:
                there = words_in(source.code(number))
                if own <= there and len(there) <= 2 * len(own):
                    found.append(number)
        return found
