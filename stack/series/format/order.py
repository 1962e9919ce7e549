"""The file that lists a folder's patches in order: quilt's `series`, or `.patches`."""

import os
import re
from collections.abc import Sequence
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
        end = self._line_end()
        lines = list(self.lines)
        if lines and not lines[-1].endswith((b"\r", b"\n")):
            lines[-1] += end
        first_entry = self.entries[0][0] if self.entries else len(lines)
        # What stands above the last blank line before the first entry is a heading, and stays on top.
        top = max((at + 1 for at in range(first_entry) if not lines[at].strip()), default=first_entry)
        blocks: dict[str, list[bytes]] = {}
        above: list[bytes] = []
        entry_at = dict(self.entries)
        for at in range(top, len(lines)):
            if at not in entry_at:
                above.append(lines[at])
            elif entry_at[at].name in names:
                blocks[entry_at[at].name] = [*above, lines[at]]
                above = []
        listed = []
        for name in names:
            listed += blocks.get(name, [os.fsencode(name) + end])
        return b"".join([*lines[:top], *listed, *above])

    def _line_end(self) -> bytes:
        first = self.lines[0] if self.lines else b""
        return first.removeprefix(first.rstrip(b"\r\n")) or b"\n"


def read_order(folder: Path) -> Order | None:
    for name in ORDER_FILES:
        if (folder / name).is_file():
            return _read_order_file(folder, name)
    return None


def _read_order_file(folder: Path, file_name: str) -> Order:
    path = folder / file_name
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
