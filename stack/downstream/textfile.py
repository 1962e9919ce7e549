"""Text files as people save them, decoded so that encoding them again gives the same bytes."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from stack.errors import BadInput, near_miss
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.manifest.fields import Position
from stack.text import byte_order

MAX_FILE_BYTES = 20_000_000

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


@dataclass(frozen=True)
class TextFile:
    name: str  # as messages show it
    text: str
    bom: bytes

    @classmethod
    def decode(cls, name: str, content: bytes) -> Self:
        bom, _ = byte_order(content)
        try:
            return cls(name, content[len(bom) :].decode(*_codec(bom)), bom)
        except UnicodeDecodeError:
            raise BadInput(f"{name} starts as UTF-16 and is cut short", "save it as UTF-8") from None

    def encode(self, text: str) -> bytes:
        """`text`, saved the way this file is."""
        return self.bom + text.encode(*_codec(self.bom))

    @property
    def lines(self) -> list[str]:
        """The lines, with their ends."""
        return _LINE.findall(self.text)

    @property
    def plain(self) -> str:
        """The text with LF line ends."""
        return self.text.replace("\r\n", "\n").replace("\r", "\n")


def _codec(bom: bytes) -> tuple[str, str]:
    _, encoding = byte_order(bom)
    if encoding == "utf-8":
        return encoding, "surrogateescape"
    return encoding, "surrogatepass"


def read_from_folder(root: Path, name: str, asked_at: Position) -> TextFile:
    path = root / name
    if not path.is_file():
        beside = os.listdir(path.parent) if path.parent.is_dir() else []
        otherwise = "give its path from the downstream's root"
        raise asked_at.error(
            f"there is no file {name} in {os.path.normpath(root)}",
            near_miss(path.name, set(beside) - {path.name}, otherwise),
        )
    _require_size(name, path.stat().st_size, asked_at)
    return TextFile.decode(name, path.read_bytes())


def read_blob(repo: Repo, blob: Oid, name: str, asked_at: Position) -> TextFile:
    _require_size(name, repo.size(blob), asked_at)
    return TextFile.decode(name, repo.read(blob))


def _require_size(name: str, size: int, asked_at: Position) -> None:
    if size > MAX_FILE_BYTES:
        raise asked_at.error(
            f"{name} is larger than {MAX_FILE_BYTES:,} bytes", "check that this is the file that you mean"
        )
