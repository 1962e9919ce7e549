"""Telling that a patch, or a file, is the same one from bump to bump."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence

from stack.bump.records.run import Pick
from stack.bump.subjects import fresh_id
from stack.conflicts.upstream_lines import is_telling, worded
from stack.git.diffs import changes, changes_with_renames
from stack.git.file_log import touches, touches_of
from stack.git.history import patch_ids
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.text import bare_subject, pr_numbers


def name_patches(repo: Repo, stacks: Sequence[Sequence[Pick]]) -> list[dict[Oid, str]]:
    """For each stack, oldest first, the name of each commit. A patch goes by its latest id throughout.

    A pick whose id is its commit has none yet.
    """
    ids = patch_ids(repo, sorted({pick.commit for stack in stacks for pick in stack}))

    def authorship(pick: Pick) -> Hashable:
        # A cherry-pick keeps the author's time. The file guards against commits made in the same second.
        commit = repo.commit(pick.commit)
        return commit.author, *(
            file.path for file in changes(repo, repo.parent_tree(commit), commit.tree)[:1]
        )

    signs: list[Callable[[Pick], Hashable]] = [
        lambda pick: pick.id,
        lambda pick: pick.commit,
        lambda pick: ids.get(pick.commit),
        lambda pick: bare_subject(pick.subject),
        lambda pick: next(iter(pr_numbers(pick.subject)), None),
        authorship,
    ]
    taken = {pick.id for stack in stacks for pick in stack}
    later: dict[str, Pick] = {}
    names: list[dict[Oid, str]] = []
    for stack in reversed(stacks):
        named: dict[Oid, str] = {}
        for sign in signs:
            unnamed = [pick for pick in stack if pick.commit not in named]
            free = {name: later[name] for name in later.keys() - named.values()}
            named |= _pair(unnamed, free, sign)
        for pick in stack:
            if pick.commit not in named:
                has_id = pick.id != pick.commit and pick.id not in later
                named[pick.commit] = pick.id if has_id else fresh_id(pick.subject, taken)
                taken.add(named[pick.commit])
            later[named[pick.commit]] = pick
        names.append(named)
    return names[::-1]


def _pair(
    picks: Sequence[Pick], named: Mapping[str, Pick], sign: Callable[[Pick], Hashable]
) -> dict[Oid, str]:
    """Pair the picks whose sign occurs once on each side."""
    if not picks or not named:
        return {}
    ours, theirs = [sign(pick) for pick in picks], [sign(pick) for pick in named.values()]
    counts = Counter(ours + theirs)
    names = dict(zip(theirs, named, strict=True))
    return {
        pick.commit: names[mark]
        for pick, mark in zip(picks, ours, strict=True)
        if mark is not None and mark in names and counts[mark] == 2
    }


def find_heirs(
    repo: Repo, stacks: Sequence[Sequence[Pick]], names: Sequence[Mapping[Oid, str]]
) -> dict[str, str]:
    """For each patch that was folded, the patch that holds its lines in the end."""
    heirs: dict[str, str] = {}
    for number, stack in enumerate(stacks):
        named = names[number]
        by_id = {pick.id: named[pick.commit] for pick in stack}
        heirs |= {named[pick.commit]: by_id[pick.fold] for pick in stack if pick.fold and pick.fold in by_id}
        following = names[number + 1] if number + 1 < len(stacks) else {}
        going_on = {name for later in names[number + 1 :] for name in later.values()} | heirs.keys()
        ended = [commit for commit, name in named.items() if name not in going_on]
        if ended and following:
            lines = _added_lines(repo, [*ended, *following])
            for commit in ended:
                shared, heir = max((len(lines[commit] & lines[other]), other) for other in following)
                if 2 * shared > len(lines[commit]):
                    heirs[named[commit]] = following[heir]
    final = {}
    for name in heirs:
        chain = [name]
        while chain[-1] in heirs and heirs[chain[-1]] not in chain:
            chain.append(heirs[chain[-1]])
        if chain[-1] not in heirs:
            final[name] = chain[-1]
    return final


def _added_lines(repo: Repo, commits: Iterable[Oid]) -> dict[Oid, set[bytes]]:
    return {
        commit: {
            line for t in changed for edit in t.rewrites for line in worded(edit.added) if is_telling(line)
        }
        for commit, changed in touches_of(repo, map(repo.commit, commits)).items()
    }


def follow_renames(repo: Repo, old: Oid, new: Oid, paths: Collection[str]) -> dict[str, str]:
    """What `new` calls each path of `old`. A file that was deleted keeps its last name."""
    names = {path: path for path in paths}
    lost = {path for path in paths if repo.entry(old, path) and not repo.entry(new, path)}
    deletions: dict[str, Oid] = {}
    for touch in touches(repo, old, new, lost, lines=False):
        if touch.status == "D" and touch.path in lost:
            deletions.setdefault(touch.path, touch.commit)
    for commit in dict.fromkeys(deletions.values()):
        renames = {
            change.old_path: change.path
            for change in changes_with_renames(repo, repo.commit(commit).parents[0], commit)
            if change.new and deletions.get(change.old_path) == commit
        }
        onward = follow_renames(repo, commit, new, renames.values())
        names |= {path: onward[renamed] for path, renamed in renames.items()}
    return names
