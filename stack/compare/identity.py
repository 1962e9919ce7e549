"""Whether two commits are the same patch, going by their subjects, authors and patch-ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import product
from typing import TypeAlias

from stack.git.diffs import changes
from stack.git.file_log import touches_of
from stack.git.history import patch_ids
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.text import bare_subject, pr_numbers

_Trait: TypeAlias = Callable[[Commit], Hashable]

_FEW = 8  # commits with one subject, up to which every pairing of them is a hint


def _subject(commit: Commit) -> Hashable:
    return bare_subject(commit.subject)


def _gist(commit: Commit) -> Hashable:
    """The subject without a leading `area:` and a full stop, which a port often changes."""
    return re.sub(r"^[\w/.() -]{1,30}: +|\.$", "", bare_subject(commit.subject))


def match_commits(
    repo: Repo, known: Mapping[str, Oid], commits: Sequence[Commit], loosely: bool = False
) -> dict[Oid, str]:
    """The name of each commit that is a known patch: the same commit, else patch-id, else subject.

    `loosely` also goes by a PR number or the author's time, if only one commit on each side has it.
    """
    matched: dict[Oid, str] = {}

    def pair(trait: _Trait, must_be_alone: bool = False) -> None:
        used = set(matched.values())
        names = defaultdict(list)
        for name, oid in known.items():
            if name not in used:
                names[trait(repo.commit(oid))].append(name)
        unmatched = [commit for commit in commits if commit.oid not in matched]
        for mark, oids in _grouped(unmatched, trait).items():
            if mark and not (must_be_alone and len(oids) + len(names[mark]) > 2):
                matched.update(zip(oids, names[mark], strict=False))

    def authorship(commit: Commit) -> Hashable:
        # A cherry-pick keeps the author's time. The file guards against commits made in the same second.
        files = changes(repo, repo.parent_tree(commit), commit.tree)
        return commit.author, files[0].path if files else None

    pair(lambda commit: commit.oid)
    if len(matched) < min(len(known), len(commits)):
        ids = patch_ids(repo, [*known.values(), *(commit.oid for commit in commits)])
        pair(lambda commit: ids.get(commit.oid))
        pair(_subject)
        if loosely:
            pair(lambda commit: next(iter(pr_numbers(commit.subject)), None), must_be_alone=True)
            pair(authorship, must_be_alone=True)
    return matched


def _grouped(commits: Iterable[Commit], trait: _Trait) -> dict[Hashable, list[Oid]]:
    groups = defaultdict(list)
    for commit in commits:
        groups[trait(commit)].append(commit.oid)
    return groups


def hints(
    old: Sequence[Commit], new: Sequence[Commit], recorded: Mapping[Oid, Oid]
) -> Counter[tuple[Oid, Oid]]:
    """How strongly pairs look related. A rebase keeps the author and date, and mostly the subject."""
    strengths: Counter[tuple[Oid, Oid]] = Counter()

    def note(trait: _Trait, strength: int, most: int) -> None:
        theirs = _grouped(new, trait)
        for mark, oids in _grouped(old, trait).items():
            if max(len(oids), len(theirs[mark])) <= most:
                strengths.update(dict.fromkeys(product(oids, theirs[mark]), strength))
            elif most > 1:
                strengths.update(dict.fromkeys(zip(oids, theirs[mark], strict=False), strength))

    note(_subject, strength=2, most=_FEW)
    note(_gist, strength=1, most=1)
    note(lambda commit: commit.author, strength=1, most=1)
    old_oids = {commit.oid for commit in old}
    new_oids = {commit.oid for commit in new}
    for one, other in recorded.items():
        if one in old_oids and other in new_oids:
            strengths[one, other] += 4
    return strengths


def make_the_same_change(repo: Repo, one: Oid, other: Oid) -> bool:
    """Whether two commits add and remove exactly the same lines. Git's patch-id would ignore indentation."""
    if one == other:
        return True
    commits = [repo.commit(one), repo.commit(other)]
    diffs = touches_of(repo, commits)

    def change(commit: Commit) -> list[object]:
        files: list[object] = []
        for touch in diffs[commit.oid]:
            entry = repo.entry(commit.tree, touch.path)
            mode = entry.mode if entry else None
            lines = [(rewrite.removed, rewrite.added) for rewrite in touch.rewrites]
            files.append((touch.path, mode, lines or touch.new_blob))
        return files

    return change(commits[0]) == change(commits[1])
