"""The bumps of a table of forks, as stacks in a scratch repository that has the objects of all of them.

Each stack is made once and kept as the branch BUMP/old, BUMP/new or BUMP/carried.
"""

import csv
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from stack.compare.upstream import between
from stack.conflicts.memory import Memory
from stack.conflicts.settle import Means, Settler
from stack.git.history import stack_commits
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, resolve_range
from stack.series.commits import commit_patches
from stack.series.listing import read_patches


@dataclass(frozen=True)
class Bump:
    name: str
    language: str
    old: Range
    new: Range  # as the maintainers finished it

    def carried(self, repo: Repo) -> Range:
        """The old stack on the new base, with the fork's side taking each conflict."""
        return _kept(repo, f"{self.name}/carried", self.new.base.commit, lambda: self._carry(repo))

    def _carry(self, repo: Repo) -> Oid:
        tip = self.new.base.commit
        settler = Settler(between(repo, self.old.base.commit, tip), Memory(repo), Means(auto=False))
        with Merger(repo) as merger:
            for commit in stack_commits(repo, self.old):
                tree = settler.as_git_left_it(merger.pick(commit, repo.commit(tip).tree), commit).fork_wins(
                    repo
                )
                tip = repo.write_commit(tree, [tip], commit.message, commit.author, commit.encoding)
        return tip


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def bumps_in(repo: Repo, table: Path, prefixes: Collection[str]) -> Iterator[Bump]:
    """Those whose names start with one of the prefixes, or all."""
    for row in read_table(table):
        if not prefixes or row["bump"].startswith(tuple(prefixes)):
            yield Bump(row["bump"], row["language"], _stack(repo, row, "old"), _stack(repo, row, "new"))


def _stack(repo: Repo, row: dict[str, str], side: str) -> Range:
    base = Oid(row[f"{side}_base"])

    def imported() -> Oid:
        holder = Oid(row["patch_commit"] + "^" * (side == "old"))
        entry = repo.entry(repo.commit(holder).tree, row["patch_path"])
        assert entry, f"{row['bump']} has no {row['patch_path']}"
        folder = repo.scratch / row["bump"] / side
        folder.mkdir(parents=True)
        for name, file in ({"fork.patch": entry} if entry.is_file else repo.tree(entry.oid)).items():
            if name.endswith((".patch", ".diff")):
                (folder / name).write_bytes(repo.read(file.oid))
        return commit_patches(repo, base, read_patches([folder]))[-1].oid

    tip = Oid(row[f"{side}_tip"])
    return _kept(repo, f"{row['bump']}/{side}", base, imported if tip == "-" else lambda: tip)


def _kept(repo: Repo, branch: str, base: Oid, make: Callable[[], Oid]) -> Range:
    if not repo.find(f"refs/heads/{branch}"):
        repo.git.run("branch", branch, make())
    return resolve_range(repo, f"{base}..{branch}")
