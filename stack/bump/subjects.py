"""Giving commits their ids."""

import re
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from stack.git.file_log import touches_of
from stack.git.history import patch_ids
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.text import bare_subject

_FILLER_WORDS = "a an and are as at be by for from in into is it its of on or that the to when with"
_FILLER = frozenset(_FILLER_WORDS.split())
_KIND = re.compile(r"^(feat|fix|chore|docs|refactor|test|perf|build|ci)(\([^)]*\))?!?:\s*")
_ID_LENGTH = 28


def fresh_id(subject: str, taken: Container[str]) -> str:
    """A short readable id that depends on the subject alone, unless that one is taken."""
    words: list[str] = re.findall(r"[^\W_]+", _KIND.sub("", bare_subject(subject)))
    telling = [word for word in words if word not in _FILLER] or words or ["patch"]
    stem = telling[0][:_ID_LENGTH]
    for word in telling[1:4]:
        if len(stem) + 1 + len(word) > _ID_LENGTH:
            break
        stem += f"-{word}"
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def match_commits(repo: Repo, known: Mapping[str, Oid], commits: Sequence[Commit]) -> dict[Oid, str]:
    """The id of each commit that is a known patch: the same commit, else patch-id, else subject."""
    matched: dict[Oid, str] = {}

    def pair(key_of: Callable[[Oid], str | None]) -> None:
        waiting: dict[str | None, list[str]] = {}
        used = set(matched.values())
        for patch_id, oid in known.items():
            if patch_id not in used:
                waiting.setdefault(key_of(oid), []).append(patch_id)
        for commit in commits:
            if commit.oid not in matched and (key := key_of(commit.oid)) and waiting.get(key):
                matched[commit.oid] = waiting[key].pop(0)

    pair(str)
    if len(matched) < min(len(known), len(commits)):
        pair(patch_ids(repo, [*known.values(), *(commit.oid for commit in commits)]).get)
        pair(lambda oid: bare_subject(repo.commit(oid).subject))
    return matched


def name_commits(commits: Sequence[Commit], matched: Mapping[Oid, str], taken: Iterable[str]) -> list[str]:
    """An id for each commit: the matched one, else a fresh one that is not taken."""
    used = {*taken, *matched.values()}
    names = []
    for commit in commits:
        names.append(matched.get(commit.oid) or fresh_id(commit.subject, used))
        used.add(names[-1])
    return names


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
