"""Finding a line again after it was reworded."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from stack.bump.ledger.lines import Line, words

_MOST = 0.75
_ALIKE = 0.6
_TRIED = 20  # for each word, which keeps a generated file from costing its length squared


class Wordings:
    """Pieces of text, each as its set of words."""

    def __init__(self, pieces: Iterable[Iterable[Line]]) -> None:
        self._holders: dict[bytes, list[set[bytes]]] = defaultdict(list)
        for piece in map(words, pieces):
            for word in piece:
                self._holders[word].append(piece)

    def hold_most_of(self, line: Line) -> bool:
        own = words([line])
        return any(len(own & piece) >= _MOST * len(own) for piece in self._sharing(own))

    def hold_a_form_of(self, line: Line) -> bool:
        own = words([line])
        return any(2 * len(own & piece) > _ALIKE * (len(own) + len(piece)) for piece in self._sharing(own))

    def _sharing(self, own: set[bytes]) -> Iterator[set[bytes]]:
        return (piece for word in own for piece in self._holders.get(word, [])[:_TRIED])
