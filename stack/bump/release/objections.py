"""What can speak against releasing a candidate, each with the way on."""

import shlex
from collections.abc import Iterator, Sequence

from stack.bump.candidate import candidate_tip
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import Step
from stack.bump.records.store import list_runs
from stack.bump.release.published import colleagues_work
from stack.bump.release.ruling import Hint, Objection
from stack.bump.release.upstream import moved_release
from stack.bump.replay.arrange import unapplied_intents
from stack.bump.replay.prepare import survey_production
from stack.bump.replay.replay import with_current_intents
from stack.bump.replay.sources import ancestry, outdated_link
from stack.bump.review.decision import Decisions
from stack.bump.setup.below_base import dropped_by
from stack.checks.findings import CheckResult
from stack.compare.records import Ledger
from stack.git.history import builds_on, rev_list
from stack.git.release_merges import peel
from stack.text import counted, short, some


def replay_again(run: Run) -> str:
    return f"patchstack replay {shlex.quote(run.onto.ref)}"


def unfinished(project: Project, run: Run) -> Iterator[Objection]:
    if run.stop:
        drop = Hint(
            f'patchstack skip --reason "its tests pass on {run.onto.ref}"', "if upstream has all of it"
        )
        yield Objection.of(
            "unfinished",
            f"the replay onto {run.onto.ref} is stopped at a conflict",
            *([drop] if run.stop.is_obsolete else []),
            Hint(f"cd {shlex.quote(str(project.worktree))}", "edit the files there"),
            Hint("patchstack explain", "both sides of each hunk, and suggestions"),
            Hint('patchstack continue --note "what you decided"', "or skip, or abort"),
        )
    elif run.release != "promoted" and (tip := candidate_tip(project, run)) != run.head:
        what = "has moved while the command ran" if tip else "was deleted"
        yield Objection.of("unfinished", f"the candidate branch {run.branch} {what}", replay_again(run))


def unlisted_production(project: Project) -> Iterator[Objection]:
    """How production has moved on from the manifest."""
    found = survey_production(project, list_runs(project))
    if found.gone:
        step = Hint("patchstack sync --rewritten", "if that was meant")
        yield Objection.of("production", found.rewritten_message, step)
    elif found.gained:
        lacking = counted(len(found.gained), "commit")
        yield Objection.of(
            "production", f"production has moved: it has {lacking} that the manifest lacks", "patchstack sync"
        )


def moved_since_release(project: Project, run: Run) -> Iterator[Objection]:
    production = project.production()
    if production.base.commit != run.onto.commit or not builds_on(
        project.repo, run.head, production.tip.commit
    ):
        yield Objection.of(
            "production",
            f"production or its manifest was changed after {run.branch} was promoted, "
            "and is no longer that release",
            "patchstack status",
            Hint(f"patchstack rollback {shlex.quote(run.branch)}", "to return to the release"),
        )


def outdated(project: Project, run: Run) -> Iterator[Objection]:
    """How production and the manifest have moved on from what the run was made of."""
    if unlisted := list(unlisted_production(project)):
        yield from unlisted
        return
    repo, then, now = project.repo, run.production, project.production()
    is_same_base = then.base.commit == now.base.commit
    if not is_same_base or peel(repo, then.tip.commit) != peel(repo, now.tip.commit):
        can_sync = is_same_base and not run.release and builds_on(repo, then.tip.commit, now.tip.commit)
        step = "patchstack sync" if can_sync else replay_again(run)
        yield Objection.of("production", f"production has moved since {run.branch} was made", step)
    elif changed := unapplied_intents(run, with_current_intents(project, run), project.stack.patches):
        can_sync = not run.release and not any(pick.id in changed for pick in run.left_out)
        what = f"a drop, fold or move that {run.branch} does not reflect: {some(changed)}"
        step = "patchstack sync" if can_sync else replay_again(run)
        yield Objection.of("manifest", f"{project.manifest.path.name} has {what}", step)


def left_behind(project: Project, run: Run) -> Iterator[Objection]:
    """Work that was meant for this candidate, and that it does not have."""
    runs = list_runs(project)
    for source in ancestry(run, runs)[1:]:
        if source.stop:
            message = f"{run.branch} was made from {source.branch}, whose replay is now stopped at a conflict"
            yield Objection.of("source", message, Hint("patchstack continue", "or abort"))
    if link := outdated_link(project, run, runs):
        message = f"{link.source.stack.tip.ref} has changed since {link.branch} was made from it"
        yield Objection.of("source", message, *dict.fromkeys([replay_again(link), replay_again(run)]))
    tip = candidate_tip(project, run)
    later = rev_list(project.repo, "--first-parent", f"{run.head}..{tip}") if tip else []
    if missing := colleagues_work(project, run) or list(map(project.repo.commit, later)):
        named = some(
            f'{short(commit.oid)} "{commit.subject}" by {commit.committer_name}' for commit in missing
        )
        yield Objection.of(
            "published",
            f"{run.branch} has work that this release lacks: {named}",
            "patchstack fetch",
            Hint(
                f"git cherry-pick {short(missing[-1].oid)}", f"on {run.branch}, if you have both worked on it"
            ),
        )


