"""The lasting work trees in which commands run, so that builds are incremental.

Each is a repository of its own that borrows the clone's objects, so nothing that a command does reaches the
user's refs or stash. They lie outside the clone, where no tool finds the checkout's settings above them.
"""

import contextlib
import hashlib
import os
import shutil
from pathlib import Path

from stack.errors import BadInput
from stack.files import remove_folder
from stack.git.diffs import changes
from stack.git.objects import SUBMODULE, Oid
from stack.git.process import Git, literal
from stack.git.refs import TAGS, list_refs
from stack.git.repo import Repo
from stack.git.worktree import PLAIN

_NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0"}


def trees_folder(repo: Repo) -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    digest = hashlib.sha256(os.fsencode(repo.common_dir.resolve())).hexdigest()[:10]
    return (cache / "patchstack" / digest).resolve()


def check_out(source: Repo, commit: Oid, folder: Path, is_probe: bool = False) -> list[str]:
    """Files that do not change keep their times, and build products stay.

    Gives the submodules that it lacks.
    """
    own = Git(folder)
    before = (folder / ".git/objects").is_dir() and own.line(
        "rev-parse", "-q", "--verify", "HEAD^0", ok=(0, 1, 128)
    )
    changed = changes(source, Oid(before), commit) if before and source.find(before) else None
    # What was built from a file that has gone could stand in for it.
    if changed is None or (not is_probe and any(change.new is None for change in changed)):
        _start(source, folder)
    index = folder / ".git/index"
    index.with_suffix(".lock").unlink(missing_ok=True)
    # The clone's own git writes the files, with its filters, and fetches what a partial clone lacks.
    options = (*PLAIN, "-c", "core.splitIndex=false", f"--work-tree={folder}")
    source.git.run(*options, "read-tree", "--reset", "-u", commit, env={"GIT_INDEX_FILE": str(index)})
    own.run(*PLAIN, "update-ref", "--no-deref", "HEAD", commit)
    for change in changed or ():
        _forget_bytecode(folder / change.path)
    return _with_submodules(source, commit, folder)


def is_edited(folder: Path) -> bool:
    return bool(Git(folder).run(*PLAIN, "status", "--porcelain", "--untracked-files=no", ok=(0, 128)))


def _start(source: Repo, folder: Path) -> None:
    remove_folder(folder)
    folder.mkdir(parents=True)
    own, hashes = Git(folder), "sha256" if source.oid_length == 64 else "sha1"
    own.run("init", "-q", "--template=", f"--object-format={hashes}")
    (folder / ".git/objects/info/alternates").write_bytes(os.fsencode(source.common_dir / "objects") + b"\n")
    if source.is_shallow:
        shutil.copy(source.common_dir / "shallow", folder / ".git")
    # Builds ask `git describe` for their version.
    tags = "".join(f"update {ref} {oid}\n" for ref, oid in list_refs(source, TAGS).items())
    own.attempt(*PLAIN, "update-ref", "--stdin", stdin=os.fsencode(tags))


def _forget_bytecode(path: Path) -> None:
    """Python trusts bytecode by the source's size and second, and imports a folder that holds only that."""
    cache = path.parent / "__pycache__"
    if path.suffix != ".py" or not cache.is_dir():
        return
    for file in cache.iterdir():
        if file.name.startswith(f"{path.stem}."):
            file.unlink()
    with contextlib.suppress(OSError):
        os.removedirs(cache)


def _with_submodules(source: Repo, commit: Oid, folder: Path) -> list[str]:
    if source.entry(commit, ".gitmodules") is None:
        return []
    listed = source.git.line(
        "config", "-z", "--blob", f"{commit}:.gitmodules", "--get-regexp", r"\.path$", ok=(0, 1)
    )
    lacking = []
    for row in filter(None, listed.split("\0")):
        key, _, path = row.partition("\n")
        entry = source.entry(commit, path)
        if entry and entry.mode == SUBMODULE:
            name = key.removeprefix("submodule.").removesuffix(".path")
            lacking += _with_submodule(source, name, path, entry.oid, folder)
    return lacking


def _with_submodule(source: Repo, name: str, path: str, commit: Oid, folder: Path) -> list[str]:
    """From the user's own copy. Upstream writes .gitmodules, so no host that it names is asked."""
    checkout, stored = source.path / path, source.common_dir / "modules" / name
    if (checkout / ".git").exists() or (stored / "objects").is_dir():
        with (
            contextlib.suppress(BadInput),
            Repo(checkout if (checkout / ".git").exists() else stored) as copy,
        ):
            if not copy.git.holds("rev-parse", "-q", "--verify", f"{commit}^0"):
                copy.git.attempt("fetch", "-q", env=_NO_PROMPT)
            if copy.find(commit):
                return [f"{path}/{inner}" for inner in check_out(copy, commit, folder / path)]
    origin = source.config("remote.origin.url") or str(source.path)
    update = ("-c", f"remote.origin.url={origin}", "submodule", "update", "--init", "--recursive", "--force")
    done = Git(folder).attempt(
        *PLAIN, "-c", "protocol.allow=never", *update, "--", *literal([path]), env=_NO_PROMPT
    )
    return [path] if done.returncode else []
