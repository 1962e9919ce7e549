"""A run: where it stopped or how it ended, and what to type next."""

import shlex
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from stack.bump.project import Project
from stack.bump.records.run import Outcome, Run, SourceStack, Step, Stop
from stack.conflicts.records import Conflict
from stack.report.findings import findings_document, findings_view
from stack.report.screen import Columns, Line, Next, Part, Style, View, Wrapped
from stack.text import counted, short, some

_OUTCOMES: dict[Outcome, tuple[str, Style]] = {
    "clean": ("clean", "good"),
    "auto": ("resolved automatically", "good"),
    "reused": ("resolved from memory", "good"),
    "manual": ("resolved by hand", "good"),
    "empty": ("empty", "warn"),
    "dropped": ("dropped", "warn"),
    "folded": ("folded", ""),
    "conflict": ("in conflict", "bad"),
    "pending": ("to go", "dim"),
}


def run_view(
    project: Project, run: Run, stop: View | None, remedy: str | None = None, ruling: "Ruling | None" = None
) -> View:
    """`stop` explains the conflict, if there is one.

    `remedy` is a command that has to come before the usual next steps.
    """
    if run.stop:
        yield from _show_stopped(project, run, run.stop, stop or iter(()))
        return
    yield from _show_done(project, run)
    objections = ruling.objections if ruling else ()
    if ruling:
        yield Line()
        yield Line(("Not ready to promote:", "bad") if objections else ("Ready to promote.", "good"))
    for objection in objections:
        yield Wrapped(objection.message, "  ")
    if objections and objections[0].reason not in ("unchecked", "errors"):
        remedy = remedy or ("patchstack verify" if objections[0].reason == "lost" else objections[0].hint)
    yield Next(*([remedy] if remedy else _steps_when_done(project, run)))


def _listed(run: Run) -> list[Step]:
    """A split patch stands for its parts."""
    return [pick for pick in run.picks if not pick.part_of or pick.outcome == "conflict"]


def tally(run: Run) -> str:
    counts = Counter(pick.outcome for pick in _listed(run))
    return ", ".join(f"{counts[name]} {words}" for name, (words, _) in _OUTCOMES.items() if counts[name])


def _show_source(run: Run) -> View:
    def described(branch: str, base: str, drift: int) -> str:
        return f"{branch} on {base}, drift {drift:,}"

    chosen = run.source
    yield Line("From ", described(chosen.stack.tip.ref, chosen.stack.base.ref, chosen.drift))
    for other in run.sources:
        if other.stack.tip.commit != chosen.stack.tip.commit:
            yield Line(("  not " + described(other.stack.tip.ref, other.stack.base.ref, other.drift), "dim"))


def _show_stopped(project: Project, run: Run, stop: Stop, explained: View) -> View:
    pick = run.pick(stop.picks[0])
    place = f"pick {run.picks.index(pick) + 1} of {len(run.picks)} onto {run.onto.ref}"
    yield Line(("Stopped at a conflict", "bad"), " in ", (pick.id, "name"), f", {place}")
    yield from _show_source(run)
    yield Wrapped(f"Picks: {tally(run)}")
    yield Line()
    yield from explained
    yield Next(
        (f"cd {shlex.quote(str(project.worktree))}", "edit the files there"),
        ("patchstack explain", "both sides of each hunk, and suggestions"),
        ('patchstack continue --note "what you decided"', "or skip, or abort"),
    )


