"""The resolver's note, among all else that it prints."""

import re

_MARKED = re.compile(r"\W*(drop|note)\W*?:\W*?\s*(\S.*)", re.IGNORECASE)
_ABOUT_USAGE = re.compile(r"\b(tokens?|usage|cost|duration|elapsed)\b|\$\d", re.IGNORECASE)
# A short label and figures, or either alone.
_FIGURES = re.compile(r"\S+(?: \S+){0,3}?(?::|\s\s|\t).*\d.*|\S+(?: \S+)?|\W*\d.*")


def note_in(output: str) -> str:
    """The last line that begins with "Drop:" or "Note:"; or else the last one before any figures of usage."""
    lines = [line.strip() for line in output.strip().split("\n")]
    for line in reversed(lines):
        if marked := _MARKED.fullmatch(line):
            text = marked[2].strip("*_ ")
            return f"Drop: {text}" if marked[1].lower() == "drop" else text
    end = len(lines)
    for start in reversed(range(1, end)):
        if lines[start] and not _FIGURES.fullmatch(lines[start][:200]):
            break
        # Figures begin with a word about usage, or stand apart and have one.
        heading = lines[start] or " ".join(lines[start:])
        if _ABOUT_USAGE.search(heading):
            end = start
        if not lines[start]:
            break
    return lines[end - 1]
