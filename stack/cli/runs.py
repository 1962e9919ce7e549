"""Showing a run: where it stopped or how it ended, and what to type next."""

import os
import shlex
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stack.bump.project import Project
from stack.bump.records.run import Outcome, Pick, Run, Stop
from stack.cli import output
from stack.cli.output import Part, Style, say
from stack.report.run_json import run_document
from stack.text import counted, short

if TYPE_CHECKING:
    from stack.bump.releasing.gate import Ruling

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


def conclude(project: Project, run: Run, as_json: bool, more: Mapping[str, Any] | None = None) -> int:
    """Print the result of a command that picks, and give its exit code."""
    if as_json:
        output.emit({**run_document(run, project), **(more or {})})
    else:
        show_run(project, run)
    if run.stop:
        return 3
    return 1 if run.is_checked(project.manifest.checks) and run.checks.new_errors else 0


def leave_worktree(project: Project) -> bool:
    """Step out of the work tree, which may be removed: programs fail to start in a deleted folder."""
    inside = Path.cwd().is_relative_to(project.worktree.resolve())
    if inside:
        os.chdir(project.manifest.path.parent)
    return inside


def show_run(project: Project, run: Run, remedy: str | None = None, ruling: "Ruling | None" = None) -> None:
    """`remedy` is a command that has to come before the usual next steps."""
    if run.stop:
        _show_stopped(project, run, run.stop)
        return
    _show_done(project, run)
    objections = ruling.objections if ruling else ()
    if ruling:
        say()
        say(("Not ready to promote:", "bad") if objections else ("Ready to promote.", "good"))
    for objection in objections:
        output.paragraph(objection.message, "  ")
    if objections and objections[0].reason not in ("unchecked", "errors"):
        remedy = remedy or ("patchstack verify" if objections[0].reason == "lost" else objections[0].hint)
    output.next_step(*([remedy] if remedy else _steps_when_done(project, run)))


def _tally(run: Run) -> str:
    counts = Counter(pick.outcome for pick in run.picks)
    return ", ".join(f"{counts[name]} {words}" for name, (words, _) in _OUTCOMES.items() if counts[name])


def _show_source(run: Run) -> None:
    def described(branch: str, base: str, drift: int) -> str:
        return f"{branch} on {base}, drift {drift:,}"

    chosen = run.source
    say("From ", described(chosen.stack.tip.ref, chosen.stack.base.ref, chosen.drift))
    for other in run.sources:
        if other.stack.tip.commit != chosen.stack.tip.commit:
            say(("  not " + described(other.stack.tip.ref, other.stack.base.ref, other.drift), "dim"))


def _show_stopped(project: Project, run: Run, stop: Stop) -> None:
    from stack.cli.explanation import show_stop

    pick = run.pick(stop.picks[0])
    place = f"pick {run.picks.index(pick) + 1} of {len(run.picks)} onto {run.onto.ref}"
    say(("Stopped at a conflict", "bad"), " in ", (pick.id, "name"), f", {place}")
    _show_source(run)
    output.paragraph(f"Picks: {_tally(run)}")
    say()
    show_stop(project, run)
    output.next_step(
        (f"cd {shlex.quote(str(project.worktree))}", "edit the files there"),
        ("patchstack explain", "both sides of each hunk, and suggestions"),
        ('patchstack continue --note "what you decided"', "or skip, or abort"),
    )


def _detail(pick: Pick) -> str:
    if pick.reason:
        return pick.reason
    if pick.fold:
        return f"into {pick.fold}"
    if pick.outcome == "empty":
        if pick.by_hand:
            return "nothing was left of it once resolved"
        return (
            "upstream has it" if pick.is_upstream else "it changes nothing, yet upstream does not have it all"
        )
    if pick.outcome == "pending":
        return "no longer on the candidate"
    resolvers = Counter(hunk.resolver for c in pick.conflicts for hunk in c.hunks if hunk.resolver)
    cleared = ", ".join(f"{count} {name}" for name, count in resolvers.items())
    files = counted(len(pick.conflicts), "file") + (f" (hunks: {cleared})" if cleared else "")
    origins = {"repair": "a repair", "production": "carried over from production", "source": ""}
    verdict = {"yes": "upstream seems to have it", "partly": "upstream has part of it", "no": ""}
    parts = (files if pick.conflicts else "", origins[pick.origin], verdict[pick.upstream.verdict], pick.note)
    return "; ".join(filter(None, parts))


def _show_done(project: Project, run: Run) -> None:
    size = f"{counted(run.size, 'commit')} on {run.onto.ref}, at {short(run.tip or '')}"
    checked = run.is_checked(project.manifest.checks)
    errors = len(run.checks.new_errors) if checked else 0
    failing: Part = (f", has {counted(errors, 'new error')}", "bad") if errors else ""
    say(("Candidate ", "bold"), (run.branch, "name"), f": {size}", failing)
    _show_source(run)
    output.paragraph(f"Picks: {_tally(run) or 'none'}")
    output.table(
        [(pick.outcome, _OUTCOMES[pick.outcome][1]), pick.id, detail]
        for pick in run.picks
        if (detail := _detail(pick))
    )
    say()
    if not checked:
        say(("Not checked.", "warn"))
        return
    from stack.cli.findings import show_findings

    show_findings(run.checks, run.ids_by_commit)


def _steps_when_done(project: Project, run: Run) -> list[tuple[str, str]]:
    if not run.is_checked(project.manifest.checks):
        return [("patchstack check", "find what broke without a conflict")]
    if errors := run.checks.new_errors:
        owner = run.ids_by_commit.get(errors[0].commit, "ID") if errors[0].commit else "ID"
        return [
            (project.git_command("switch", run.branch), "repair it there"),
            (f"patchstack fixup {owner}", "or commit the repair and run patchstack check"),
        ]
    return [
        ("patchstack report", "the pull request's description"),
        ("patchstack tag", "mark this candidate as checked"),
        ("patchstack promote", f"make it {project.stack.branch}"),
    ]
