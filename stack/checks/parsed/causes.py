"""The pick that brought a fault, and the upstream commit behind it."""

import bisect
from collections.abc import Callable, Sequence

from stack.checks.parsed.library import Library
from stack.checks.parsed.lookup import Home
from stack.checks.parsed.rules import Fault
from stack.git.history import rev_list
from stack.git.objects import Oid
from stack.languages.source import word


def breaking_commit(library: Library, fault: Fault, old: Oid, new: Oid) -> Oid | None:
    """The commit of `old..new` after which none of the definitions that the use meant is left."""
    paths = list(dict.fromkeys(home.path for home in fault.was))

    def stands(commit: Oid) -> bool:
        return any(_has(library, commit, home, fault) for home in fault.was)

    found = None
    while stands(old) and not stands(new):
        commits = rev_list(library.repo, "--first-parent", "--reverse", f"{old}..{new}", paths=paths)
        if not commits:
            break
        found = _first_without(commits, stands)
        parents = library.repo.commit(found).parents
        if len(parents) < 2:
            break
        old, new = parents[:2]  # a merge only brought it
    return found


def _first_without(commits: Sequence[Oid], stands: Callable[[Oid], bool]) -> Oid:
    return commits[
        min(bisect.bisect(commits, False, key=lambda commit: not stands(commit)), len(commits) - 1)
    ]


def _has(library: Library, commit: Oid, home: Home, fault: Fault) -> bool:
    entry, was = library.repo.entry(commit, home.path), home.defined
    if not entry or fault.site.use.way == "module":
        return bool(entry)
    library.measure([entry.oid])
    if not library.is_readable(entry.oid) or not word(was.name.encode()).search(library.repo.read(entry.oid)):
        return False
    return any(
        (now.owner, now.spaces, now.function, now.is_private)
        == (was.owner, was.spaces, was.function, was.is_private)
        and Home(home.path, now).takes(fault.site.use.arguments if fault.now else None)
        for now in library.facts(home.path, entry.oid).defined.get(was.name, ())
    )