def _detail(pick: Step) -> str:
    if pick.reason:
        return pick.reason
    if pick.fold:
        mended = f"{'; waits for review' * (pick.review == 'pending')}: {pick.note}" if pick.mends else ""
        return f"into {pick.fold}{mended}"
    if pick.split_into and pick.outcome != "pending":
        return f"{'' if pick.is_split_away else 'partly folded '}into {', '.join(pick.split_into)}"
    review = {"pending": "likely, and waits for review", "accepted": "likely, and accepted", None: ""}[
        pick.review
    ]
    if pick.outcome == "empty":
        if pick.by_hand or review or any(conflict.resolver for conflict in pick.conflicts):
            return "nothing was left of it once resolved" + (review and f"; {review}")
        return "upstream has it" if pick.is_upstream else "it changes nothing; verify says if upstream has it"
    if pick.outcome == "pending":
        return "no longer on the candidate"
    resolvers = Counter(hunk.resolver for c in pick.conflicts for hunk in c.hunks if hunk.resolver)
    cleared = ", ".join(f"{count} {name}" for name, count in resolvers.items())
    files = counted(len(pick.conflicts), "file") + (f" (hunks: {cleared})" if cleared else "")
    origins = {"repair": "a repair", "production": "carried over from production", "source": ""}
    verdict = {"yes": "upstream seems to have it", "partly": "upstream has part of it", "no": ""}
    unused = some(name for conflict in pick.conflicts for name in conflict.unused)
    parts = (
        review,
        files if pick.conflicts else "",
        unused and f"now unused: {unused}",
        origins[pick.origin],
        verdict[pick.upstream.verdict],
        pick.note,
    )
    return "; ".join(filter(None, parts))


def _show_done(project: Project, run: Run) -> View:
    size = f"{counted(run.size, 'commit')} on {run.onto.ref}, at {short(run.tip or '')}"
    checked = run.is_checked(project.manifest.checks)
    errors = len(run.checks.new_errors) if checked else 0
    failing: Part = (f", has {counted(errors, 'new error')}", "bad") if errors else ""
    yield Line(("Candidate ", "bold"), (run.branch, "name"), f": {size}", failing)
    yield from _show_source(run)
    yield Wrapped(f"Picks: {tally(run) or 'none'}")
    yield Columns(
        [(pick.outcome, _OUTCOMES[pick.outcome][1]), pick.id, detail]
        for pick in _listed(run)
        if (detail := _detail(pick))
    )
    yield Line()
    if not checked:
        yield Line(("Not checked.", "warn"))
        return
    yield from findings_view(run.checks, run.ids_by_commit)


def _steps_when_done(project: Project, run: Run) -> list[tuple[str, str]]:
    if not run.is_checked(project.manifest.checks):
        return [("patchstack check", "find what broke without a conflict")]
    if errors := run.checks.new_errors:
        owner = run.ids_by_commit.get(errors[0].commit, "ID") if errors[0].commit else "ID"
        resolved = [(f"patchstack explain {owner}", "see how it was resolved")] * any(
            pick.id == owner and pick.review for pick in run.picks
        )
        fixes = {error.fix.confidence for error in errors if error.fix}
        return [
            *[("patchstack check --fix" + " --likely" * ("likely" in fixes), "make the known repairs")]
            * bool(fixes),
            *resolved,
            ("patchstack edit", "check it out, to repair it by hand"),
            (f"patchstack fixup {owner}", "or commit the repair and run patchstack check"),
        ]
    if unreviewed := _unreviewed(project, run):
        return [("patchstack review", f"{counted(unreviewed, 'pick')} with likely resolutions")]
    return [
        ("patchstack report", "the pull request's description"),
        ("patchstack tag", "mark this candidate as checked"),
        ("patchstack promote", f"make it {project.stack.branch}"),
    ]


def _unreviewed(project: Project, run: Run) -> int:
    if not run.has_unreviewed_source:
        return len(run.unreviewed)
    from stack.bump.records.store import list_runs
    from stack.bump.review.review import waiting

    return len(waiting(project, run, list_runs(project)))


if TYPE_CHECKING:
    from stack.bump.release.gate import Ruling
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


def _source(source: SourceStack) -> dict[str, Any]:
    stack = source.stack
    return {
        "branch": stack.tip.ref,
        "tip": stack.tip.commit,
        "base": stack.base.ref,
        "drift": source.drift,
        "kind": source.kind,
    }


def pick_document(pick: Step) -> dict[str, Any]:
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
        "review": pick.review,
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
        "hunks": [
            {
                "line": hunk.line,
                "symbol": hunk.symbol,
                "resolver": hunk.resolver,
                "likely": hunk.likely,
                "causes": list(hunk.causes),
            }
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
