"""Where patches that have drifted were made: a commit on which all of them apply as they are."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.errors import Refused
from stack.git.history import rev_list
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.progress import Progress
from stack.series.applying.staging import DoesNotApply, Staged
from stack.series.commits import TreeSource
from stack.series.format.model import PatchFile

MOST_COMMITS_TRIED = 2_000


class NoOrigin(Refused):
    """No version of some file takes its patches."""


class _Strand:
    """What the series does to one file, under all of its names."""

    def __init__(self, paths: set[str], patches: Sequence[PatchFile]) -> None:
        self.paths = sorted(paths)
        self._patches = [
            replace(
                patch,
                diffs=tuple(diff for diff in patch.diffs if diff.path in paths),
                unstripped=tuple(diff for diff in patch.unstripped if diff.path in paths),
            )
            for patch in patches
        ]
        self._failures: dict[tuple[Entry | None, ...], str | None] = {}

    def failure(self, repo: Repo, commit: Oid) -> str | None:
        version = tuple(repo.entry(commit, path) for path in self.paths)
        if version not in self._failures:
            self._failures[version] = None
            try:
                staged = Staged(TreeSource(repo, commit))
                for patch in self._patches:
                    staged.apply(patch)
            except DoesNotApply as error:
                self._failures[version] = error.message
        return self._failures[version]


def find_origin(repo: Repo, base: Oid, patches: Sequence[PatchFile], progress: Progress) -> Oid:
    """Where no commit has all files as the patches need them, the nearest one gets the others put in."""
    strands = [_Strand(paths, patches) for paths in _files(patches)]
    homes: dict[_Strand, Oid] = {}
    best: tuple[Oid, list[_Strand]] = base, strands
    for commit in _candidates(repo, base, [path for strand in strands for path in strand.paths]):
        progress("Looking for where the patches were made", 0, 0)
        misfits = [strand for strand in strands if strand.failure(repo, commit)]
        if not misfits:
            return commit
        homes = {strand: commit for strand in strands if strand not in misfits} | homes
        best = min(best, (commit, misfits), key=lambda each: len(each[1]))
    commit, misfits = best
    if homeless := [strand for strand in misfits if strand not in homes]:
        raise NoOrigin(
            f"{homeless[0].failure(repo, base)}; no other version of the file takes its patches either",
            "no branch was made; fetch the version that they were made on, or mend the patch",
        )
    edits = {path: repo.entry(homes[strand], path) for strand in misfits for path in strand.paths}
    message = b"Put files back as the patches need them\n"
    return repo.write_internal_commit(repo.edit_tree(commit, edits), [commit], message)


def _files(patches: Sequence[PatchFile]) -> list[set[str]]:
    """The paths that the patches name, with those of one file together."""
    groups: dict[str, set[str]] = {}
    for patch in patches:
        for diffs in zip(patch.diffs, patch.unstripped or patch.diffs, strict=True):
            paths = {path for diff in diffs for path in (diff.old_path, diff.path)}
            paths = paths.union(*(groups.get(path, ()) for path in paths))
            groups |= dict.fromkeys(paths, paths)
    return list({min(group): group for group in groups.values()}.values())


def _candidates(repo: Repo, base: Oid, paths: Sequence[str]) -> Iterator[Oid]:
    """The base's past, latest first; then all else, since a release need not descend from the last one."""
    yield base
    for revisions in ([base], ["--tags", "--branches", "--remotes", "--not", base]):
        for commit in rev_list(repo, f"--max-count={MOST_COMMITS_TRIED}", *revisions, paths=paths):
            yield from repo.commit(commit).parents[:1]
            yield commit
