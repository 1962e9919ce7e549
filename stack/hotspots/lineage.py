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
    taken: set[str] = set()
    for stack in stacks:
        taken.update(pick.id for pick in stack)
    later: dict[str, Step] = {}
    names: list[dict[Oid, str]] = []
    for stack in reversed(stacks):
        named = _names_from_later(repo, stack, later)
        for pick in stack:
            if pick.commit not in named:
                has_id = pick.id != pick.commit and pick.id not in later
                named[pick.commit] = pick.id if has_id else fresh_id(pick.subject, taken)
                taken.add(named[pick.commit])
            later[named[pick.commit]] = pick
        names.append(named)
    return names[::-1]


def _names_from_later(repo: Repo, stack: Sequence[Step], later: Mapping[str, Step]) -> dict[Oid, str]:
    """The name of each commit that is one of the `later` patches, by its id or else by its looks."""
    name_of_id = {pick.id: name for name, pick in later.items()}
    named = {}
    unnamed = []
    for pick in stack:
        if pick.id in name_of_id:
            named[pick.commit] = name_of_id[pick.id]
        else:
            unnamed.append(repo.commit(pick.commit))
    free = {name: pick.commit for name, pick in later.items() if name not in named.values()}
    return named | match_commits(repo, free, unnamed, loosely=True)


def find_folds(
    repo: Repo, stacks: Sequence[Sequence[Step]], names: Sequence[Mapping[Oid, str]]
) -> dict[str, str]:
    """For each patch that was folded, the patch that holds its lines in the end."""
    folded_into: dict[str, str] = {}
    for number, stack in enumerate(stacks):
        named = names[number]
        name_of_id = {pick.id: named[pick.commit] for pick in stack}
        for pick in stack:
            if pick.fold and pick.fold in name_of_id:
                folded_into[named[pick.commit]] = name_of_id[pick.fold]
        later_names = names[number + 1 :]
        accounted_for = set(folded_into)
        for later in later_names:
            accounted_for.update(later.values())
        ended = {commit: name for commit, name in named.items() if name not in accounted_for}
        if ended and later_names and later_names[0]:
            folded_into |= _folds_by_content(repo, ended, later_names[0])
    return _followed_to_the_end(folded_into)


def _folds_by_content(repo: Repo, ended: Mapping[Oid, str], following: Mapping[Oid, str]) -> dict[str, str]:
    """For each patch that ended, the patch of the following stack that adds most of its lines, if any."""
    lines = _added_lines(repo, [*ended, *following])
    folded_into = {}
    for commit, name in ended.items():
        shared, holder = max((len(lines[commit] & lines[other]), other) for other in following)
        if 2 * shared > len(lines[commit]):
            folded_into[name] = following[holder]
    return folded_into


def _followed_to_the_end(folded_into: Mapping[str, str]) -> dict[str, str]:
    """Folds that lead round in a circle are left out."""
    final = {}
    for name in folded_into:
        chain = [name]
        while chain[-1] in folded_into and folded_into[chain[-1]] not in chain:
            chain.append(folded_into[chain[-1]])
        if chain[-1] not in folded_into:
            final[name] = chain[-1]
    return final


def _added_lines(repo: Repo, commits: Iterable[Oid]) -> dict[Oid, set[bytes]]:
    lines: dict[Oid, set[bytes]] = {}
    for commit, touches in touches_of(repo, map(repo.commit, commits)).items():
        added: set[bytes] = set()
        for touch in touches:
            for rewrite in touch.rewrites:
                added.update(map(bytes.strip, rewrite.added))
        lines[commit] = {line for line in added if len(line) >= _TELLING}
    return lines
