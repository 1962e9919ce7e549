"""Likely answers to a whole pick: upstream has it already, or an earlier version of it fits again."""

from collections.abc import Iterator, Sequence

from stack.compare.backports import find_original
from stack.conflicts.context import PickContext
from stack.edits import Edit, FileEdit, tree_edits
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.text import short


def backport(pick: PickContext) -> Edit | None:
    original = find_original(pick.upstream, pick.change)
    if original is None:
        return None
    return _to(pick, pick.onto_tree, "backport", f"upstream has the pick: {original.description}")


def earlier_versions(pick: PickContext, versions: Sequence[Commit]) -> Iterator[Edit]:
    """Upstream may have reverted what the patch was last adapted to."""
    for version in versions:
        with Merger(pick.repo) as merger:
            merge = merger.pick(version, pick.onto_tree)
        if not merge.unmerged and merge.tree != pick.onto_tree:
            evidence = f"the patch as it was before, {short(version.oid)}, applies with no conflict"
            yield _to(pick, merge.tree, "earlier-version", evidence)


def _to(pick: PickContext, tree: Oid, name: str, evidence: str) -> Edit:
    repo = pick.repo
    edits = {edit.path: edit for edit in tree_edits(repo, pick.merged_tree, tree)}
    # A conflict without markers may be right as git left it, and is settled all the same.
    same = {path: FileEdit(path, entry, entry) for path in pick.files for entry in [repo.entry(tree, path)]}
    return Edit(name, "likely", evidence, files=tuple((same | edits).values()))
