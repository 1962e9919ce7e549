"""Are these two commits the same patch? Signs from outside propose it; only content says what it became."""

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

Sign: TypeAlias = Callable[[Commit], Hashable]

_FEW = 8


def subject(commit: Commit) -> Hashable:
    return bare_subject(commit.subject)


def gist(commit: Commit) -> Hashable:
    """The subject without a leading `area:` and a full stop, which a port often changes."""
    return re.sub(r"^[\w/.() -]{1,30}: +|\.$", "", bare_subject(commit.subject))


def match_commits(
    repo: Repo, known: Mapping[str, Oid], commits: Sequence[Commit], loosely: bool = False
) -> dict[Oid, str]:
    """The name of each commit that is a known patch: the same commit, else patch-id, else subject.

    `loosely` also goes by a PR number or the author's time, where that is one commit's alone on each side.
    """
    matched: dict[Oid, str] = {}

    def pair(sign: Sign, must_be_alone: bool = False) -> None:
        used = set(matched.values())
        ours = _grouped(((name, repo.commit(oid)) for name, oid in known.items() if name not in used), sign)
        theirs = _grouped(((commit.oid, commit) for commit in commits if commit.oid not in matched), sign)
        for mark, oids in theirs.items():
            if mark and not (must_be_alone and len(oids) + len(ours[mark]) > 2):
                matched.update(zip(map(Oid, oids), ours[mark], strict=False))

    def authorship(commit: Commit) -> Hashable:
        # A cherry-pick keeps the author's time. The file guards against commits made in the same second.
        return commit.author, *(
            file.path for file in changes(repo, repo.parent_tree(commit), commit.tree)[:1]
        )

    pair(lambda commit: commit.oid)
    if len(matched) < min(len(known), len(commits)):
        ids = patch_ids(repo, [*known.values(), *(commit.oid for commit in commits)])
        pair(lambda commit: ids.get(commit.oid))
        pair(subject)
        if loosely:
            pair(lambda commit: next(iter(pr_numbers(commit.subject)), None), must_be_alone=True)
            pair(authorship, must_be_alone=True)
    return matched


def _grouped(named: Iterable[tuple[str, Commit]], sign: Sign) -> dict[Hashable, list[str]]:
    found = defaultdict(list)
    for name, commit in named:
        found[sign(commit)].append(name)
    return found


def hints(
    old: Sequence[Commit], new: Sequence[Commit], recorded: Mapping[Oid, Oid]
) -> Counter[tuple[Oid, Oid]]:
    """How strongly pairs look related. A rebase keeps the author and date, and mostly the subject."""
    found: Counter[tuple[Oid, Oid]] = Counter()
    signs: tuple[tuple[Sign, int, int], ...] = (
        (subject, 2, _FEW),
        (gist, 1, 1),
        (lambda commit: commit.author, 1, 1),
    )
    for sign, strength, most in signs:
        ours, theirs = (_grouped(((commit.oid, commit) for commit in side), sign) for side in (old, new))
        for mark, oids in ours.items():
            is_rare = max(len(oids), len(theirs[mark])) <= most
            pairs = (
                product(oids, theirs[mark])
                if is_rare
                else zip(oids, theirs[mark], strict=False)
                if most > 1
                else ()
            )
            found.update({(Oid(one), Oid(other)): strength for one, other in pairs})
    olds, news = ({commit.oid for commit in side} for side in (old, new))
    found.update({(one, other): 4 for one, other in recorded.items() if one in olds and other in news})
    return found


def make_the_same_change(repo: Repo, one: Oid, other: Oid) -> bool:
    """Whether two commits add and remove exactly the same lines. Git's patch-id would ignore indentation."""
    if one == other:
        return True
    commits = [repo.commit(one), repo.commit(other)]
    diffs = touches_of(repo, commits)

    def change(commit: Commit) -> list[object]:
        return [
            (
                touch.path,
                entry and entry.mode,
                [(edit.removed, edit.added) for edit in touch.rewrites] or touch.new_blob,
            )
            for touch in diffs[commit.oid]
            for entry in [repo.entry(commit.tree, touch.path)]
        ]

    return change(commits[0]) == change(commits[1])