def moved_tag(project: Project, run: Run) -> Iterator[Objection]:
    if run.onto.commit != run.production.base.commit and (moved := moved_release(project, run.onto)):
        yield moved


def unreviewed(project: Project, name: str, decisions: Decisions, run: Run | None) -> Iterator[Objection]:
    if rejected := [decision for decision in decisions.waiting if decision.state == "rejected"]:
        places = some(dict.fromkeys(decision.pick or decision.path for decision in rejected))
        steps = [Hint(f"patchstack review {rejected[0].id} --accept", "if it is right after all")]
        if rejected[0].step:
            steps.insert(0, Hint(f"patchstack review {rejected[0].id} --reject", "take it back here"))
        elif run and run.source.kind != "production":
            steps.insert(
                0, Hint(f"{replay_again(run)} --from {project.stack.branch}", "start from production")
            )
        else:
            steps.insert(0, Hint("patchstack edit", "change it by hand, then patchstack fixup"))
        yield Objection.of(
            "review",
            f"{name} has {counted(len(rejected), 'decision')} that somebody rejected, in {places}",
            *steps,
        )
    elif waiting := decisions.waiting:
        places = some(dict.fromkeys(decision.pick or decision.path for decision in waiting))
        message = f"{name} has {counted(len(waiting), 'decision')} that nobody has accepted, in {places}"
        yield Objection.of("review", message, "patchstack review")


def failed_checks(name: str, checks: CheckResult | None, run: Run | None) -> Iterator[Objection]:
    if checks is None:
        step = Hint("patchstack check", "run its tests, and find what broke without a conflict")
        yield Objection.of("unchecked", f"{name} has not been checked as it is now", step)
    elif errors := checks.new_errors:
        places = some(dict.fromkeys(error.path or f'"{error.symbol}"' for error in errors), 2)
        message = f"{name} has {counted(len(errors), 'new error')}, in {places}"
        yield Objection.of("errors", message, *_repair_steps(checks, run))
    elif checks.doubts and run is None:
        step = Hint("patchstack replay BASE --from BASE..TIP", "then review and promote")
        yield Objection.of("review", f"{name} has a doubt for review: {checks.doubts[0].sentence}", step)


def _repair_steps(checks: CheckResult, run: Run | None) -> Iterator[Hint]:
    if run is None:
        yield Hint("patchstack check BASE..TIP", "to see them")
        return
    known = {
        error.fix.confidence
        for error in checks.new_errors
        if error.fix and error.identity not in run.declined
    }
    if run.fix:
        known -= {"sure", "likely"} if run.likely else {"sure"}
    if known:
        option = " --likely" if "likely" in known else ""
        yield Hint(f"patchstack check --fix{option}", "make the known repairs")
    yield Hint("patchstack edit", "check it out, to repair it by hand")
    yield Hint("patchstack fixup", "fold your repair into its patch")


def losses(project: Project, run: Run, ledger: Ledger | None) -> Iterator[Objection]:
    if ledger and ledger.lost:
        names = ", ".join(
            f"{row.id} ({short(row.commit)})" if row.id else short(row.commit) for row in ledger.lost
        )
        message = f"{run.branch} has lost {counted(len(ledger.lost), 'patch', 'patches')}: {names}"
        yield Objection.of("lost", message, *_steps_for_a_loss(project, run, ledger.lost[0].id))
        return
    if dropped := dropped_by(project, run):
        named = some(f'{short(commit.oid)} "{commit.subject}"' for commit in dropped)
        yield Objection.of(
            "lost",
            f"production has commits below its base {run.production.base.ref} that upstream never had, "
            f"and {run.branch} drops them: {named}",
            Hint("patchstack init", "find upstream's own release, and start from that"),
            Hint("patchstack fetch", "if they are upstream's, once the manifest names its remote"),
        )
    if run.head == run.onto.commit and (kept := _never_given_up(project, run.all_picks)):
        yield Objection.of(
            "lost",
            f"{run.branch} is bare {run.onto.ref}: nothing is left of {some(kept)}, which nobody dropped",
            Hint(
                f'patchstack drop {kept[0]} --reason "..."', "for each patch, if the fork is no longer needed"
            ),
        )


def _steps_for_a_loss(project: Project, run: Run, name: str | None) -> Iterator[Hint]:
    step = next((pick for pick in run.picks if pick.id == name), None)
    if name is None or step is None or step.outcome == "pending":
        yield Hint(f"{replay_again(run)} --from {project.stack.branch}", "bring it back")
    if name:
        yield Hint(f'patchstack drop {name} --reason "..."', "if it is meant to go")
    if step and step.new_commit:
        yield Hint(f'patchstack note {name} "..."', "if you wrote it anew")
    if step and step.conflicts:
        yield Hint(f"patchstack review {name} --reject", "resolve it again")
    yield Hint("patchstack verify --full", "see what is missing")


def _never_given_up(project: Project, picks: Sequence[Step]) -> list[str]:
    drops = {patch.id for patch in project.stack.patches if patch.drop}
    untouched = [pick for pick in picks if pick.action == "pick" and not (pick.has_guess or pick.by_hand)]
    return [pick.id for pick in untouched if pick.id not in drops]
