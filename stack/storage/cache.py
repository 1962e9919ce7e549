"""Facts and results by key, kept between runs. It holds only data; losing any costs only time."""

import contextlib
import functools
import hashlib
import sqlite3
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from stack.git.repo import Repo

Answer = TypeVar("Answer")

MAX_BYTES = 300_000_000
_KEYS_PER_QUERY = 500
_SECONDS_TO_WAIT = 2


class Cache:
    """A damaged, outdated or overgrown file starts afresh. Where none can be written, nothing is kept."""

    def __init__(self, repo: Repo) -> None:
        self._path = repo.state_dir / "cache" / "checks.sqlite"
        self._database: sqlite3.Connection | None = None
        self._inherited: sqlite3.Connection | None = None
        self._later: dict[str, dict[str, bytes]] = {}

    def __enter__(self) -> Self:
        for _ in range(2):
            try:
                self._open()
                break
            except (OSError, sqlite3.Error, UnicodeDecodeError) as error:
                self._give_up(error)
        return self

    def __exit__(self, *error: object) -> None:
        self._close()

    @contextlib.contextmanager
    def after_fork(self) -> Iterator[None]:
        """SQLite lets a forked process neither use nor close its parent's connection."""
        self._inherited, self._database, self._later = self._database, None, {}
        if self._inherited:
            self._connect()
        yield
        self._close()

    def _connect(self) -> sqlite3.Connection:
        self._database = sqlite3.connect(self._path, timeout=_SECONDS_TO_WAIT, check_same_thread=False)
        self._database.execute("PRAGMA synchronous = OFF")
        return self._database

    def _open(self) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        database = self._connect()
        version = database.execute("PRAGMA user_version").fetchone()[0]
        if version == 0:
            database.execute(
                "CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, crc INTEGER, value BLOB)"
            )
            database.execute(f"PRAGMA user_version = {_version()}")
        elif version != _version() or self._path.stat().st_size > MAX_BYTES:
            raise sqlite3.DatabaseError("outdated")

    def _give_up(self, error: Exception) -> None:
        self._close()
        if getattr(error, "sqlite_errorname", "") != "SQLITE_BUSY":
            with contextlib.suppress(OSError):
                self._path.unlink()

    def _close(self) -> None:
        self.flush()
        if self._database:
            self._database.close()
        self._database = None

    def flush(self) -> None:
        while self._later:
            self.put(*self._later.popitem())

    def remembered(self, question: object, kind: type[Answer], work: Callable[[], Answer]) -> Answer:
        """The answer that `work` gave to this question before, or gives now."""
        answer = self.recall(question, kind)
        if answer is None:
            answer = work()
            self.keep(question, answer)
        return answer

    def recall(self, question: object, kind: type[Answer]) -> Answer | None:
        key = _key(question)
        with contextlib.suppress(KeyError, msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.msgpack.decode(self.get("result", [key])[key], type=kind)
        return None

    def keep(self, question: object, answer: object) -> None:
        with contextlib.suppress(UnicodeEncodeError):  # a path that is not UTF-8
            self.put("result", {_key(question): msgspec.msgpack.encode(answer)})

    def get(self, kind: str, ids: Iterable[str]) -> dict[str, bytes]:
        keys = [f"{kind} {name}" for name in ids]
        found = {}
        try:
            while keys and self._database:
                batch, keys = keys[:_KEYS_PER_QUERY], keys[_KEYS_PER_QUERY:]
                query = f"SELECT key, crc, value FROM facts WHERE key IN ({','.join('?' * len(batch))})"
                for key, crc, value in self._database.execute(query, batch):
                    if isinstance(key, str) and isinstance(value, bytes) and crc == _checksum(key, value):
                        found[key.rpartition(" ")[2]] = value
        except (sqlite3.Error, UnicodeDecodeError) as error:
            self._give_up(error)
        return found

    def put_later(self, kind: str, name: str, value: bytes) -> None:
        """For many small values, which are written together on closing."""
        self._later.setdefault(kind, {})[name] = value

    def put(self, kind: str, values: Mapping[str, bytes]) -> None:
        if not (self._database and values):
            return
        rows = [(key := f"{kind} {name}", _checksum(key, value), value) for name, value in values.items()]
        try:
            with self._database:
                self._database.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?, ?)", rows)
        except (sqlite3.Error, UnicodeDecodeError) as error:
            self._give_up(error)


def cache_of(repo: Repo) -> Cache:
    """It stays open as long as the repository does."""
    if Cache not in repo.memo:
        repo.memo[Cache] = repo.closing.enter_context(Cache(repo))
        repo.closing.callback(repo.memo.pop, Cache)
    cache: Cache = repo.memo[Cache]
    return cache


def _key(question: object) -> str:
    return hashlib.sha256(ascii(question).encode()).hexdigest()


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))


@functools.cache
def _version() -> int:
    """Taken from our source and the parser's version, so that nobody can forget to raise it."""
    digest = hashlib.sha256(sys.version.encode())
    package = Path(__file__).parent.parent
    for path in sorted(package.rglob("*.py")):
        digest.update(path.read_bytes())
    return int(digest.hexdigest()[:7], 16) + 1
