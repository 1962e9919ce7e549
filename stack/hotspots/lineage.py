"""Telling that a patch is the same one from bump to bump."""

from collections.abc import Iterable, Mapping, Sequence

from stack.bump.ids import fresh_id
from stack.bump.records.step import Step
from stack.compare.identity import match_commits
from stack.git.file_log import touches_of
from stack.git.objects import Oid
from stack.git.repo import Repo

_TELLING = 20  # shorter lines turn up in unrelated changes


def name_patches(repo: Repo, stacks: Sequence[Sequence[Step]]) -> list[dict[Oid, str]]:
    """For each stack, oldest first, the name of each commit. A patch goes by its latest id throughout.

    A pick whose id is its commit has none yet.
    """
    taken = {pick.id for stack in stacks for pick in stack}
    later: dict[str, Step] = {}
    names: list[dict[Oid, str]] = []
    for stack in reversed(stacks):
        ids = {pick.id: name for name, pick in later.items()}
        named = {pick.commit: ids[pick.id] for pick in stack if pick.id in ids}
        free = {name: pick.commit for name, pick in later.items() if name not in named.values()}
        unnamed = [repo.commit(pick.commit) for pick in stack if pick.commit not in named]
        named |= match_commits(repo, free, unnamed, loosely=True)
        for pick in stack:
            if pick.commit not in named:
                has_id = pick.id != pick.commit and pick.id not in later
                named[pick.commit] = pick.id if has_id else fresh_id(pick.subject, taken)
                taken.add(named[pick.commit])
            later[named[pick.commit]] = pick
        names.append(named)
    return names[::-1]


def find_heirs(
    repo: Repo, stacks: Sequence[Sequence[Step]], names: Sequence[Mapping[Oid, str]]
) -> dict[str, str]:
    """For each patch that was folded, the patch that holds its lines in the end."""
    subclasses: dict[str, str] = {}
    for number, stack in enumerate(stacks):
        named = names[number]
        by_id = {pick.id: named[pick.commit] for pick in stack}
        subclasses |= {
            named[pick.commit]: by_id[pick.fold] for pick in stack if pick.fold and pick.fold in by_id
        }
        following = names[number + 1] if number + 1 < len(stacks) else {}
        going_on = {name for later in names[number + 1 :] for name in later.values()} | subclasses.keys()
        ended = [commit for commit, name in named.items() if name not in going_on]
        if ended and following:
            lines = _added_lines(repo, [*ended, *following])
            for commit in ended:
                shared, heir = max((len(lines[commit] & lines[other]), other) for other in following)
                if 2 * shared > len(lines[commit]):
                    subclasses[named[commit]] = following[heir]
    final = {}
    for name in subclasses:
        chain = [name]
        while chain[-1] in subclasses and subclasses[chain[-1]] not in chain:
            chain.append(subclasses[chain[-1]])
        if chain[-1] not in subclasses:
            final[name] = chain[-1]
    return final


def _added_lines(repo: Repo, commits: Iterable[Oid]) -> dict[Oid, set[bytes]]:
    return {
        commit: {
            text
            for t in changed
            for edit in t.rewrites
            for line in edit.added
            if len(text := line.strip()) >= _TELLING
        }
        for commit, changed in touches_of(repo, map(repo.commit, commits)).items()
    }
