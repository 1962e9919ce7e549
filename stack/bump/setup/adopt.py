"""A linear stack with the tree of a branch that has merges."""

from dataclasses import dataclass, replace

from stack.bump.replay.messages import folded
from stack.compare.merges.linear import Linear, linearize
from stack.compare.merges.squashed import with_imports_as_merges
from stack.compare.merges.steps import LeftOut, LinearPatch
from stack.compare.merges.undone import without_undone
from stack.git.history import is_ancestor
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.progress import Progress
from stack.text import short


@dataclass(frozen=True)
class Adopted:
    stack: Range  # as it was given
    patches: tuple[tuple[Commit, LinearPatch], ...]
    left_out: tuple[LeftOut, ...]

    @property
    def tip(self) -> Oid:
        return self.patches[-1][0].oid if self.patches else self.stack.base.commit


def adopt(repo: Repo, stack: Range, progress: Progress) -> Adopted:
    """Writes commits, and moves no ref."""
    repo.require_identity()
    linear = without_undone(repo, stack.base.commit, _linear(repo, stack, progress), progress)
    head, patches = stack.base.commit, []
    for number, step in enumerate(linear.steps):
        progress("Writing the patches", number, len(linear.steps))
        model = _commit_for_merge(step) if step.is_merge or step.entangled else step.source
        if model.parents == (head,) and model.tree == step.tree:
            head = model.oid
        else:
            head = repo.write_commit(step.tree, [head], model.message, model.author, model.encoding)
        patches.append((repo.commit(head), step))
    return Adopted(stack, tuple(patches), linear.left_out)


def _linear(repo: Repo, stack: Range, progress: Progress) -> Linear:
    base, tip = stack.base.commit, stack.tip.commit
    copied = None if is_ancestor(repo, base, tip) else with_imports_as_merges(repo, base, tip)
    if copied is None:
        return linearize(repo, stack, progress)
    head, originals = copied
    linear = linearize(repo, Range(stack.base, Revision(stack.tip.ref, head)), progress)
    steps: list[LinearPatch] = []
    left_out = []
    for step in linear.steps:
        # An import may be a copy of the base and no more.
        if step.tree != (steps[-1].tree if steps else repo.commit(base).tree):
            steps.append(replace(step, source=originals.get(step.source.oid, step.source)))
    for gone in linear.left_out:
        left_out.append(replace(gone, commit=originals.get(gone.commit.oid, gone.commit)))
    return Linear(tuple(steps), tuple(left_out))


def _commit_for_merge(step: LinearPatch) -> Commit:
    merge = step.source
    what = "Changes entangled in" if step.entangled else "Changes made only in"
    quoted = "".join(f"    {line}".rstrip() + "\n" for line in merge.text.strip().split("\n"))
    text = f"{what} merge {short(merge.oid)}\n\nThe merge {merge.oid} said:\n\n{quoted}"
    try:
        model = replace(merge, message=text.encode((merge.encoding or b"utf-8").decode()))
    except (LookupError, ValueError):
        model = replace(merge, message=text.encode(), encoding=None)
    return folded(model, step.entangled)
