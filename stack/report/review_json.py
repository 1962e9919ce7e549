"""Decisions as JSON."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.review.decision import Decision, Decisions
from stack.bump.review.review import picks_of
from stack.edits import diff_of, tree_edits
from stack.git.repo import Repo


def review_document(
    repo: Repo, runs: Sequence[Run], decisions: Sequence[Decision], accepted: Sequence[Decision]
) -> dict[str, Any]:
    return {
        "accepted": picks_of(accepted),
        "decisions": [decision_document(decision) for decision in decisions],
        "picks": _picks(repo, runs, decisions),
    }


def decision_document(decision: Decision) -> dict[str, Any]:
    difference = decision.difference
    return {
        "id": decision.id,
        "kind": decision.kind,
        "pick": decision.pick,
        "path": decision.path or None,
        "line": decision.line or None,
        "symbol": difference and difference.symbol,
        "by": decision.by,
        "state": decision.state,
        "evidence": decision.evidence,
        "note": decision.note or None,
        "changes_test": decision.changes_a_test,
        "diff": difference.diff if difference else "",
        "discarded": decision.discarded,
    }


def _picks(repo: Repo, runs: Sequence[Run], decisions: Sequence[Decision]) -> list[dict[str, Any]]:
    """The same decisions, by the step that made them."""
    by_step: dict[tuple[str, str | None], dict[str, Decision]] = {}
    for decision in decisions:
        for leaf in decision.leaves:
            if leaf.is_guess or leaf.state != "sure":
                by_step.setdefault((leaf.branch, leaf.step), {})[decision.id] = decision
    documents = []
    for run in runs:
        for step in run.picks:
            if own := by_step.get((run.branch, step.id)):
                documents.append(_pick(repo, run, step, list(own.values())))
    return documents


def _pick(repo: Repo, run: Run, step: Step, decisions: Sequence[Decision]) -> dict[str, Any]:
    documents = [{**decision_document(decision), "resolver": decision.by} for decision in decisions]
    left = []
    if step.new_commit:
        commit = repo.commit(step.new_commit)
        paths = {decision.path for decision in decisions if decision.lost}
        for edit in tree_edits(repo, repo.parent_tree(commit), commit.tree):
            if edit.path in paths:
                left.append({"path": edit.path, "diff": diff_of(repo, edit)})
    return {
        "id": step.id,
        "branch": run.branch,
        "subject": step.subject,
        "outcome": step.outcome,
        "review": Decisions(tuple(decisions)).review_of(step),
        "resolutions": [] if step.mends else documents,
        "mends": [asdict(made) for made in step.mends],
        "repaired": documents if step.mends else [],
        "left": left,
        "unused": {conflict.path: conflict.unused for conflict in step.conflicts if conflict.unused},
    }
