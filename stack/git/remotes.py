"""Talking to remotes."""

import fnmatch
import io
import os
import re
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO

from stack.errors import GitFailed, Refused
from stack.files import remove_folder
from stack.git.guard import guarded_input
from stack.git.history import reflog
from stack.git.objects import Oid
from stack.git.process import Git, ending_in, failure
from stack.git.refs import BRANCHES, TAGS, RefChange, list_refs
from stack.git.repo import Repo
from stack.progress import Progress

_METER = re.compile(
    r"(?:remote: )?(?:[\w ]+: +\d+% \((\d+)/(\d+)\)|Enumerating objects: |Delta compression |Total \d+ \()"
)
_MOST_REMARKS = 20
# How GitHub refuses a push, and what it calls the right.
_RIGHTS = {
    r"refusing to allow .* to create or update workflow .*`workflows?` \w+": "Workflows: write",
    r"Permission to \S+ denied to \S+|Write access to repository not granted": "Contents: write",
}


def clone(url: str, remote: str, path: Path, progress: Progress) -> None:
    """An interrupted clone leaves nothing at `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.patchstack-clone")
    remove_folder(partial)
    _transfer(path.parent, ("clone", "--progress", f"--origin={remote}", "--", url, str(partial)), progress)
    partial.rename(path)


def remote_names(repo: Repo) -> list[str]:
    return repo.git.line("remote").split()


def add_remote(repo: Repo, name: str, url: str) -> None:
    repo.git.run("remote", "add", "--", name, url)


def remote_refs(repo: Repo, remote: str) -> tuple[dict[str, Oid], str | None]:
    """A remote's refs, with each annotated tag's commit under NAME^{}, and its default branch."""
    done = repo.git.attempt("ls-remote", "--symref", "--", remote)
    if done.returncode:
        said = failure(["ls-remote"], done.returncode, done.stderr).message
        raise GitFailed(f'cannot reach the remote "{remote}": {said}', "check its URL and your access to it")
    refs, default = {}, None
    for row in filter(None, os.fsdecode(done.stdout).split("\n")):
        value, _, ref = row.partition("\t")
        if not value.startswith("ref: "):
            refs[ref] = Oid(value)
        elif ref == "HEAD":
            default = value.removeprefix("ref: ")
    return refs, default


def new_refspecs(
    repo: Repo, remote: str, there: Mapping[str, Oid], branches: Iterable[str] = (), tags: str = "*"
) -> list[str]:
    """For the tags that this clone lacks, and for those of the branches that have moved."""
    here = list_refs(repo, TAGS, f"refs/remotes/{remote}/")
    refspecs = []
    for ref in there:
        if ref.endswith("^{}") or not fnmatch.fnmatchcase(ref, TAGS + tags):
            continue
        if ref not in here:
            refspecs.append(f"{ref}:{ref}")
        elif here[ref] != there[ref] and not repo.find(f"{there[ref]}^{{object}}"):
            refspecs.append(ref)  # another tag of that name: only its objects
    for ref in set(branches).intersection(there):
        tracking = f"refs/remotes/{remote}/{ref.removeprefix(BRANCHES)}"
        if here.get(tracking) != there[ref]:
            refspecs.append(f"+{ref}:{tracking}")
    return refspecs


def push_targets(repo: Repo, remote: str) -> list[str]:
    """Where a push to a remote goes: the remote itself, unless it has push URLs of their own."""
    urls = repo.git.line("remote", "get-url", "--push", "--all", "--", remote).split("\n")
    if urls == [repo.git.line("remote", "get-url", "--", remote)]:
        return [remote]
    return urls


def last_pushed(repo: Repo, tracking_ref: str) -> Oid | None:
    """What this clone last pushed to a branch, with any program, as far as the reflog tells."""
    for row in reflog(repo.git, tracking_ref):
        if row.endswith(" update by push"):
            return Oid(row.split()[0])
    return None


def fetch(repo: Repo, remote: str, refspecs: Sequence[str], progress: Progress) -> None:
    if refspecs:
        args = (
            "fetch",
            "--progress",
            "--no-tags",
            "--no-prune",
            "--refmap=",  # a mirror clone's own refspec would force the local branches along
            "--no-write-fetch-head",
            "--no-auto-maintenance",
            "--no-recurse-submodules",
            "--stdin",
            "--",
            remote,
        )
        with guarded_input(repo, os.fsencode("\n".join(refspecs))) as listed:
            _transfer(repo.path, args, progress, listed)


def push(repo: Repo, remote: str, changes: Sequence[RefChange], progress: Progress) -> None:
    """Change the remote's refs, each only from its old value: atomically, or else the last ref last."""
    try:
        _push(repo, remote, changes, progress, "--atomic")
    except _NotAtomic:
        for part in filter(None, (changes[:-1], changes[-1:])):
            _push(repo, remote, part, progress, "--no-atomic")


