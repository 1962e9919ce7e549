"""Patch files that are compressed, as their names say."""

import importlib
import io
from pathlib import Path
from types import ModuleType

from stack.errors import BadInput
from stack.series.model import MAX_PATCH_BYTES

CODECS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def read_patch_text(path: Path, content: bytes | None = None) -> bytes:
    """`content` stands in for the file's. One byte more than the limit shows that a file is too large."""
    codec = _codec(path)
    with path.open("rb") if content is None else io.BytesIO(content) as file:
        if codec is None:
            return file.read(MAX_PATCH_BYTES + 1)
        try:
            with codec.open(file) as stream:
                return bytes(stream.read(MAX_PATCH_BYTES + 1))
        except Exception as error:  # each codec has errors of its own
            raise BadInput(f"{path.name} cannot be unpacked: {error}", "get the file again") from None


def packed(path: Path, text: bytes) -> bytes:
    """`text` as a file of this name holds it."""
    codec = _codec(path)
    if codec is None:
        return text
    return bytes(codec.compress(text, mtime=0) if codec.__name__ == "gzip" else codec.compress(text))


def _codec(path: Path) -> ModuleType | None:
    name = CODECS.get(path.suffix.lower())
    return importlib.import_module(name) if name else None
