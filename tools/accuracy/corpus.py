"""The tables, and scratch repositories that borrow objects from the copies. No copy is ever written to."""

import csv
import json
import subprocess
import tempfile
import zlib
from collections.abc import Container, Iterable, Sequence
from pathlib import Path
from typing import Any

from stack.git.objects import SUBMODULE, Oid
from stack.git.repo import Repo
from tools.measure.timing import PATCHSTACK, git

Row = dict[str, str]
STACK = "sglang-miles-"  # followed by the release that the stack sits on
UNREPAIRED_STACK = "unrepaired-"


class MissingCopy(Exception):
    """Names the repository that no copy was given of."""


def table(name: str) -> list[Row]:
    with (Path(__file__).parent / "tables" / f"{name}.tsv").open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def patchstack(folder: Path, *args: str | Path, ok: Container[int] = (0,)) -> Any:
    """A command's JSON."""
    done = subprocess.run([*PATCHSTACK, *args, "--json"], cwd=folder, capture_output=True, text=True)
    if done.returncode not in ok:
        raise SystemExit(f"patchstack {args}: {done.stdout}{done.stderr}")
    return json.loads(done.stdout)


class Corpus:
    def __init__(self, copies: Sequence[Path], scratch: Path, shows_diffs: bool) -> None:
        self.copies = copies
        self.scratch = scratch
        self.shows_diffs = shows_diffs

    def repository(self, wanted: dict[str, str]) -> Path:
        """A new repository that can read these objects. Each is given with the project that has it."""
        stores = set()
        missing = dict(wanted)
        for copy in self.copies:
            held = _objects_in(copy, wanted)
            if held:
                stores.add(git(copy, "rev-parse", "--path-format=absolute", "--git-path", "objects"))
            missing = {oid: project for oid, project in missing.items() if oid not in held}
        if missing:
            raise MissingCopy(", ".join(sorted(set(missing.values()))))
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        git(folder, "init", "-q")
        (folder / ".git/objects/info/alternates").write_text("".join(f"{path}\n" for path in sorted(stores)))
        git(folder, "config", "user.name", "Accuracy")
        git(folder, "config", "user.email", "accuracy@example.com")
        git(folder, "config", "gc.auto", "0")
        return folder

    def sglang(self) -> Path:
        """With upstream's release tags, and the fork's stacks as branches."""
        rows = table("refs")
        folder = self.repository({row["object"]: row["found_in"] for row in rows})
        for row in rows:
            git(folder, "update-ref", row["ref"], row["object"])
        return folder

    def patch_files(self, row: Row) -> Path:
        """A folder with the files below a row's path whose names say that they hold a patch."""
        folder = self.repository({row["commit"]: row["repo"]})
        with Repo(folder) as repo:
            for path, entry in repo.files(Oid(row["commit"])).items():
                is_patch = {".patch", ".diff"} & set(Path(path).suffixes)
                if is_patch and Path(path).is_relative_to(row["path"]) and entry.mode != SUBMODULE:
                    _write(folder / path, repo.read(entry.oid), is_link=not entry.is_file)
        return folder / row["path"]


def _write(path: Path, content: bytes, is_link: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if is_link:
        path.symlink_to(content.decode())
    else:
        path.write_bytes(content)


def _objects_in(copy: Path, oids: Iterable[str]) -> set[str]:
    with Repo(copy) as repo:
        return set(repo.sizes([Oid(oid) for oid in oids]))


def stand_in_for_missing_files(repo: Repo, commit: Oid) -> None:
    """Some copies lack their largest files, without which git cannot merge. A stand-in's id is false."""
    blobs = [entry.oid for entry in repo.files(commit).values() if entry.mode != SUBMODULE]
    for oid in set(blobs) - repo.sizes(blobs).keys():
        loose = zlib.compress(f"blob {len(oid)}\0{oid}".encode())
        _write(repo.common_dir / "objects" / oid[:2] / oid[2:], loose, is_link=False)
