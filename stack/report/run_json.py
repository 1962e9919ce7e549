"""The JSON document of a run, as plan, replay, continue, skip, status and report print it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from stack.bump.project import Project
from stack.bump.records.run import Pick, Run, Source
from stack.conflicts.records import Conflict
from stack.report.findings import findings_document

if TYPE_CHECKING:
    from stack.bump.releasing.gate import Ruling
    from stack.bump.status import Status


def run_document(run: Run, project: Project) -> dict[str, Any]:
    done, checked = run.state == "done", run.is_checked(project.manifest.checks)
    return {
        "state": run.state,
        "from": run.source.stack.base.ref,
        "onto": run.onto.ref,
        "onto_commit": run.onto.commit,
        "drift": run.source.drift,
        "source": _source(run.source),
        "sources": [_source(source) for source in run.sources],
        "branch": run.branch,
        "tip": run.tip if done else None,
        "worktree": str(project.worktree) if run.stop else None,
        "stopped_at": run.stop.picks[0] if run.stop else None,
        "release": run.release,
        "note": run.note,
        "picks": [pick_document(pick) for pick in run.picks],
        "checked": checked,
        **(findings_document(run.checks) if checked else {"findings": []}),
    }


def _source(source: Source) -> dict[str, Any]:
    stack = source.stack
    return {
        "branch": stack.tip.ref,
        "tip": stack.tip.commit,
        "base": stack.base.ref,
        "drift": source.drift,
        "kind": source.kind,
    }


def pick_document(pick: Pick) -> dict[str, Any]:
    upstream = pick.upstream
    return {
        "id": pick.id,
        "commit": pick.commit,
        "new_commit": None if pick.outcome == "conflict" else pick.new_commit,
        "subject": pick.subject,
        "origin": pick.origin,
        "outcome": pick.outcome,
        "fold": pick.fold,
        "reason": pick.reason,
        "note": pick.note,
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
        "causes": list(
            dict.fromkeys([*conflict.causes, *(c for hunk in conflict.hunks for c in hunk.causes)])
        ),
        "hunks": [
            {"line": hunk.line, "symbol": hunk.symbol, "resolver": hunk.resolver, "causes": list(hunk.causes)}
            for hunk in conflict.hunks
        ],
    }


def ruling_document(ruling: "Ruling | None") -> dict[str, Any]:
    return {
        "ready": ruling is not None and not ruling.objections,
        "objections": [asdict(objection) for objection in ruling.objections] if ruling else [],
    }


def status_document(status: "Status", project: Project) -> dict[str, Any]:
    """The latest run's document; before the first run, the same keys with the state "idle"."""
    found = status.production
    production = {
        "branch": found.stack.tip.ref,
        "tip": found.stack.tip.commit,
        "base": found.stack.base.ref,
        "patches": [{"id": patch.id, "commit": patch.commit} for patch in found.patches],
        "unsynced": [patch.commit for patch in found.gained],
        "rewritten": bool(found.gone),
    }
    if status.run:
        return {
            **run_document(status.run, project),
            **ruling_document(status.ruling),
            "production": production,
        }
    unknown = dict.fromkeys(("onto", "drift", "branch", "tip", "worktree"))
    idle: dict[str, Any] = {
        "state": "idle",
        "from": found.stack.base.ref,
        **unknown,
        "picks": [],
        "findings": [],
    }
    return {**idle, **ruling_document(None), "production": production}
