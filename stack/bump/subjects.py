"""Reading commit subjects: what is left without the decoration that changes from stack to stack."""

import re
from collections.abc import Container

from stack.text import bare_subject

_FILLER_WORDS = "a an and are as at be by for from in into is it its of on or that the to when with"
_FILLER = frozenset(_FILLER_WORDS.split())
_KIND = re.compile(r"^(feat|fix|chore|docs|refactor|test|perf|build|ci)(\([^)]*\))?!?:\s*")
_ID_LENGTH = 28


def fresh_id(subject: str, taken: Container[str]) -> str:
    """A short readable id that depends on the subject alone, unless that one is taken."""
    words = re.findall(r"[^\W_]+", _KIND.sub("", bare_subject(subject)))
    telling = [word for word in words if word not in _FILLER] or words or ["patch"]
    stem = telling[0][:_ID_LENGTH]
    for word in telling[1:4]:
        if len(stem) + 1 + len(word) > _ID_LENGTH:
            break
        stem += f"-{word}"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name
