"""Giving commits their ids."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TypeAlias

from stack.bump.project import Project
from stack.bump.records.store import list_runs
from stack.compare.identity import match_commits
from stack.git.objects import Commit, Oid
from stack.text import bare_subject, shared_start

_FILLER_WORDS = "a an and are as at be by for from in into is it its of on or that the to when with"
_FILLER = frozenset(_FILLER_WORDS.split())
_KIND = re.compile(r"^(feat|fix|chore|docs|refactor|test|perf|build|ci)(\([^)]*\))?!?:\s*")
_HASH = re.compile(r"[0-9a-f]{32,}")
_ID_LENGTH = 28

Words: TypeAlias = tuple[str, ...]


def fresh_id(subject: str, taken: Container[str]) -> str:
    """A short readable id that depends on the subject alone, unless that one is taken."""
    return _numbered(_stem(_words(subject)), taken)


def _words(subject: str) -> Words:
    words: list[str] = re.findall(r"[^\W_]+", _KIND.sub("", bare_subject(subject)))
    significant = [word for word in words if word not in _FILLER and not _HASH.fullmatch(word)]
    return tuple(significant or words or ["patch"])


def _stem(words: Words) -> str:
    stem = words[0][:_ID_LENGTH]
    for word in words[1:4]:
        if len(stem) + 1 + len(word) > _ID_LENGTH:
            break
        stem += f"-{word}"
    return stem


def _numbered(stem: str, taken: Container[str]) -> str:
    name, number = stem, 1
    while name in taken:
        number += 1
        name = f"{stem}-{number}"
    return name


def _without_shared_prefixes(subjects: Sequence[Words]) -> list[Words]:
    """Where different subjects would get one id, remove their shared first words from every subject."""
    current = list(subjects)
    while True:
        by_stem: dict[str, set[Words]] = defaultdict(set)
        for words in current:
            by_stem[_stem(words)].add(words)
        shared = {_shared_prefix(group) for group in by_stem.values() if len(group) > 1}
        prefixes = sorted(filter(None, shared), key=len)
        shorter = [_without_prefix(words, prefixes) for words in current]
        if shorter == current:
            return current
        current = shorter


def _without_prefix(words: Words, prefixes: Sequence[Words]) -> Words:
    """Remove the first prefix that matches, unless no word would be left."""
    for prefix in prefixes:
        if words[: len(prefix)] == prefix:
            return words[len(prefix) :] or words
    return words


def _shared_prefix(group: set[Words]) -> Words:
    """A number says nothing by itself, so the word before it is not part of the prefix."""
    size = shared_start(*group)
    while size and any(words[size][0].isdigit() for words in group if size < len(words)):
        size -= 1
    return min(group)[:size]


def name_commits(commits: Sequence[Commit], matched: Mapping[Oid, str], taken: Iterable[str]) -> list[str]:
    """An id for each commit: the matched one, else a fresh one that is not taken."""
    used = {*taken, *matched.values()}
    names = []
    subjects = _without_shared_prefixes([_words(commit.subject) for commit in commits])
    for commit, words in zip(commits, subjects, strict=True):
        names.append(matched.get(commit.oid) or _numbered(_stem(words), used))
        used.add(names[-1])
    return names


def known_ids(project: Project, commits: Sequence[Commit]) -> list[str]:
    """Each commit's id in the manifest or a run, else that of the patch that it copies, else a fresh one."""
    listed = {patch.id: Oid(patch.commit) for patch in project.patches()}
    recorded = {}
    for run in list_runs(project):
        for pick in run.picks:
            if pick.new_commit and not pick.fold:
                recorded[pick.new_commit] = pick.id
    recorded |= {commit: patch_id for patch_id, commit in listed.items()}
    # Going by id keeps two commits from getting the same one.
    exact = {recorded[commit.oid]: commit.oid for commit in commits if commit.oid in recorded}
    return name_commits(commits, match_commits(project.repo, listed | exact, commits), listed)