class _NotAtomic(Exception):
    """The server lacks this optional capability."""


def _push(repo: Repo, remote: str, changes: Sequence[RefChange], progress: Progress, mode: str) -> None:
    leases = [f"--force-with-lease={change.ref}:{change.old or ''}" for change in changes]
    refspecs = [f"{change.new or ''}:{change.ref}" for change in changes]
    # Git takes no refspec for a remote that mirrors.
    mirrors = repo.config(f"remote.{remote}.mirror", "bool") == "true"
    settings = ("-c", f"remote.{remote}.mirror=false") if mirrors else ()
    options = ("--progress", mode, "--no-follow-tags", "--no-recurse-submodules")
    args = (*settings, "push", *options, *leases, "--", remote, *refspecs)
    with guarded_input(repo) as nothing:
        _transfer(repo.path, args, progress, nothing)


def _transfer(folder: Path, args: Sequence[str], progress: Progress, stdin: IO[bytes] | None = None) -> None:
    code, said = _run_with_progress(folder, args, progress, stdin)
    if not code:
        return
    # Git translates this message, but for the option's name.
    if "--atomic" in args and re.search(r"^(?!remote:).*--atomic", said, re.MULTILINE):
        raise _NotAtomic
    for sign, right in _RIGHTS.items() if "push" in args else ():
        if refusal := re.search(sign, said):
            raise Refused(
                f'the token lacks the right "{right}", so nothing was pushed: {refusal[0]}',
                "push with a token that has it, and run the command again",
            )
    rejected = re.findall(r"\[(?:remote )?rejected\] +\S+ -> (.*)", said)
    if rejected and "push" in args:
        # The other refs of an atomic push are rejected only because of these.
        causes = [line for line in rejected if "atomic" not in line] or rejected
        remarks = re.findall(r"^remote: +(\S.*?)\s*$", said, re.MULTILINE)
        why = "; ".join(causes[:2] + remarks[-_MOST_REMARKS:])
        raise Refused(
            f"the remote rejected the push, so nothing changed here: {why}",
            "if it has moved, run patchstack fetch; otherwise check that you may force-push there, "
            'or set "promote: merge"',
        )
    raise failure(args, code, said.encode())


def _run_with_progress(
    folder: Path, args: Sequence[str], progress: Progress, stdin: IO[bytes] | None
) -> tuple[int, str]:
    """Git's exit code, and all that it and its hooks said but for the progress."""
    title = "Pushing" if "push" in args else "Fetching"
    said = []
    with Git(folder).start(args, stdin=stdin or subprocess.DEVNULL, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        for line in io.TextIOWrapper(process.stdout, "utf-8", "replace"):
            if meter := _METER.match(line):
                progress(title, int(meter[1] or 0), int(meter[2] or 0))
            else:
                said.append(line)
    return process.returncode, "".join(said)


def prefetch(repo: Repo, commit: Oid, blobs: Collection[Oid], suffixes: Collection[str]) -> None:
    """If one of the blobs is missing, fetch all of the commit's files that end in one of the suffixes."""
    if not any((repo.common_dir / "objects" / "pack").glob("*.promisor")):
        return
    listed = repo.git.line(
        "rev-list", "--objects", "--missing=print", "--no-object-names", "--no-walk", commit
    )
    missing = {row[1:] for row in listed.split() if row.startswith("?")}
    if not missing.isdisjoint(blobs):
        # Before it compares files, git fetches all that it lacks together.
        repo.git.run("diff-tree", "-r", "--shortstat", repo.empty_tree, commit, "--", *ending_in(suffixes))
