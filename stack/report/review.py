"""Decisions, for a person to read."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from stack.bump.records.run import Run
from stack.bump.records.step import MadeRepair, Step
from stack.bump.review.decision import Decision, Decisions
from stack.bump.review.review import picks_of
from stack.conflicts.records import COMMAND
from stack.edits import diff_of, tree_edits
from stack.git.repo import Repo
from stack.report.entries import INDENT, compact, fact, heading, label
from stack.report.mends import mends_view
from stack.report.screen import DiffLines, Line, View
from stack.report.standing import who_decided
from stack.text import counted, short, some


def review_view(repo: Repo, run: Run, decisions: Sequence[Decision]) -> View:
    waiting = [decision for decision in decisions if decision.waits]
    if waiting:
        yield Line(
            ("To review: ", "bold"), f"{counted(len(waiting), 'decision')} in {some(_patches(waiting), 10)}"
        )
    elif not decisions:
        yield Line(("Nothing waits for review.", "good"))
    yield from decisions_view(repo, decisions)
    for pick in run.all_picks:
        if pick.outcome == "empty" and pick.id in _patches(waiting):
            yield Line()
            yield Line((f"Nothing is left of the pick {pick.id}.", "warn"))


def _patches(decisions: Sequence[Decision]) -> list[str]:
    return list(dict.fromkeys(decision.pick or decision.path for decision in decisions))


def decisions_view(repo: Repo, decisions: Sequence[Decision]) -> View:
    for decision in sorted(decisions, key=_is_expected):
        yield Line()
        yield from _decision_view(repo, decision)


def _is_expected(decision: Decision) -> bool:
    """Nobody expects the command to edit lines that had no conflict, so those come first."""
    return not (decision.by == COMMAND and decision.difference and not decision.difference.is_conflict)


def _decision_view(repo: Repo, decision: Decision) -> View:
    difference = decision.difference
    if decision.findings:
        yield from heading(decision.id, decision.path, decision.findings[0].line, None)
        yield from fact("pick", f"{decision.pick or 'unknown'} ({decision.state})")
        for finding in decision.findings:
            yield from fact("doubt", finding.message)
        return
    if difference is None:
        yield Line(
            (decision.id, "bold"),
            f" {decision.kind} ",
            (decision.pick or "", "name"),
            f": {decision.evidence}",
        )
        return
    yield from heading(decision.id, difference.path, difference.line, difference.symbol)
    yield from fact("pick", f"{decision.pick or 'unknown'} ({decision.state})")
    if decision.changes_a_test:
        yield Line(INDENT, ("The resolver changes a test here.", "bad"))
    yield from _why(repo, decision)
    if difference.upstreams_diff:
        yield from fact("upstream", "did this:")
        yield DiffLines(compact(difference.upstreams_diff), 2 * INDENT)
    if not difference.diff:
        yield from fact("result", "upstream's side as it is")
    else:
        other = "upstream's side" if difference.is_conflict else "lines that had no conflict"
        yield from fact("result", f"this, on top of {other}:")
        yield DiffLines(compact(difference.diff), 2 * INDENT)
    if discarded := decision.discarded:
        yield from fact("discarded", f"{counted(len(discarded), 'line')}:")
        yield DiffLines("\n".join(f"-{line}" for line in discarded), 2 * INDENT)


def _why(repo: Repo, decision: Decision) -> View:
    """Each hand that has been at these lines."""
    said: dict[str, None] = {}
    repairs: dict[MadeRepair, None] = {}
    for leaf in decision.leaves:
        if leaf.repairs:
            repairs.update(dict.fromkeys(leaf.repairs))
        elif leaf.evidence:
            said[f"{leaf.by}: {leaf.evidence}"] = None
    if not (said or repairs):
        said[who_decided(decision) if decision.waits else decision.by] = None
    for text in said:
        yield from fact("evidence", text)
    yield from mends_view([made for made in repairs if made.path == decision.path] or list(repairs))
    for oid in decision.causes[:1]:
        yield Line(INDENT, label("cause"), (short(oid), "warn"), " ", repo.commit(oid).subject, cut=True)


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
