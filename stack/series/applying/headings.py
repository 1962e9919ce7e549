"""Holding a hunk's place against the function that its header names."""

import re
from collections.abc import Sequence

from stack.series.format.model import PatchHunk

_NAMED = re.compile(rb"(\w+)(?:<[^<>()]*>)? *\((?!.*\) *[A-Za-z_]\w* *\()|\b(?:class|struct|impl|enum) (\w+)")
_AT_THE_MARGIN = re.compile(rb"[A-Za-z_$]")
_LINES_OF_A_HEADER = 3  # a return type may stand above the name


def other_function(path: str, lines: Sequence[bytes], at: int, hunk: PatchHunk) -> str | None:
    """The function that the hunk would change from line `at`, if its header names another."""
    named = _NAMED.search(hunk.heading)
    if not (named and hunk.old):
        return None
    # Unless told otherwise, git names the nearest line above that starts at the margin.
    nearest = next((lines[n] for n in reversed(range(at)) if _AT_THE_MARGIN.match(lines[n])), b"")
    if nearest.startswith(hunk.heading):
        return None
    from stack.languages.known import read_source

    source = read_source(path, b"".join(lines))
    pairs = enumerate(zip(hunk.old, hunk.new, strict=False))
    changed = at + next((number for number, (old, new) in pairs if old != new), len(hunk.old) - 1)
    while changed > at and not lines[changed].strip():
        changed -= 1
    scope = source.place(changed).scope if source.is_code else ()
    name = (named[1] or named[2]).decode()
    if not scope or any(name in re.findall(r"\w+", part) for part in scope):
        return None
    start = next((line for line in source.enclosing(changed) if source.name_of(line)), None)
    # A hunk that shows its function's first line names the one before.
    if start is None or start >= at:
        return None
    above = lines[max(start - _LINES_OF_A_HEADER, 0) : at]
    if b"(" not in b"".join(above[: _LINES_OF_A_HEADER + 1]):
        return None
    return None if any(line.strip().startswith(hunk.heading) for line in above) else scope[-1]
