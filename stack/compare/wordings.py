"""Finding a line again after it was reworded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from stack.compare.lines import DiffLine, words

_MOST = 0.75
_ALIKE = 0.6
_TRIED = 20  # for each word, which keeps a generated file from costing its length squared


def are_alike(one: set[bytes], other: set[bytes]) -> bool:
    return 2 * len(one & other) > _ALIKE * (len(one) + len(other))


class Wordings:
    """Pieces of text, each as its set of words."""

    def __init__(self, pieces: Iterable[set[bytes]]) -> None:
        self._holders: dict[bytes, list[set[bytes]]] = defaultdict(list)
        for piece in pieces:
            for word in piece:
                self._holders[word].append(piece)

    @classmethod
    def of(cls, lines: Iterable[DiffLine]) -> "Wordings":
        return cls(words([line]) for line in lines)

    def hold_most_of(self, line: DiffLine) -> bool:
        own = words([line])
        return any(len(own & piece) >= _MOST * len(own) for piece in self._sharing(own))

    def hold_any(self, wanted: set[bytes]) -> bool:
        return not wanted.isdisjoint(self._holders)

    def hold_a_form_of(self, line: DiffLine) -> bool:
        own = words([line])
        return any(are_alike(own, piece) for piece in self._sharing(own))

    def _sharing(self, own: set[bytes]) -> Iterator[set[bytes]]:
        for word in own:
            yield from self._holders.get(word, [])[:_TRIED]
