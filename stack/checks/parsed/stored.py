"""Facts as the cache holds them. A file is asked about few names, and only those are decoded."""

import functools
from collections.abc import Iterator, Mapping
from typing import TypeVar

from msgspec import Raw, Struct, msgpack

from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.languages.parsed.facts import Defined, Facts, Used
from stack.languages.parsed.source import Parsed
from stack.languages.source import Source
from stack.storage.cache import cache_of

_Entry = TypeVar("_Entry")
_DEFINITIONS = msgpack.Decoder(list[Defined])
_USES = msgpack.Decoder(list[tuple[Used, list[int]]])


class _Encoded(Struct, array_like=True):
    defined: dict[str, Raw]
    used: dict[str, Raw]
    types: dict[str, list[str]]
    opened: tuple[str, ...]
    unparsed: tuple[int, ...]


class _ByName(Mapping[str, _Entry]):
    def __init__(self, entries: Mapping[str, Raw], decoder: "msgpack.Decoder[_Entry]") -> None:
        self._entries, self._decoder = entries, decoder

    def __getitem__(self, name: str) -> _Entry:
        entry: _Entry = _decoded(self._decoder, bytes(self._entries[name]))
        return entry

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@functools.lru_cache(maxsize=1024)
def _decoded(decoder: "msgpack.Decoder[_Entry]", encoded: bytes) -> _Entry:
    return decoder.decode(encoded)


def decode_facts(encoded: bytes) -> Facts:
    stored = msgpack.decode(encoded, type=_Encoded)
    return Facts(
        _ByName(stored.defined, _DEFINITIONS),
        _ByName(stored.used, _USES),
        stored.types,
        stored.opened,
        stored.unparsed,
    )


def stored_facts(repo: Repo, oid: Oid, dialect: type[Parsed]) -> bytes | None:
    return cache_of(repo).get(_kind(dialect), [oid]).get(oid)


def encoded_facts(repo: Repo, source: Parsed) -> bytes:
    """They are stored at once, since another process may be about to need them too."""
    oid, dialect = repo.id_for(source.text), type(source)
    encoded = stored_facts(repo, oid, dialect)
    if encoded is None:
        encoded = msgpack.encode(dialect(source.text).facts)
        cache_of(repo).put(_kind(dialect), {oid: encoded})
    return encoded


def with_stored_facts(repo: Repo, path: str, text: bytes) -> Source:
    source = read_source(path, text)
    if isinstance(source, Parsed):
        source.facts = decode_facts(encoded_facts(repo, source))
    return source


def _kind(dialect: type[Parsed]) -> str:
    return f"parsed-{dialect.__name__}-{dialect.build()}"
