"""What a run may clear its conflicts with."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING

from stack.bump.project import Project
from stack.bump.records.run import Run, Step
from stack.bump.records.store import list_runs
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings

if TYPE_CHECKING:
    from stack.checks.trials import Trials
    from stack.conflicts.gate import Fault

_VERSIONS_TRIED = 2


class TreeChecker:
    """The checker as the gate asks it. It is loaded only once there is a question."""

    def __init__(self, repo: Repo, base: Oid, settings: CheckSettings) -> None:
        self._repo, self._base, self._settings = repo, base, settings
        self._trials: Trials | None = None

    def __call__(self, tree: Oid, lines: Mapping[str, Collection[bytes]], change: Commit) -> list["Fault"]:
        from stack.checks.trials import Trials
        from stack.conflicts.gate import Fault

        self._trials = self._trials or Trials(self._repo, self._base, self._settings)
        found = self._trials.new_errors(tree, lines, change.oid)
        return [Fault(f.path, f.line, f.symbol, f.message) for f in found]


def gate_checker(project: Project, run: Run) -> TreeChecker:
    return TreeChecker(project.repo, run.onto.commit, project.manifest.checks)


def earlier_versions(project: Project, picks: Sequence[Step]) -> list[Commit]:
    """What a patch was before the bumps that made the commit being picked, the latest first."""
    if len(picks) > 1:
        return []
    origins = {
        pick.new_commit: pick.commit
        for run in list_runs(project)
        for pick in run.picks
        if pick.id == picks[0].id and pick.new_commit and not pick.fold
    }
    listed = [Oid(patch.commit) for patch in project.patches() if patch.id == picks[0].id]
    chain = [picks[0].new_commit or picks[0].commit]
    while chain[-1] in origins and len(chain) <= _VERSIONS_TRIED:
        chain.append(origins[chain[-1]])
    versions = [oid for oid in dict.fromkeys([*chain, *listed]) if oid not in (chain[0], picks[0].commit)]
    return [project.repo.commit(oid) for oid in versions]
