"""Which patch files were imported into this clone. An export removes no file that it cannot account for."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from stack.files import replace_file
from stack.git.repo import Repo
from stack.storage import documents

_MOST_REMEMBERED = 100


@dataclass(frozen=True)
class Import:
    """The files of one import, and what later exports made of them."""

    places: tuple[str, ...] = ()
    digests: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Imports:
    latest_first: tuple[Import, ...]


def place_of(path: Path) -> str:
    return os.path.join(os.path.realpath(path.parent), path.name)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_imports(repo: Repo) -> tuple[Import, ...]:
    path = repo.state_dir / "imports.json"
    if not path.exists():
        return ()
    return documents.decode(path.read_bytes(), _Imports, str(path), "remove the file").latest_first


def note_import(repo: Repo, files: Iterable[Path], earlier: Import | None = None) -> None:
    """Record that a stack accounts for what these files say now, as well as for an `earlier` import."""
    files, earlier = set(files), earlier or Import()
    latest = Import(
        tuple(sorted({*earlier.places, *map(place_of, files)})),
        tuple(sorted({*earlier.digests, *map(digest_of, files)})),
    )
    others = [other for other in list_imports(repo) if other not in (latest, earlier)]
    repo.state_dir.mkdir(exist_ok=True)
    content = documents.encode(_Imports((latest, *others[:_MOST_REMEMBERED])))
    replace_file(repo.state_dir / "imports.json", content)
