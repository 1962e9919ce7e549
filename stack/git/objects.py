"""Git's objects as values. Paths are `os.fsdecode`d, which keeps every byte."""

import os
from dataclasses import dataclass
from typing import NamedTuple, NewType

Oid = NewType("Oid", str)

FILE, EXECUTABLE, SYMLINK, SUBMODULE, FOLDER = "100644", "100755", "120000", "160000", "40000"


class Entry(NamedTuple):
    """What a tree holds at one path."""

    mode: str
    oid: Oid

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


@dataclass(frozen=True)
class Commit:
    oid: Oid
    tree: Oid
    parents: tuple[Oid, ...]
    author: bytes  # the whole header: name, address, time and zone
    committer: bytes
    encoding: bytes | None
    message: bytes

    @property
    def text(self) -> str:
        """The message, for display and comparison."""
        try:
            return self.message.decode((self.encoding or b"utf-8").decode())
        except (LookupError, ValueError):
            return self.message.decode("latin-1")

    @property
    def subject(self) -> str:
        return " ".join(self.text.strip("\n").split("\n\n", 1)[0].split("\n")).strip()

    @property
    def committer_name(self) -> str:
        return self.committer.partition(b" <")[0].decode("utf-8", "replace")

    @property
    def committed_at(self) -> int:
        """0 where the header has no date, as in some converted repositories."""
        time = self.committer.rpartition(b">")[2].split()[:1]
        return int(time[0]) if time and time[0].isdigit() else 0


def parse_commit(oid: Oid, raw: bytes) -> Commit:
    head, _, message = raw.partition(b"\n\n")
    fields: dict[bytes, list[bytes]] = {}
    for line in head.split(b"\n"):
        name, _, value = line.partition(b" ")
        fields.setdefault(name, []).append(value)
    return Commit(
        oid=oid,
        tree=Oid(fields[b"tree"][0].decode()),
        parents=tuple(Oid(parent.decode()) for parent in fields.get(b"parent", ())),
        author=fields[b"author"][0],
        committer=fields[b"committer"][0],
        encoding=fields[b"encoding"][0] if b"encoding" in fields else None,
        message=message,
    )


def parse_tree(raw: bytes, oid_bytes: int) -> dict[str, Entry]:
    entries = {}
    at = 0
    while at < len(raw):
        end = raw.index(b"\0", at)
        mode, _, name = raw[at:end].partition(b" ")
        at = end + 1 + oid_bytes
        entries[os.fsdecode(name)] = Entry(mode.decode().lstrip("0"), Oid(raw[end + 1 : at].hex()))
    return entries


def format_tree(entries: dict[str, Entry]) -> bytes:
    def order(name: str) -> bytes:
        if entries[name].mode == FOLDER:
            name += "/"
        return os.fsencode(name)

    rows = []
    for name in sorted(entries, key=order):
        mode, oid = entries[name]
        rows.append(b"%s %s\0%s" % (mode.encode(), os.fsencode(name), bytes.fromhex(oid)))
    return b"".join(rows)


def is_binary(content: bytes) -> bool:
    """Git's own test."""
    return b"\0" in content[:8000]
