"""The bumps of forks in other languages, each as two stacks in a scratch repository."""

from collections.abc import Iterator
from dataclasses import dataclass

from stack.compare.upstream import between
from stack.conflicts.memory import Memory
from stack.conflicts.settle import ResolveOptions, Settler
from stack.git.history import stack_commits
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, resolve_range
from stack.series.commits import commit_patches
from stack.series.format.listing import read_patches
from tools.accuracy.corpus import Corpus, Row, stand_in_for_missing_files, table
from tools.accuracy.score import progress


@dataclass(frozen=True)
class Bump:
    name: str
    old: Range
    new: Range  # as the maintainers finished it

    def carried(self, repo: Repo) -> Range:
        """The old stack on the new base, with the fork's side taking each conflict."""
        tip = self.new.base.commit
        settler = Settler(between(repo, self.old.base.commit, tip), Memory(repo), ResolveOptions(auto=False))
        with Merger(repo) as merger:
            for commit in stack_commits(repo, self.old):
                tree = settler.as_git_left_it(merger.pick(commit, repo.commit(tip).tree), commit).fork_wins(
                    repo
                )
                tip = repo.write_commit(tree, [tip], commit.message, commit.author, commit.encoding)
        return resolve_range(repo, f"{self.new.base.commit}..{tip}")


def fork_bumps(corpus: Corpus, name: str = "forks") -> Iterator[tuple[Repo, Bump]]:
    for row in table(name):
        title, holders = row.get("bump") or row["repo"], row.get("repos") or row["repo"]
        progress(title)
        columns = ("old_base", "old_tip", "new_base", "new_tip", "patch_commit")
        commits = [row.get(column, "-") for column in columns]
        with Repo(corpus.repository({oid: holders for oid in commits if oid != "-"})) as repo:
            yield repo, Bump(title, _stack(repo, row, "old"), _stack(repo, row, "new"))


def _stack(repo: Repo, row: Row, side: str) -> Range:
    base, tip = Oid(row[f"{side}_base"]), Oid(row[f"{side}_tip"])
    stand_in_for_missing_files(repo, base)
    if tip == "-":
        tip = _imported(repo, row, side, base)
    return resolve_range(repo, f"{base}..{tip}")


def _imported(repo: Repo, row: Row, side: str, base: Oid) -> Oid:
    """The tip of a stack that the fork keeps as patch files."""
    holder = Oid(row["patch_commit"] + "^" * (side == "old"))
    entry = repo.entry(repo.commit(holder).tree, row["patch_path"])
    assert entry, f"{row['bump']} has no {row['patch_path']}"
    folder = repo.scratch / side
    folder.mkdir()
    files = {"fork.patch": entry} if entry.is_file else repo.tree(entry.oid)
    for name, file in files.items():
        if name.endswith((".patch", ".diff")):
            (folder / name).write_bytes(repo.read(file.oid))
    return commit_patches(repo, base, read_patches([folder]))[-1].oid
