"""Results, kept in this clone by tree and command."""

import contextlib
import hashlib
from pathlib import Path

import msgspec

from stack.files import replace_file
from stack.git.repo import Repo
from stack.testing.records import Outcome

_MOST = 1000  # files


class Kept:
    """`shelf` is "runs", or "imported" for what cannot be had again by running."""

    def __init__(self, repo: Repo, shelf: str) -> None:
        self.folder = repo.state_dir / "results" / shelf

    def get(self, question: object) -> Outcome | None:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return msgspec.msgpack.decode(self._path(question).read_bytes(), type=Outcome)
        return None

    def put(self, question: object, outcome: Outcome) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        replace_file(self._path(question), msgspec.msgpack.encode(outcome))
        newest_first = sorted(self.folder.iterdir(), key=lambda path: -path.stat().st_mtime)
        for path in newest_first[_MOST:]:
            path.unlink()

    def forget(self, question: object) -> None:
        self._path(question).unlink(missing_ok=True)

    def _path(self, question: object) -> Path:
        return self.folder / hashlib.sha256(ascii(question).encode()).hexdigest()[:32]
