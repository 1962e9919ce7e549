"""The edit gate, as it applies to a stop."""

from typing import TYPE_CHECKING

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.checks.findings import Finding
from stack.compare.upstream import between
from stack.conflicts.context import PickContext
from stack.conflicts.draft import Draft
from stack.git.diffs import changes
from stack.git.objects import Oid
from stack.git.repo import Repo

if TYPE_CHECKING:
    from stack.checks.gate import EditGate


def edit_gate(project: Project, run: Run) -> "EditGate":
    from stack.checks.gate import EditGate

    return EditGate(project.repo, run.onto.commit, project.manifest.checks)


def errors_in_resolution(project: Project, run: Run, stop: Stop, tree: Oid) -> list[Finding]:
    """What the edit gate has against this tree for the stopped pick, whoever made it."""
    from stack.conflicts.gate import HunkGate

    pick = stop_context(project.repo, run, stop)
    paths = {conflict.path for conflict in run.pick(stop.picks[0]).conflicts}
    paths.update(change.path for change in changes(project.repo, stop.tree, tree))
    return HunkGate(pick, edit_gate(project, run), follows_references=True).errors_in_files(tree, paths)


def stop_context(repo: Repo, run: Run, stop: Stop) -> PickContext:
    drafts = []
    for conflict in run.pick(stop.picks[0]).conflicts:
        if conflict.ended == "open":
            drafts.append(Draft.at_stop(conflict, repo.file(stop.tree, conflict.path) or b""))
    upstream = between(repo, run.source.stack.base.commit, run.onto.commit)
    return PickContext(upstream, repo.commit(stop.change), repo.commit(stop.head).tree, stop.tree, drafts)
