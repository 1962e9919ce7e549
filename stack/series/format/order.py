"""The file that lists a folder's patches in order: quilt's `series`, or `.patches`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from stack.errors import BadInput
from stack.series.format.patch_parser import without_byte_order_mark

SERIES = "series"
ORDER_FILES = (SERIES, ".patches")
MAX_ORDER_BYTES = 1_000_000
_ENTRY = re.compile(r"""(?:"([^"]+)"|'([^']+)'|(.+?))((?:\s+-\S+(?:\s+\d+)?)*)""")


@dataclass(frozen=True)
class Listed:
    path: Path
    name: str
    strip: int | None = None
    reverse: bool = False


@dataclass(frozen=True)
class Order:
    path: Path
    lines: tuple[bytes, ...] = ()  # with their ends
    entries: tuple[tuple[int, Listed], ...] = ()  # each with the index of its line

    def listing(self, names: Sequence[str]) -> bytes:
        """The file with these entries. Other lines stay, and move with the entry below them."""
        end = next((line[len(line.rstrip(b"\r\n")) :] for line in self.lines), b"") or b"\n"
        lines = [line if line.endswith((b"\r", b"\n")) else line + end for line in self.lines]
        first = self.entries[0][0] if self.entries else len(lines)
        top = max((at + 1 for at in range(first) if not lines[at].strip()), default=first)
        blocks: dict[str, list[bytes]] = {}
        above: list[bytes] = []
        at_line: Mapping[int, Listed] = dict(self.entries)
        for at in range(top, len(lines)):
            if at not in at_line:
                above.append(lines[at])
            elif at_line[at].name in names:
                blocks[at_line[at].name], above = [*above, lines[at]], []
        listed = (line for name in names for line in blocks.get(name, [os.fsencode(name) + end]))
        return b"".join([*lines[:top], *listed, *above])


def read_order(folder: Path) -> Order | None:
    path = next((folder / name for name in ORDER_FILES if (folder / name).is_file()), None)
    if path is None:
        return None
    if path.stat().st_size > MAX_ORDER_BYTES:
        raise BadInput(f"{path.name} has more than {MAX_ORDER_BYTES:,} bytes", "check that it lists patches")
    lines = without_byte_order_mark(path.read_bytes(), path.name).splitlines(keepends=True)
    entries: dict[Path, tuple[int, Listed]] = {}
    for at, line in enumerate(lines):
        where = f"{path.name}:{at + 1}"
        text = re.sub(r"(^|\s)#.*", "", os.fsdecode(line)).strip()
        if "\0" in text or len(text) > 1000:
            raise BadInput(
                f"{where}: this line is no file name", "save the file as UTF-8, one patch on a line"
            )
        if entry := _ENTRY.fullmatch(text):
            name = entry[1] or entry[2] or entry[3]
            if folder / name in entries:
                raise BadInput(f'{where}: "{name}" is listed twice', "remove one of the lines")
            entries[folder / name] = at, Listed(folder / name, name, *_options(entry[4], where))
    return Order(path, tuple(lines), tuple(entries.values()))


def _options(text: str, where: str) -> tuple[int | None, bool]:
    strip, reverse = None, False
    for option in re.sub(r"-p\s+", "-p", text).split():
        if level := re.fullmatch(r"-p([0-9]{1,2})", option):
            strip = int(level[1])
        elif option == "-R":
            reverse = True
        else:
            raise BadInput(f'{where}: unknown option "{option}"', "a series takes -pN and -R")
    return strip, reverse
