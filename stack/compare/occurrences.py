"""Where fixed strings occur in a tree."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from stack.git.file_log import is_vendored
from stack.git.objects import Oid, is_binary
from stack.git.remotes import prefetch
from stack.git.repo import Repo
from stack.languages.source import word
from stack.storage.words import Words, words_of

_TREES_KEPT = 3


def holders(
    repo: Repo, tree: Oid, needles: Collection[bytes], suffixes: Collection[str] = ()
) -> dict[bytes, list[str]]:
    """The project's own files that have all the words of each needle. No file is read."""
    if not needles:
        return {}
    if _searchable not in repo.memo:
        repo.memo[_searchable] = functools.lru_cache(_TREES_KEPT)(functools.partial(_searchable, repo))
    paths, words = repo.memo[_searchable](tree, frozenset(suffixes))
    found = {}
    for needle in needles:
        found[needle] = sorted(path for oid in words.may_hold(needle) for path in paths[oid])
    return found


def occurrences(
    repo: Repo,
    tree: Oid,
    needles: Collection[bytes],
    *,
    suffixes: Collection[str] = (),
    paths: Collection[str] = (),
    most: float = math.inf,
) -> dict[bytes, Counter[str]]:
    """How often each one-line needle occurs as whole words in each text file: all of them, or those named.

    The search for a needle ends once more than `most` files have it.
    """
    asked: dict[str, Collection[bytes]] = dict.fromkeys(paths, needles)
    if not paths:
        by_path = defaultdict(list)
        for needle, files in holders(repo, tree, needles, suffixes).items():
            for path in files:
                by_path[path].append(needle)
        asked = dict(sorted(by_path.items()))
    found: dict[bytes, Counter[str]] = {needle: Counter() for needle in needles}
    for path, possible in asked.items():
        wanted = [needle for needle in possible if len(found[needle]) <= most]
        text = repo.content(repo.entry(tree, path)) if wanted else b""
        for needle in () if is_binary(text) else filter(text.__contains__, wanted):
            if count := len(word(needle).findall(text)):
                found[needle][path] = count
    return found


def _searchable(repo: Repo, tree: Oid, suffixes: Collection[str]) -> tuple[Mapping[Oid, list[str]], Words]:
    """The paths of each blob, and the index of those blobs."""
    paths: dict[Oid, list[str]] = {}
    endings = tuple(suffixes) or ("",)
    for path, entry in repo.files(tree).items():
        if path.endswith(endings) and entry.is_file and not is_vendored(path):
            paths.setdefault(entry.oid, []).append(path)
    prefetch(repo, tree, paths, endings)
    return paths, words_of(repo, paths)
