"""Holding a hunk's place against the function that its header names.

Indentation tells what encloses a line.
"""

import re
from collections.abc import Iterator, Sequence

from stack.series.format.model import PatchHunk

_LIKE_A_FUNCTION = re.compile(
    rb"(?!(?:if|else|elif|for|while|switch|try|with|case|match|return|class|struct|namespace|impl)\b)"
    rb"(?:.*\(|function\b|.*=>)"
)
_LIKE_A_CLASS = re.compile(rb"(?:\w+ ){0,3}(?:class|struct|impl) \w")
_OPENS_NOTHING = re.compile(rb"$|[{})\]#*]|//|/\*|\w+:\s*$")
_NAME = re.compile(rb"(?:(?<=class )|(?=\w+ ?\((?!.*\) *\w+\()))\b(?!async\b|function\b|func\b)(\w+)")
_AT_THE_MARGIN = re.compile(rb"[A-Za-z_$]")


def other_function(path: str, lines: Sequence[bytes], at: int, hunk: PatchHunk) -> bytes | None:
    """The first line of the function or class that the hunk would change from line `at`, if its header names
    another.
    """
    heading = hunk.heading
    kind = _LIKE_A_FUNCTION if _LIKE_A_FUNCTION.match(heading) else _LIKE_A_CLASS
    if not (hunk.old and kind.match(heading)):
        return None
    # Unless told otherwise, git names the nearest line above that starts at the margin.
    nearest = next((lines[n] for n in reversed(range(at)) if _AT_THE_MARGIN.match(lines[n])), b"")
    if nearest.startswith(heading) or not _is_a_program(path):
        return None
    around = list(_enclosing(lines, _first_change(lines, at, hunk)))
    start = next((n for n in reversed(around) if kind.match(lines[n].strip())), None)
    # A hunk that shows its function's first line names the one before.
    if start is None or start >= at:
        return None
    if any(lines[n].strip().startswith(heading) for n in (*around, *range(start, at))):
        return None
    if any(_has_only_other_parameters(lines, lines[n], heading) for n in around):
        return None
    return lines[start].strip()


def _is_a_program(path: str) -> bool:
    from stack.languages.known import language_of
    from stack.languages.text import Script

    return language_of(path).is_code or issubclass(language_of(path), Script)


def _first_change(lines: Sequence[bytes], at: int, hunk: PatchHunk) -> int:
    pairs = enumerate(zip(hunk.old, hunk.new, strict=False))
    changed = at + next((number for number, (old, new) in pairs if old != new), len(hunk.old) - 1)
    while changed > at and _OPENS_NOTHING.match(lines[changed].strip()):
        changed -= 1
    return changed


def _enclosing(lines: Sequence[bytes], line: int) -> Iterator[int]:
    """Innermost first."""
    depth = _indent(lines[line])
    for number in reversed(range(line)):
        if _indent(lines[number]) < depth and not _OPENS_NOTHING.match(lines[number].strip()):
            depth = _indent(lines[number])
            yield number


def _indent(line: bytes) -> int:
    spaced = line.expandtabs()
    return len(spaced) - len(spaced.lstrip())


def _has_only_other_parameters(lines: Sequence[bytes], line: bytes, heading: bytes) -> bool:
    """Whether this is the heading's function with a new signature.

    A macro or a test names itself in brackets.
    """
    named, found = _NAME.search(heading), _NAME.search(line)
    if not (named and found) or named[1].isupper() or re.search(rb"\([\"'`]", heading):
        return False
    is_alike = line.strip().startswith(heading[: named.end()]) or not heading.startswith(b"func (")
    is_elsewhere = any(other.strip().startswith(heading) for other in lines)
    return named[1] == found[1] and is_alike and not is_elsewhere
