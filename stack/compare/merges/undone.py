"""Taking out the patches that cancel each other. Lines propose them, and only an equal tree proves it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from stack.compare.lines import has_words
from stack.compare.merges.linear import Linear
from stack.compare.merges.steps import Changed, LeftOut, LinearPatch, changed_lines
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
    trees = (start, *(step.tree for step in steps))
    files = [changes(repo, before, step.tree) for before, step in zip(trees, steps, strict=False)]
    visits = Counter(file.path for own in files for file in own)
    standing: dict[Changed, list[int]] = defaultdict(list)
    links: dict[int, set[int]] = defaultdict(set)
    for number, own in enumerate(files):
        for line in _net_lines(repo, [file for file in own if visits[file.path] > 1]).elements():
            if earlier := standing[line._replace(comes=not line.comes)]:
                links[number].add(earlier.pop())
            else:
                standing[line].append(number)
    alive = {number for numbers in standing.values() for number in numbers}
    alive |= {number for number, own in enumerate(files) if any(visits[file.path] == 1 for file in own)}
    group_of: dict[int, set[int]] = {}
    groups = []
    for number in sorted(set(range(len(steps))) - alive):
        group = {number}.union(*(group_of.get(other, ()) for other in links[number]))
        group_of |= dict.fromkeys(group, group)
        if len(group) > 1 or not files[number]:
            groups.append([steps[member].source.oid for member in sorted(group)])
    return groups


def _net_lines(repo: Repo, files: Sequence[Change]) -> Counter[Changed]:
    """With modes, and the contents of files whose lines tell nothing."""
    found: Counter[Changed] = Counter()
    for file in files:
        own = Counter({line: n for line, n in changed_lines(repo, [file]).items() if has_words(line.text)})
        facts = [
            Changed(file.path, comes, f"\0{side.mode if own else side}".encode())
            for comes, side in ((False, file.old), (True, file.new))
            if side
        ]
        found += own + Counter(facts)
    return found - Counter({line._replace(comes=not line.comes): n for line, n in found.items()})


def _without(
    merger: Merger, start: Oid, steps: Sequence[LinearPatch], group: Sequence[Oid]
) -> list[LinearPatch] | None:
    """None unless the others apply cleanly, and come to the same tree."""
    places = [number for number, step in enumerate(steps) if step.source.oid in group]
    if not places:
        return None
    first, last = places[0], places[-1]
    tree, rest = steps[first - 1].tree if first else start, list(steps[:first])
    for number in (number for number in range(first, last) if number not in places):
        merge = merger.merge(steps[number - 1].tree, tree, steps[number].tree)
        if merge.unmerged or merge.tree == tree:
            return None
        rest.append(replace(steps[number], tree=(tree := merge.tree)))
    return [*rest, *steps[last + 1 :]] if tree == steps[last].tree else None
