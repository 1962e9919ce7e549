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
    paragraphs = re.split(r"\n\n+", "\n".join(lines))
    while paragraphs[1:] and _is_usage(paragraphs[-1].split("\n")):
        paragraphs.pop()
    lines = paragraphs[-1].split("\n")
    while lines[1:] and _is_usage(lines[-1:]):
        lines.pop()
    return lines[-1]


def _is_usage(lines: list[str]) -> bool:
    return any(map(_ABOUT_USAGE.search, lines)) and all(_FIGURES.fullmatch(line[:200]) for line in lines)
