"""Taking out the patches that cancel each other. Lines propose them, and only an equal tree proves it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from stack.compare.lines import has_words
from stack.compare.merges.linear import Linear
from stack.compare.merges.steps import ChangedLine, LeftOut, LinearPatch, changed_lines
from stack.git.diffs import Change, changes
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.progress import Progress
from stack.text import short, some


def without_undone(repo: Repo, base: Oid, linear: Linear, progress: Progress) -> Linear:
    start = repo.commit(base).tree
    steps, left_out = list(linear.steps), list(linear.left_out)
    groups = _cancelling(repo, start, steps)
    with Merger(repo) as merger:
        for number, group in enumerate(groups):
            progress("Looking for reverts", number, len(groups))
            if (rest := _without(merger, start, steps, group)) is None:
                continue
            for step in steps:
                if step.source.oid in group:
                    others = some(short(oid) for oid in group if oid != step.source.oid)
                    reason = f"it cancels out with {others}" if others else "it changed nothing"
                    left_out.append(LeftOut(step.source, reason))
            steps = rest
    return Linear(tuple(steps), tuple(left_out))


def _cancelling(repo: Repo, start: Oid, steps: Sequence[LinearPatch]) -> list[list[Oid]]:
    """Groups of steps that have no line left in effect, the innermost first."""
    files = []
    before = start
    for step in steps:
        files.append(changes(repo, before, step.tree))
        before = step.tree
    in_effect, undoes = _follow_lines(repo, files)
    group_of: dict[int, set[int]] = {}
    groups = []
    for number in range(len(steps)):
        if number in in_effect:
            continue
        group = {number}
        for undone in undoes[number]:
            group.update(group_of.get(undone, ()))
        group_of |= dict.fromkeys(group, group)
        if len(group) > 1 or not files[number]:
            groups.append([steps[member].source.oid for member in sorted(group)])
    return groups


def _follow_lines(repo: Repo, files: Sequence[list[Change]]) -> tuple[set[int], dict[int, set[int]]]:
    """From each step's files: the steps that are still in effect, and the earlier steps that each undoes."""
    visits = Counter(file.path for file in chain.from_iterable(files))
    standing: dict[ChangedLine, list[int]] = defaultdict(list)
    undoes: dict[int, set[int]] = defaultdict(set)
    in_effect = set()
    for number, own in enumerate(files):
        shared = [file for file in own if visits[file.path] > 1]
        if len(shared) < len(own):
            in_effect.add(number)
        for line in _net_lines(repo, shared).elements():
            if earlier := standing[line.opposite]:
                undoes[number].add(earlier.pop())
            else:
                standing[line].append(number)
    for numbers in standing.values():
        in_effect.update(numbers)
    return in_effect, undoes


def _net_lines(repo: Repo, files: Sequence[Change]) -> Counter[ChangedLine]:
    """The changed lines, less moved ones. A file's mode is a line too, or its entry if none has words."""
    found: Counter[ChangedLine] = Counter()
    for file in files:
        lines = {line: count for line, count in changed_lines(repo, [file]).items() if has_words(line.text)}
        found.update(lines)
        for is_added, entry in ((False, file.old), (True, file.new)):
            if entry:
                fact = entry.mode if lines else str(entry)
                found[ChangedLine(file.path, is_added, f"\0{fact}".encode())] += 1
    return found - Counter({line.opposite: count for line, count in found.items()})


def _without(
    merger: Merger, start: Oid, steps: Sequence[LinearPatch], group: Sequence[Oid]
) -> list[LinearPatch] | None:
    """The steps less a group. None unless the others apply cleanly, and come to the same tree."""
    places = [number for number, step in enumerate(steps) if step.source.oid in group]
    if not places:
        return None
    first, last = places[0], places[-1]
    rest = list(steps[:first])
    tree = rest[-1].tree if rest else start
    for number in range(first, last):
        if number in places:
            continue
        merge = merger.merge(steps[number - 1].tree, tree, steps[number].tree)
        if merge.unmerged or merge.tree == tree:
            return None
        tree = merge.tree
        rest.append(replace(steps[number], tree=tree))
    if tree != steps[last].tree:
        return None
    return [*rest, *steps[last + 1 :]]
