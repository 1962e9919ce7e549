"""Names for the files of a folder, in the way of those that it has."""

import posixpath
import re
from collections.abc import Collection, Sequence

_NUMBER = re.compile(r"(\d+)([-_. ])")


def new_name(stem: str, others: Sequence[str], taken: Collection[str]) -> str:
    """A free name for a patch that comes after `others`, with the next number if they are numbered."""
    suffix = ".diff" if others and all(name.endswith(".diff") for name in others) else ".patch"
    numbers = _numbers(others)
    if numbers:
        last = max(numbers, key=lambda found: int(found[1]))
        stem = _numbered(last, int(last[1]) + 1) + re.sub(r"^\d+-(?=.)", "", stem)
    name, count = stem + suffix, 1
    while name in taken:
        count += 1
        name = f"{stem}-{count}{suffix}"
    return name


def in_name_order(names: Sequence[str], new: Collection[str]) -> list[str]:
    """Numbered names that sort as they stand. Old ones keep their number if they can, and gaps stay."""
    numbers = _numbers(names)
    if not numbers or len({posixpath.dirname(name) for name in names}) > 1:
        return list(names)
    ordered: list[str] = []
    last = 0
    for name, found in zip(names, numbers, strict=True):
        if name in new or (ordered and name < ordered[-1]):
            folder = posixpath.dirname(name)
            name = posixpath.join(folder, _numbered(found, last + 1) + found.string[found.end() :])
            last += 1
        else:
            last = int(found[1])
        ordered.append(name)
    return ordered


def _numbers(names: Sequence[str]) -> list[re.Match[str]]:
    found = [match for name in names if (match := _NUMBER.match(posixpath.basename(name)))]
    return found if len(found) == len(names) else []


def _numbered(model: re.Match[str], number: int) -> str:
    return f"{number:0{len(model[1])}}{model[2]}"
