"""Finding the lines that a pin describes, and what they should hold."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.downstream import timeout
from stack.downstream.target import Target
from stack.downstream.textfile import TextFile, read_from_folder
from stack.errors import BadInput
from stack.manifest.downstream import Pin
from stack.text import counted

# A release number with its rc, post or dev parts. Another suffix, such as -rocm720, is a lookalike.
_NUMBER = r"\d+(?:\.\d+)*(?:[-._]?(?i:alpha|beta|a|b|rc|pre|post|dev)(?:[-.]?\d+)?)*"
_COMMIT = r"[0-9a-fA-F]{7,64}"
# Not $VARIABLE, which only passes a name on.
_NAME = r"""[^\s"'$#][^\s"']*"""
_LINES_NAMED = 10


@dataclass(frozen=True)
class PinLine:
    """One line that a pin matches, without its indentation."""

    number: int
    found: str
    wanted: str | None  # None where it needs the commit of a branch that does not exist yet

    @property
    def ok(self) -> bool:
        return self.found == self.wanted


@dataclass(frozen=True)
class PinResult:
    pin: Pin
    file: TextFile
    path: Path  # with symlinks followed
    lines: tuple[PinLine, ...]

    @property
    def ok(self) -> bool:
        return all(line.ok for line in self.lines)


def find_pins(root: Path, pins: Sequence[Pin], target: Target) -> list[PinResult]:
    base = _release_name(target.new.ref)
    values = {"base": base, "version": _version(base), "branch": target.branch, "commit": target.commit}
    shapes = _shapes([target.new.ref, target.old.ref, *target.earlier_bases], target.branch)
    results = []
    for pin in pins:
        file = read_from_folder(root, pin.file, pin.place)
        matches = _matches(pin, file, shapes)
        lines = [PinLine(number, match[0], _filled(pin, match, values)) for number, match in matches]
        results.append(PinResult(pin, file, (root / pin.file).resolve(), tuple(lines)))
    _require_agreement(results)
    return results


def _require_agreement(results: Iterable[PinResult]) -> None:
    claimed: dict[tuple[Path, int], tuple[Pin, PinLine]] = {}
    for result in results:
        for line in result.lines:
            other, other_line = claimed.setdefault((result.path, line.number), (result.pin, line))
            if other_line.wanted != line.wanted:
                raise result.pin.place.error(
                    f"this pin and the one on line {other.place.line} both match {other.file}:{line.number}",
                    "keep one pin for that line; it may have several fields",
                )


def read_ref(root: Path, pin: Pin) -> str:
    """The value that a pin with one field holds now."""
    file = read_from_folder(root, pin.file, pin.place)
    [(_, match)] = _matches(pin, file, dict.fromkeys(pin.fields, _NAME))
    return match[1]


def _release_name(ref: str) -> str:
    return re.sub(r"^refs/(tags|heads)/", "", ref)


def _version(base: str) -> str:
    return re.sub(r"^v(?=\d)", "", base)


def _shapes(refs: Iterable[str], branch: str) -> dict[str, str]:
    """For each field, a regex for any value that it may hold now."""
    bases = [_release_name(ref) for ref in refs]
    return {
        "base": _named_like(["v1", *bases]),
        "version": _named_like(["1", *map(_version, bases)]),
        "branch": f"{_NAME}|{re.escape(branch)}",
        "commit": f"{_COMMIT}|",
    }


def _named_like(releases: Iterable[str]) -> str:
    """Upstream names its releases in its own way (v1.2, release-1.2, 2024-05-01), so go by examples."""
    shapes = []
    for name in releases:
        if not re.fullmatch(_COMMIT, name):
            shapes.append(r"\d+".join(map(re.escape, re.split(r"\d+", name))))
            if numbered := re.fullmatch(rf"(\D*){_NUMBER}", name):
                shapes.append(re.escape(numbered[1]) + _NUMBER)
    return "|".join(dict.fromkeys([*shapes, _COMMIT]))


def _pattern(pin: Pin, shapes: Mapping[str, str]) -> re.Pattern[str]:
    """A regex with one group for each field, in which any run of blanks matches any other."""
    pattern = ""
    for index, part in enumerate(pin.parts):
        is_field = index % 2 == 1
        if is_field:
            pattern += f"({shapes[part]})"
        else:
            pattern += r"[ \t]+".join(map(re.escape, re.split(r"[ \t]+", part)))
    return re.compile(pattern)


def _matches(pin: Pin, file: TextFile, shapes: Mapping[str, str]) -> list[tuple[int, re.Match[str]]]:
    pattern = _pattern(pin, shapes)
    lines = [line.strip() for line in file.lines]
    found = []
    with timeout.within(
        timeout.MATCH_SECONDS, pin.place, f"the pin in {pin.file}", "put more fixed text between its fields"
    ):
        for number, line in enumerate(lines, 1):
            if line and (match := pattern.fullmatch(line)):
                found.append((number, match))
    if not found:
        raise _no_match(pin, lines)
    if len(found) != pin.count:
        places = ", ".join(f"{pin.file}:{number}" for number, _ in found[:_LINES_NAMED])
        raise pin.place.error(
            f"the pin matches {counted(len(found), 'line')} ({places}), not {pin.count}: {pin.line}",
            f"if that is right, give the pin count: {len(found)}; if not, mend the pin or the file",
        )
    return found


def _no_match(pin: Pin, lines: Sequence[str]) -> BadInput:
    hint = "copy the whole line from the file, and put a field where its value is"
    longest = max(pin.parts[::2], key=len)
    # difflib is slow on many lines, and on long ones.
    usable = [line for line in lines if 0 < len(line) < 300]
    alike = [line for line in usable if longest in line]
    cutoff = 0 if alike else 0.6
    if close := difflib.get_close_matches(pin.line, (alike or usable)[:2000], n=1, cutoff=cutoff):
        hint = f"a pin is the whole line; the nearest is {pin.file}:{lines.index(close[0]) + 1}: {close[0]}"
    return pin.place.error(f"the pin matches no line of {pin.file}: {pin.line}", hint)


def _filled(pin: Pin, match: re.Match[str], values: Mapping[str, str | None]) -> str | None:
    line = match[0]
    for group, field in reversed(list(enumerate(pin.fields, 1))):
        value, held = values[field], match[group]
        if value is None:
            return None
        if field == "commit" and held and value.startswith(held.lower()):
            continue  # an abbreviation of the right commit stays
        line = line[: match.start(group)] + value + line[match.end(group) :]
    return line
