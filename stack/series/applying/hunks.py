"""Placing hunks as `git apply` does: every line of context must match, and the nearest match wins.

Unlike git, it keeps a hunk out of another function than its header names, and allows for other line ends.
"""

from collections.abc import Callable, Sequence

from stack.series.applying.headings import other_function
from stack.series.format.model import PatchHunk
from stack.text import split_lines

_MATCHES_NOTHING = "\0"
_PLACES_TRIED = 50


class HunkMismatch(Exception):
    def __init__(self, number: int, hunk: PatchHunk, function: bytes | None) -> None:
        super().__init__(number, hunk)
        self.number = number
        self.hunk = hunk
        self.function = function  # the wrong one, in which it would fit


def apply_hunks(path: str, content: bytes, hunks: Sequence[PatchHunk]) -> bytes:
    try:
        return _apply(path, content, hunks, bytes)
    except HunkMismatch:
        is_about_ends = any(list(map(_with_lf, hunk.old)) == list(map(_with_lf, hunk.new)) for hunk in hunks)
        if is_about_ends:
            raise
        return _apply(path, content, hunks, _with_lf)


def _apply(path: str, content: bytes, hunks: Sequence[PatchHunk], key: Callable[[bytes], bytes]) -> bytes:
    original = split_lines(content)
    lines = list(original)
    # A header names a function of the file as it was, whatever the hunks before it have made of that.
    origins = list(range(len(lines) + 1))
    # With one letter for each line, finding a run of lines is a search in a string.
    letters: dict[bytes, str] = {}
    for hunk in hunks:
        for line in hunk.old:
            letters.setdefault(key(line), chr(len(letters) + 1))
    image = "".join([letters.get(key(line), _MATCHES_NOTHING) for line in lines])
    for number, hunk in enumerate(hunks, 1):
        old = "".join([letters[key(line)] for line in hunk.old])
        at, function = _place_in_its_function(path, original, origins, image, old, hunk)
        if at is None:
            raise HunkMismatch(number, hunk, function)
        end = at + len(hunk.old)
        lines[at:end] = _with_the_files_ends(hunk, lines[at:end])
        origins[at:end] = [origins[at]] * len(hunk.new)
        # What one hunk wrote is no context for the next.
        image = image[:at] + _MATCHES_NOTHING * len(hunk.new) + image[end:]
    return b"".join(lines)


def _with_lf(line: bytes) -> bytes:
    return line.replace(b"\r\n", b"\n")


def _with_the_files_ends(hunk: PatchHunk, found: Sequence[bytes]) -> Sequence[bytes]:
    if tuple(found) == hunk.old:
        return hunk.new
    kept = {_with_lf(line): line for line in found}
    end = b"\r\n" if 2 * sum(line.endswith(b"\r\n") for line in found) >= len(found) else b"\n"
    return [kept.get(line, line.replace(b"\n", end)) for line in map(_with_lf, hunk.new)]


def _place_in_its_function(
    path: str, original: Sequence[bytes], origins: Sequence[int], image: str, old: str, hunk: PatchHunk
) -> tuple[int | None, bytes | None]:
    """Where it goes; or else the first function that has its lines and is not its own."""
    first = None
    for _ in range(_PLACES_TRIED):
        at = _place(image, old, hunk)
        function = None if at is None else other_function(path, original, origins[at], hunk)
        if at is None or function is None:
            return at, first
        first = first or function
        image = image[:at] + _MATCHES_NOTHING + image[at + 1 :]
    return None, first


def _place(image: str, old: str, hunk: PatchHunk) -> int | None:
    last = len(image) - len(old)
    if last < 0:
        return None
    if not old:
        # Git would put such a hunk at the end of the file wherever it belongs.
        return last if hunk.old_start == last else None
    at_start, at_end = hunk.old_start <= 1, not hunk.ends_in_context
    if at_start and at_end:
        return 0 if image == old else None
    if at_start:
        return 0 if image.startswith(old) else None
    if at_end:
        return last if image.endswith(old) else None
    return _nearest_match(image, old, min(max(hunk.new_start - 1, 0), len(image)))


def _nearest_match(image: str, old: str, expected: int) -> int | None:
    below = image.find(old, expected)
    # On a tie, git takes the later match.
    floor = 0 if below < 0 else max(2 * expected - below + 1, 0)
    # Unlike rfind, a forward search stays linear on a file of equal lines.
    above = image[floor : expected + len(old) - 1][::-1]
    found = above.find(old[::-1])
    if found >= 0:
        return floor + len(above) - found - len(old)
    return below if below >= 0 else None


def mismatch_cause(content: bytes, mismatch: HunkMismatch) -> str:
    """Why a hunk found no place, in words that follow "does not apply: "."""
    hunk = mismatch.hunk
    if mismatch.function:
        return (
            f'its lines are in "{_shown(mismatch.function)}", and its header names "{_shown(hunk.heading)}"'
        )
    old = b"".join(hunk.old)
    if not old:
        return "it has no context to find its place by"
    if hunk.padded:
        return "it has fewer lines than its header counts, and empty ones do not fit; it may be cut short"
    if b"\n" + old in b"\n" + content:
        if not hunk.ends_in_context:
            return "it has no context below, so it must end the file, and it does not"
        if hunk.old_start <= 1:
            return "it must start the file, and it does not"
        return "it overlaps another hunk, or the file's last line end differs"
    if old.replace(b"\r\n", b"\n") in content.replace(b"\r\n", b"\n") and b"\r\n" in old + content:
        if b"\r\n" in old:
            return "the patch has CRLF line ends where the file has LF"
        return "the patch has LF line ends where the file has CRLF"
    present = set(split_lines(content))
    missing = next((line for line in hunk.old if line not in present), None)
    if missing is None:
        return "the file no longer has its lines together"
    if missing.split() in [line.split() for line in present]:
        return f'the file has other whitespace in the line "{_shown(missing)}"'
    return f'the file lacks the line "{_shown(missing)}"'


def _shown(line: bytes) -> str:
    text = line.strip().decode(errors="replace")
    return text if len(text) <= 80 else text[:77] + "..."
