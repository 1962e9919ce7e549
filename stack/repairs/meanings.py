"""New names that announce a new meaning, which the code around their uses need not show."""

import re

from stack.repairs.broken import Grounds

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_NEGATING = frozenset(
    {
        "no",
        "not",
        "non",
        "never",
        "disable",
        "disabled",
        "skip",
        "ignore",
        "without",
        "exclude",
        "deny",
        "hide",
        "off",
    }
)
_OPPOSITES = ({"min", "max"}, {"first", "last"}, {"start", "end"}, {"before", "after"})


def words_of(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def by_meaning(grounds: Grounds, old: str, new: str) -> Grounds:
    """The grounds, lowered to a guess where the new name may say the opposite."""
    before, after = words_of(old), words_of(new)
    is_opposite = any(pair <= before ^ after and len(pair & before) == 1 for pair in _OPPOSITES)
    if is_opposite or bool(before & _NEGATING) != bool(after & _NEGATING):
        return grounds.at_most("guess", "the new name may say the opposite")
    return grounds
