"""Git's binary patches: deflated data in base 85, either the whole file or a delta."""

import base64
import hashlib
import string
import zlib
from collections.abc import Iterator

from stack.series.format.model import MAX_FILE_BYTES, BinaryData

# A line's first letter says how many bytes it holds.
_LENGTHS = (string.ascii_uppercase + string.ascii_lowercase).encode()


def decode_line(line: bytes) -> bytes:
    """Raises ValueError on a line that is damaged."""
    size = _LENGTHS.index(line[:1]) + 1
    if len(line) - 1 != (size + 3) // 4 * 5:
        raise ValueError("a line has the wrong length")
    return base64.b85decode(line[1:])[:size]


def format_literal(content: bytes) -> bytes:
    deflated = zlib.compress(content)
    lines = []
    for at in range(0, len(deflated), len(_LENGTHS)):
        chunk = deflated[at : at + len(_LENGTHS)]
        lines.append(b"%c%s\n" % (_LENGTHS[len(chunk) - 1], base64.b85encode(chunk, pad=True)))
    return b"literal %d\n%s\n" % (len(content), b"".join(lines))


def blob_id(content: bytes, algorithm: str = "sha1") -> str:
    digest = hashlib.new(algorithm, b"blob %d\0" % len(content), usedforsecurity=False)
    digest.update(content)
    return digest.hexdigest()


def has_blob_id(content: bytes, named: str) -> bool:
    """Whether `content` is the blob that an index line names. Zeros name a file that is absent."""
    if not named.strip("0"):
        return not content
    return blob_id(content, "sha256" if len(named) > 40 else "sha1").startswith(named)


def expand(data: BinaryData, old: bytes) -> bytes:
    """The new content. Raises ValueError on data that is damaged."""
    try:
        inflated = zlib.decompressobj().decompress(data.deflated, data.size + 1)
        if len(inflated) != data.size:
            raise ValueError("it does not have the size that it states")
        if data.is_delta:
            return _apply_delta(iter(inflated), old)
        return inflated
    except (zlib.error, StopIteration):
        raise ValueError("it is cut short or altered") from None


def _apply_delta(delta: Iterator[int], old: bytes) -> bytes:
    old_size, new_size = _read_size(delta), _read_size(delta)
    if old_size != len(old):
        raise ValueError("its delta is for a file of another size")
    if new_size > MAX_FILE_BYTES:
        raise ValueError(f"it makes a file of more than {MAX_FILE_BYTES:,} bytes")
    new = bytearray()
    for command in delta:
        if command & 0x80:
            # The low seven bits say which bytes of an offset (four) and of a length (three) follow.
            fields = bytearray(7)
            for bit in range(7):
                if command >> bit & 1:
                    fields[bit] = next(delta)
            offset = int.from_bytes(fields[:4], "little")
            length = int.from_bytes(fields[4:], "little") or 0x10000
            new += old[offset : offset + length]
        else:
            new += bytes([next(delta) for _ in range(command)])
        if len(new) > new_size:
            break
    if len(new) != new_size:
        raise ValueError("its delta does not give the size that it states")
    return bytes(new)


def _read_size(delta: Iterator[int]) -> int:
    size = 0
    for shift in range(0, 64, 7):
        byte = next(delta)
        size |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return size
