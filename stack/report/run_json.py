"""A run as JSON."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from stack.bump.project import Project
from stack.bump.records.run import Run, SourceStack
from stack.bump.records.step import Step
from stack.conflicts.records import Conflict, HunkRecord
from stack.report.findings import findings_document
from stack.report.tests import tests_document

if TYPE_CHECKING:
    from stack.bump.release.ruling import Ruling
    from stack.bump.review.decision import Decisions
    from stack.bump.status import Status


def run_document(run: Run, project: Project, decisions: "Decisions | None") -> dict[str, Any]:
    """A forecast has no decisions."""
    checked = run.is_checked(project.manifest.checks)
    findings = findings_document(run.checks) if checked else {"findings": [], **tests_document(None)}
    return {
        "state": run.state,
        "from": run.source.stack.base.ref,
        "onto": run.onto.ref,
        "onto_commit": run.onto.commit,
        "drift": run.source.drift,
        "source": _source(run.source),
        "sources": [_source(source) for source in run.sources],
        "branch": run.branch,
        "tip": run.tip if run.state == "done" else None,
        "worktree": str(project.worktree) if run.stop else None,
        "stopped_at": run.stop.picks[0] if run.stop else None,
        "release": run.release,
        "note": run.note,
        "picks": [pick_document(pick, decisions) for pick in run.picks],
        "checked": checked,
        **findings,
    }


def _source(source: SourceStack) -> dict[str, Any]:
    stack = source.stack
    return {
        "branch": stack.tip.ref,
        "tip": stack.tip.commit,
        "base": stack.base.ref,
        "drift": source.drift,
        "kind": source.kind,
    }


def pick_document(pick: Step, decisions: "Decisions | None") -> dict[str, Any]:
    review = "pending" if pick.has_guess else None
    if decisions:
        review = decisions.review_of(pick)
    upstream = pick.upstream
    return {
        "id": pick.id,
        "commit": pick.commit,
        "new_commit": None if pick.outcome == "conflict" else pick.new_commit,
        "subject": pick.subject,
        "origin": pick.origin,
        "outcome": pick.outcome,
        "fold": pick.fold,
        "split_into": list(pick.split_into),
        "part_of": pick.part_of,
        "reason": pick.reason,
        "note": pick.note,
        "review": review,
        "mends": [asdict(mend) for mend in pick.mends],
        "upstream": {
            "verdict": upstream.verdict,
            "evidence": list(upstream.evidence),
            "commits": list(upstream.commits),
            "remaining": [{"path": path, "hunk": hunk} for path, hunk in upstream.remaining],
        },
        "conflicts": [conflict_document(conflict) for conflict in pick.conflicts],
    }


def conflict_document(conflict: Conflict) -> dict[str, Any]:
    return {
        "path": conflict.path,
        "kind": conflict.kind,
        "certain": conflict.certain,
        "depends_on": conflict.depends_on,
        "ended": conflict.ended,
        "resolver": conflict.resolver,
        "unused": list(conflict.unused),
        "causes": list(dict.fromkeys(conflict.all_causes)),
        "hunks": [_hunk(hunk) for hunk in conflict.hunks],
    }


def _hunk(hunk: HunkRecord) -> dict[str, Any]:
    return {
        "line": hunk.line,
        "symbol": hunk.symbol,
        "resolver": hunk.resolver,
        "likely": hunk.likely,
        "causes": list(hunk.causes),
    }


def ruling_document(ruling: "Ruling", project: Project) -> dict[str, Any]:
    """The run and the gate's answer. Before the first run, the same keys with the state "idle"."""
    run = run_document(ruling.run, project, ruling.decisions) if ruling.run else idle_document(project)
    objections = []
    for objection in ruling.objections:
        objections.append({"reason": objection.reason, "message": objection.message, "hint": objection.hint})
    return {
        **run,
        "ready": ruling.is_ready,
        "objections": objections,
        "next": [step.command for step in ruling.steps],
    }


def idle_document(project: Project) -> dict[str, Any]:
    unknown = dict.fromkeys(("onto", "drift", "branch", "tip", "worktree"))
    return {
        "state": "idle",
        "from": project.stack.base.ref,
        **unknown,
        "picks": [],
        "findings": [],
        **tests_document(None),
    }


def status_document(status: "Status", project: Project) -> dict[str, Any]:
    found = status.production
    production = {
        "branch": found.stack.tip.ref,
        "tip": found.stack.tip.commit,
        "base": found.stack.base.ref,
        "patches": [
            {"id": patch.id, "commit": patch.commit}
            for patch in found.patches
            if project.is_patch(patch.commit)
        ],
        "unsynced": [patch.commit for patch in found.gained],
        "rewritten": bool(found.gone),
    }
    return {**ruling_document(status.ruling, project), "production": production}
