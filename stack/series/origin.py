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


class _FileSeries:
    """What the series does to one file, under all of its names."""

    def __init__(self, paths: set[str], patches: Sequence[PatchFile]) -> None:
        self.paths = sorted(paths)
        self._patches = []
        for patch in patches:
            diffs = tuple(diff for diff in patch.diffs if diff.path in paths)
            unstripped = tuple(diff for diff in patch.unstripped if diff.path in paths)
            self._patches.append(replace(patch, diffs=diffs, unstripped=unstripped))
        self._failures: dict[tuple[Entry | None, ...], str | None] = {}

    def failure(self, repo: Repo, commit: Oid) -> str | None:
        """Why the patches do not apply to the file as this commit has it, or None if they do."""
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
    """If no commit takes all patches, the one that fits most files gets the other files from elsewhere."""
    files = [_FileSeries(paths, patches) for paths in _paths_by_file(patches)]
    all_paths = []
    for file in files:
        all_paths += file.paths
    fits_at: dict[_FileSeries, Oid] = {}
    best, best_misfits = base, files
    for commit in _commits_to_try(repo, base, all_paths):
        progress("Looking for where the patches were made", 0, 0)
        misfits = []
        for file in files:
            if file.failure(repo, commit):
                misfits.append(file)
            else:
                fits_at.setdefault(file, commit)
        if not misfits:
            return commit
        if len(misfits) < len(best_misfits):
            best, best_misfits = commit, misfits
    if fit_nowhere := [file for file in best_misfits if file not in fits_at]:
        raise NoOrigin(
            f"{fit_nowhere[0].failure(repo, base)}; no other version of the file takes its patches either",
            "no branch was made; fetch the version that they were made on, or mend the patch",
        )
    edits = {}
    for file in best_misfits:
        for path in file.paths:
            edits[path] = repo.entry(fits_at[file], path)
    message = b"Put files back as the patches need them\n"
    return repo.write_internal_commit(repo.edit_tree(best, edits), [best], message)


def _paths_by_file(patches: Sequence[PatchFile]) -> list[set[str]]:
    """The paths that the patches name, with those of one file together."""
    groups: dict[str, set[str]] = {}
    for patch in patches:
        for at_p1, at_p0 in zip(patch.diffs, patch.unstripped or patch.diffs, strict=True):
            paths = {at_p1.old_path, at_p1.path, at_p0.old_path, at_p0.path}
            paths = paths.union(*(groups.get(path, ()) for path in paths))
            groups |= dict.fromkeys(paths, paths)
    return list({min(group): group for group in groups.values()}.values())


def _commits_to_try(repo: Repo, base: Oid, paths: Sequence[str]) -> Iterator[Oid]:
    """The base's past, latest first; then all else, since a release need not descend from the last one."""
    yield base
    for revisions in ([base], ["--tags", "--branches", "--remotes", "--not", base]):
        for commit in rev_list(repo, f"--max-count={MOST_COMMITS_TRIED}", *revisions, paths=paths):
            yield from repo.commit(commit).parents[:1]
            yield commit
