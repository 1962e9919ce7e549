"""The one screen that ends `bump`: what is ready, what waits for review, and what needs a person."""

import shlex
from collections.abc import Iterator
from typing import Any

from stack.bump.downstream import NotChecked, Readiness
from stack.bump.overnight import Bumped
from stack.bump.project import Project
from stack.bump.records.run import Step
from stack.bump.summary import Summary
from stack.conflicts.records import COMMAND
from stack.report import downstream
from stack.report.description.as_json import report_document
from stack.report.findings import check_line
from stack.report.run import tally
from stack.report.screen import Columns, Line, Next, Style, View, Wrapped
from stack.text import counted, short, some

_SHOWN = 5


def bumped_view(project: Project, bumped: Bumped) -> View:
    facts = bumped.summary
    if facts is None:
        yield Line("Nothing new: ", (project.stack.branch, "name"), f" is on {project.stack.base.ref}.")
        return
    run, needs = facts.run, list(_needs(facts))
    if not bumped.is_new:
        yield Line(f"Nothing new since the bump to {run.onto.ref}.")
    verdict: tuple[str, Style] = (
        ("needs you", "bad")
        if needs
        else ("waits for review", "warn")
        if facts.ruling.objections
        else ("is ready", "good")
    )
    size = "" if run.stop else f": {counted(run.size, 'commit')} on {run.onto.ref}, at {short(run.head)}"
    yield Line((run.branch, "name"), " ", verdict, size)
    yield from _part(
        "Done", "good", [*_done(facts), *(f"Published to {to}." for to in [bumped.published_to] if to)]
    )
    if facts.waiting:
        yield Line()
        yield Line((f"Waits for review: {counted(len(facts.waiting), 'pick')}", "warn"))
        yield Columns([pick.id, _decided(pick)] for pick in facts.waiting)
    yield from _part("Needs you", "bad", needs)
    yield Next(*_steps(project, facts))


def _part(title: str, style: Style, lines: list[str]) -> View:
    if lines:
        yield Line()
        yield Line((title, style))
        yield from (Wrapped(line, "  ") for line in lines)


def _done(facts: Summary) -> Iterator[str]:
    yield f"Picks: {tally(facts.run) or 'none'}."
    if sure := {
        mend for pick in facts.run.picks if not pick.reason for mend in pick.mends if not mend.likely
    }:
        ways = sorted({mend.how for mend in sure})
        more = f" And {len(ways) - _SHOWN} more." if ways[_SHOWN:] else ""
        yield f"Sure repairs: {' '.join(ways[:_SHOWN])}{more}"
    if (checks := facts.ruling.checks) and not checks.new_errors:
        yield check_line(checks)
    if facts.ledger and not facts.ledger.lost:
        yield f"Nothing is lost ({facts.ledger.tally})."
    if isinstance(facts.downstream, Readiness) and facts.downstream.is_ok_once_repointed:
        yield downstream.summary(facts.downstream)


def _decided(pick: Step) -> str:
    return "nothing is left of it; " * pick.is_gone + _decider(pick)


def _decider(pick: Step) -> str:
    if pick.mends and not pick.conflicts:
        return f"a repair{' by the resolver' * (pick.mends[0].by == COMMAND)}: {pick.note}"
    if pick.by_command:
        return f"by the resolver: {pick.note or 'it gave no reason'}"
    likely = [conflict for conflict in pick.conflicts if conflict.is_likely]
    names = [c.resolver or hunk.resolver for c in likely for hunk in c.hunks if hunk.likely]
    return f"likely: {some(filter(None, dict.fromkeys([*names, *(c.resolver for c in likely)])))}"


def _needs(facts: Summary) -> Iterator[str]:
    run = facts.run
    if run.stop:
        pick = run.pick(run.stop.picks[0])
        yield f"{pick.id} conflicts in {some(conflict.path for conflict in pick.open_conflicts)}."
        return
    if run.release == "rolled-back":
        yield "It was promoted, and rolled back."
    errors = facts.ruling.checks.new_errors if facts.ruling.checks else []
    yield from (f"{each.message}." for each in facts.ruling.objections if each.reason != "review")
    for error in errors[:_SHOWN]:
        yield f"{error.path}:{error.line}: {error.message}" if error.path else error.message
    if isinstance(facts.downstream, NotChecked):
        yield f"The downstream was not checked: {facts.downstream.reason}"
    elif facts.downstream and not facts.downstream.is_ok_once_repointed:
        yield downstream.summary(facts.downstream)


def _steps(project: Project, facts: Summary) -> Iterator[str | tuple[str, str]]:
    run, objections = facts.run, facts.ruling.objections
    if run.stop:
        yield f"cd {shlex.quote(str(project.worktree))}", "edit the files there"
        yield "patchstack explain", "or --full for all that bears on it"
        yield 'patchstack continue --note "what you decided"'
        return
    hints = {"errors": "patchstack check", "lost": "patchstack verify"}
    yield from dict.fromkeys(hints.get(each.reason, each.hint) for each in objections)
    if facts.downstream and (
        isinstance(facts.downstream, NotChecked) or not facts.downstream.is_ok_once_repointed
    ):
        yield f"patchstack downstream check {shlex.quote(run.onto.ref)}"
    if run.release == "rolled-back":
        yield "patchstack promote", "only if it should be released again"
    elif all(each.reason == "review" for each in objections):
        yield (
            "patchstack promote",
            "once all is accepted" if objections else f"make it {project.stack.branch}",
        )
        if isinstance(facts.downstream, Readiness) and not facts.downstream.ok:
            yield f"patchstack downstream update {shlex.quote(run.onto.ref)}", "then repoint the pins"


def bumped_document(project: Project, bumped: Bumped) -> dict[str, Any]:
    idle: dict[str, Any] = {
        "state": "idle",
        "from": project.stack.base.ref,
        "onto": None,
        "picks": [],
        "findings": [],
    }
    run = report_document(bumped.summary, project) if bumped.summary else idle
    production = {"branch": project.stack.branch, "base": project.stack.base.ref}
    return {**run, "production": production, "new": bumped.is_new, "published_to": bumped.published_to}
