"""The stacks that a replay could start from."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from stack.bump.candidate import candidate_tip, with_hand_work_if_on_base
from stack.bump.project import Project
from stack.bump.records.run import Run, SourceStack
from stack.bump.records.step import Step
from stack.bump.records.store import list_runs, versions_of_run
from stack.compare.release_names import is_newer
from stack.errors import BadInput
from stack.git.history import drift, is_ancestor
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, list_refs
from stack.git.revisions import Range, Revision, find_commit, resolve, resolve_range


class Inherited(NamedTuple):
    """What a run takes from its source. The fields are those of a run."""

    picks: tuple[Step, ...]
    left_out: tuple[Step, ...] = ()
    listed: tuple[tuple[str, Oid], ...] = ()


def record_of(project: Project, stack: Range, runs: Sequence[Run]) -> Run | None:
    """The run that made a stack, with what was done to it by hand."""
    for run in runs:
        if run.state == "done" and run.onto.commit == stack.base.commit:
            current = with_hand_work_if_on_base(project, run)
            if current.tip == stack.tip.commit:
                return current
    return None


def maker_of(project: Project, stack: Range) -> Run | None:
    """As `record_of`, though the record may have moved on since."""
    if run := record_of(project, stack, list_runs(project)):
        return run
    for run in versions_of_run(project, stack.base.ref):
        if run.state == "done" and (run.onto.commit, run.tip) == (stack.base.commit, stack.tip.commit):
            return run
    return None


def ancestry(run: Run, runs: Sequence[Run]) -> list[Run]:
    """The run, the one that made its source, and so on."""
    by_branch = {}
    for other in runs:
        if other.release != "promoted" and other.branch != run.branch:
            by_branch[other.branch] = other
    chain = [run]
    while chain[-1].source.kind == "candidate":
        tip = chain[-1].source.stack.tip
        before = by_branch.get(tip.ref.removeprefix(BRANCHES))
        if before is None:
            # `--from` may have named the candidate by its commit, or by a remote's copy.
            before = next((other for other in by_branch.values() if other.tip == tip.commit), None)
        if before is None:
            break
        del by_branch[before.branch]
        chain.append(before)
    return chain


def source_change(project: Project, run: Run) -> Range | None:
    """How the run's source candidate has moved since, if that brought something which the run lacks."""
    if run.source.kind != "candidate":
        return None
    repo, then = project.repo, run.source.stack.tip
    now = find_commit(repo, BRANCHES + then.ref.removeprefix(BRANCHES))
    if now is None or now == then.commit:
        return None
    ours = repo.commit(candidate_tip(project, run) or run.head).tree
    with Merger(repo) as merger:
        merge = merger.merge(repo.commit(then.commit).tree, ours, repo.commit(now).tree)
    if merge.unmerged or merge.tree != ours:
        return Range(then, Revision(then.ref, now))
    return None


def outdated_link(project: Project, run: Run, runs: Sequence[Run]) -> Run | None:
    """The earliest run on the way to this one whose source has moved on."""
    return next((link for link in reversed(ancestry(run, runs)) if source_change(project, link)), None)


def list_sources(
    project: Project, production: Range, onto: Revision, runs: Sequence[Run]
) -> list[SourceStack]:
    """Production and the candidates that lie between it and `onto`, nearest first."""
    repo = project.repo
    recorded = {run.branch: run for run in runs}
    sources = [SourceStack(production, drift(repo, production.base.commit, onto.commit), "production")]
    for ref, tip in list_refs(repo, BRANCHES).items():
        branch = ref.removeprefix(BRANCHES)
        run = recorded.get(branch)
        if branch == production.tip.ref or (run and (run.state != "done" or run.release)):
            continue
        if run and _tidies(run, production) and onto.commit != run.onto.commit:
            # As near as production, and made to replace it.
            stack = Range(run.onto, Revision(branch, tip))
            if is_ancestor(repo, run.onto.commit, tip):
                sources.insert(0, SourceStack(stack, drift(repo, run.onto.commit, onto.commit), "candidate"))
            continue
        base = run.onto if run else base_in_name(project, project.stack.names.candidate, branch)
        if base is None:
            continue
        is_between = is_newer(repo, base, production.base) and is_newer(repo, onto, base)
        if is_between and is_ancestor(repo, base.commit, tip):
            stack = Range(base, Revision(branch, tip))
            sources.append(SourceStack(stack, drift(repo, base.commit, onto.commit), "candidate"))
    return sorted(sources, key=lambda source: source.drift)


def _tidies(run: Run, production: Range) -> bool:
    """Whether the run has repairs, on production's own base."""
    has_repairs = any(pick.origin == "repair" for pick in run.picks)
    return run.onto.commit == production.base.commit and has_repairs and not run.release


def named_source(
    project: Project, production: Range, onto: Revision, runs: Sequence[Run], name: str
) -> SourceStack:
    """The source that `--from` gives, as a range or a branch."""
    repo = project.repo
    stack = resolve_range(repo, name) if ".." in name else _branch_stack(project, production, runs, name)
    distance = drift(repo, stack.base.commit, onto.commit)
    if (stack.base.commit, stack.tip.commit) == (production.base.commit, production.tip.commit):
        return SourceStack(production, distance, "production")
    branch = stack.tip.ref.removeprefix(BRANCHES)
    named = [run for run in runs if run.branch == branch or run.tip == stack.tip.commit]
    is_tidied = any(_tidies(run, production) for run in named)
    is_candidate = is_newer(repo, stack.base, production.base) or (is_tidied and distance > 0)
    return SourceStack(stack, distance, "candidate" if is_candidate else "given")


def _branch_stack(project: Project, production: Range, runs: Sequence[Run], name: str) -> Range:
    tip, branch = resolve(project.repo, name), name.removeprefix(BRANCHES)
    if branch == production.tip.ref:
        return production
    for run in reversed(runs):
        if run.branch == branch:
            return Range(run.onto, tip)
    pattern = project.stack.names.candidate
    # The second try is for a remote's copy, such as origin/NAME.
    base = base_in_name(project, pattern, branch) or base_in_name(project, pattern, branch.partition("/")[2])
    if base is None:
        raise BadInput(
            f'cannot tell which release "{name}" is built on', f"give a range: --from BASE..{name}"
        )
    return Range(base, tip)


def base_in_name(project: Project, pattern: str, name: str) -> Revision | None:
    """The release that a branch or tag is named after, by one of the manifest's patterns."""
    before, _, after = pattern.replace("{name}", project.stack.name).partition("{base}")
    match = re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}(?:-\\d+)?", name)
    if match and (commit := find_commit(project.repo, TAGS + match[1])):
        return Revision(match[1], commit)
    return None
