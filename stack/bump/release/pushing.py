"""Pushing to the fork. Each ref is replaced only from a value that was accounted for: that is its lease."""

from collections.abc import Callable, Sequence

from stack.bump.candidate import candidate_tip, with_hand_work_if_on_base
from stack.bump.project import Project
from stack.bump.records.journal import Push
from stack.bump.records.operations import perform, read_log, standing_operations, writing
from stack.bump.records.reviews import save_reviews
from stack.bump.records.run import Run
from stack.bump.records.store import (
    current_run,
    fit_to_publish,
    is_live,
    keep,
    list_runs,
    read_run,
    run_ref,
    seen_ref,
    write_run,
)
from stack.bump.release.points import list_points, without_manifest
from stack.bump.replay.sources import ancestry
from stack.errors import BadInput, Refused
from stack.git import remotes
from stack.git.history import is_ancestor, rev_list
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, RefChange, list_refs, read_ref
from stack.git.release_merges import peel
from stack.git.revisions import find_commit
from stack.progress import Progress
from stack.text import counted, short, some

PULL_REQUEST_BASES = "patchstack-base/"


def fork_remote(project: Project) -> str:
    fork = project.manifest.fork
    if fork is None:
        raise BadInput("the manifest names no fork to push to", 'add "fork: {remote: origin}" to it')
    if fork.remote not in remotes.remote_names(project.repo):
        hint = "patchstack fetch" if fork.url else project.git_command("remote", "add", fork.remote, "URL")
        raise BadInput(f'the repository has no remote "{fork.remote}"', hint)
    return fork.remote


class Fork:
    """The fork's refs, read from where a push goes."""

    def __init__(self, project: Project) -> None:
        self.project, self.name = project, fork_remote(project)
        targets = remotes.push_targets(project.repo, self.name)
        self.refs = {target: remotes.remote_refs(project.repo, target)[0] for target in targets}

    def push(self, wanted: dict[str, Oid], require: Callable[[str, str, Oid], None]) -> Push | None:
        """Plan a push of these refs, in this order. `require` refuses a value that must not be replaced."""
        planned = []
        for ref, new in wanted.items():
            behind = {}
            for target, refs in self.refs.items():
                if not self._has(refs, ref, new):
                    behind[target] = refs.get(ref)
            for target, old in behind.items():
                if old and ref.startswith(TAGS):
                    raise Refused(
                        f"{target} already has another {ref}",
                        f"{self.project.git_command('tag', '--delete', ref.removeprefix(TAGS))} "
                        "if you have one, then patchstack fetch, and try again",
                    )
                if old:
                    require(target, ref, old)
            if len(set(behind.values())) > 1:
                raise Refused(
                    f"the push URLs of {self.name} disagree about {ref}: {', '.join(behind)}",
                    "bring them in line with git push, and try again",
                )
            planned += [RefChange(ref, old, new) for old in set(behind.values())]
        return Push(self.name, tuple(planned)) if planned else None

    def values_of(self, ref: str) -> set[Oid | None]:
        """The ref's value at each push URL. None stands for one that lacks it."""
        return {refs.get(ref) for refs in self.refs.values()}

    def _has(self, refs: dict[str, Oid], ref: str, new: Oid) -> bool:
        """A colleague's tag on the same commit is as good as ours."""
        return refs.get(f"{ref}^{{}}", refs.get(ref)) == find_commit(self.project.repo, new)


def push_production(
    project: Project,
    new: Oid,
    compared: Oid,
    way_back: Sequence[RefChange],
    rolling_back: bool,
    progress: Progress,
) -> Push | None:
    """Replace the fork's production by `new`. `compared` is the production that the gate held it against."""
    fork = Fork(project)
    leases = _leases(project, fork.name, compared, rolling_back)
    if rolling_back:
        # Commits that were never pushed must not stand in the way of going back.
        for seen in _seen_on_fork(project, fork.name, rolling_back):
            if seen and seen not in leases and is_ancestor(project.repo, seen, compared):
                leases.append(seen)

    def require(target: str, ref: str, theirs: Oid) -> None:
        if ref != project.production_ref:
            return
        if theirs in leases:
            if project.stack.promote == "merge" and not is_ancestor(project.repo, theirs, new):
                raise Refused(
                    f"{short(new)} does not descend from {project.stack.branch} on {target}",
                    f"patchstack rollback {fork.name}/{project.stack.branch}, then release again",
                )
        elif not _is_same_stack(project, theirs, new, leases):
            expected = leases[-1] if new == compared else compared
            raise _production_moved(project, fork.name, target, theirs, expected, leases, progress)

    wanted = _rollback_refs(project, fork, new, way_back, leases)
    wanted[project.production_ref] = new
    return fork.push(wanted, require)


def _is_same_stack(project: Project, theirs: Oid, new: Oid, leases: Sequence[Oid]) -> bool:
    """Whether `theirs` differs from a lease or from `new` only by local release merges that cancel out."""
    repo = project.repo
    if project.stack.promote != "merge":
        return False
    if not find_commit(repo, theirs) or not is_ancestor(repo, theirs, new):
        return False
    return peel(repo, theirs) in {peel(repo, oid) for oid in (*leases, new)}


def _rollback_refs(
    project: Project, fork: Fork, new: Oid, way_back: Sequence[RefChange], leases: Sequence[Oid]
) -> dict[str, Oid]:
    """The refs to push before production, so that the fork keeps what its production loses."""
    wanted = {change.ref: change.new for change in way_back if change.new}
    held = {find_commit(project.repo, oid) for oid in wanted.values()}
    for theirs in fork.values_of(project.production_ref) - held - {new}:
        if theirs and theirs in leases and project.stack.promote != "merge":
            wanted |= _ref_holding(project, theirs)
    for ref in wanted:
        if ref.startswith(TAGS) and None in fork.values_of(ref):
            wanted[ref] = without_manifest(project, ref, wanted[ref])
    return wanted


def _leases(project: Project, remote: str, compared: Oid, rolling_back: bool) -> list[Oid]:
    """`compared`, then each earlier production that the gate replaced here without the fork seeing it."""
    repo, ref = project.repo, project.production_ref
    seen_there = _seen_on_fork(project, remote, rolling_back)
    if rolling_back:
        operations = list(read_log(project).values())
        gated = {"promote", "rollback", "undo-release"}
    else:
        operations = [operation for _, operation in standing_operations(project)]
        # A promote proves nothing about what a rollback took out before it.
        gated = {"promote"}
    leases = [compared]
    for operation in operations:
        if leases[-1] in seen_there or operation.push_of(ref):
            break
        move = operation.move_of(ref)
        if move is None:
            continue
        if not (move.old and move.new and operation.kind in gated):
            break
        if move.new in seen_there or not is_ancestor(repo, move.new, leases[-1]):
            break
        leases.append(move.old)
    return leases


def _seen_on_fork(project: Project, remote: str, rolling_back: bool) -> set[Oid | None]:
    """Production's remote-tracking value and, except in a rollback, what plain git last pushed there."""
    tracking = f"refs/remotes/{remote}/{project.stack.branch}"
    logged = _pushed_values(project, project.production_ref)
    pushed_by_git = None
    if not rolling_back:
        last_pushed = remotes.last_pushed(project.repo, tracking)
        if last_pushed not in logged:
            pushed_by_git = last_pushed
    return {read_ref(project.repo, tracking), pushed_by_git}


def _pushed_values(project: Project, ref: str) -> set[Oid | None]:
    values = set()
    for operation in read_log(project).values():
        if push := operation.push_of(ref):
            values.add(push.new)
    return values


def _ref_holding(project: Project, commit: Oid) -> dict[str, Oid]:
    for point in list_points(project):
        if point.commit == commit and (tag := read_ref(project.repo, TAGS + point.name)):
            return {TAGS + point.name: tag}
    return {keep(project, "production", commit).ref: commit}


def _production_moved(
    project: Project,
    remote: str,
    target: str,
    theirs: Oid,
    expected: Oid,
    leases: Sequence[Oid],
    progress: Progress,
) -> Refused:
    repo, branch = project.repo, project.stack.branch
    if not find_commit(repo, theirs):
        remotes.fetch(repo, target, [project.production_ref], progress)
    if target == remote:
        where = f"{branch} on {target}"
        get = "patchstack fetch"
        take = f"patchstack rollback {remote}/{branch}"
    else:
        where = f"{branch} on {target} (the push URL of {remote})"
        get = project.git_command("fetch", target, branch)
        take = f"patchstack rollback {short(theirs)}"
    message = f"{where} is at {short(theirs)}, and this release was held against {short(expected)}"
    if not find_commit(repo, theirs):
        return Refused(message, get)
    if is_ancestor(repo, theirs, expected):
        return Refused(
            f"{message}: it lacks {described(project, expected, theirs)}, so it was rewound there or "
            "never got them",
            f"to follow it: {get}, then {take}; to give it those commits: "
            f"{project.git_command('push', remote, branch)}",
        )
    if any(is_ancestor(repo, lease, theirs) for lease in leases):
        can_follow = target == remote and is_ancestor(repo, leases[0], theirs)
        steps = f"{get}, then patchstack sync" if can_follow else f"{get}, {take}, then replay again"
        return Refused(
            f"{message}: it has gained {described(project, theirs, *leases)}",
            f"to take that in: {steps}",
        )
    committer = repo.commit(theirs).committer_name
    return Refused(
        f"{message}: it was replaced there by another stack, whose tip {committer} committed",
        f"to follow it: {get}, then {take}; if it is your rollback that was never pushed: "
        f"patchstack rollback {branch} --push",
    )


def described(project: Project, tip: Oid, *others: Oid) -> str:
    """The commits that only `tip` has, with who made them."""
    commits = []
    for oid in rev_list(project.repo, "--first-parent", tip, "--not", *others):
        commit = project.repo.commit(oid)
        commits.append(f'{short(commit.oid)} "{commit.subject}" by {commit.committer_name}')
    return f"{counted(len(commits), 'commit')} ({some(commits)})"


def look_at_reviews(project: Project, fork: Fork, progress: Progress) -> None:
    """Note what colleagues have accepted and rejected by now."""
    ref = project.ref("reviews")
    for target, there in fork.refs.items():
        if there.get(ref) not in (None, read_ref(project.repo, seen_ref(ref))):
            remotes.fetch(project.repo, target, [f"+{ref}:{seen_ref(ref)}"], progress)


def pull_request_base(run: Run) -> str:
    """A branch at the bare release.

    A pull request into it shows only the stack, and merging that moves nothing else.
    """
    return f"{PULL_REQUEST_BASES}{run.branch}"


def _outdated_records(project: Project, fork: Fork, runs: Sequence[Run]) -> list[Oid]:
    """Published runs onto the same releases, made from a production that has since been replaced."""
    found = []
    for run in runs:
        ref = run_ref(project, run.onto.ref)
        seen = read_ref(project.repo, seen_ref(ref))
        if seen is None or fork.values_of(ref) != {seen} or not is_live(project, run):
            continue
        is_ours = is_ancestor(project.repo, seen, read_ref(project.repo, ref) or seen)
        if not is_ours and not is_live(project, read_run(project, seen, ref)):
            found.append(seen)
    return found


def require_the_forks_production(project: Project) -> None:
    """A bump of a production that a colleague has replaced would lose their release."""
    fork, branch = project.manifest.fork, project.stack.branch
    theirs = fork and read_ref(project.repo, f"refs/remotes/{fork.remote}/{branch}")
    ours = project.production().tip.commit
    if not (fork and theirs) or is_ancestor(project.repo, ours, theirs):
        return
    if not has_taken_in(project, project.production_ref, theirs, ours):
        raise Refused(
            f"{fork.remote}/{branch} is another stack than your {branch}",
            f"to follow it: patchstack rollback {fork.remote}/{branch}; to bump yours: patchstack replay NEW",
        )


def publish(project: Project, progress: Progress, for_pull_request: bool = False) -> tuple[str, Push | None]:
    """Push the current run, the runs that it was made from, the reviews and the memory.

    The log and kept work stay local.
    """
    fork_remote(project)
    with writing(project):
        run = current_run(project)
        if run is None:
            raise BadInput("there is no run to publish", "patchstack replay NEW")
        fork = Fork(project)
        look_at_reviews(project, fork, progress)
        # Who decided what in a source is known only from that one's record.
        runs = ancestry(run, list_runs(project))[::-1]
        records = [save_reviews(project)]
        records += [_record_to_publish(project, fork, link) for link in runs]
        # The records go last, so that whoever fetches one finds the rest.
        wanted = {}
        for link in runs:
            if tip := candidate_tip(project, link):
                wanted[BRANCHES + link.branch] = tip
        outdated = _outdated_records(project, fork, runs)
        wanted |= {keep(project, "run", record).ref: record for record in outdated}
        base = BRANCHES + pull_request_base(run)
        if for_pull_request and not run.stop:
            wanted[base] = run.onto.commit
        wanted |= list_refs(project.repo, project.ref("memory"))
        wanted |= {change.ref: change.new for change in records if change.new}

        def require(target: str, ref: str, theirs: Oid) -> None:
            is_kept = any(
                is_ancestor(project.repo, theirs, record)
                for record in outdated
                if find_commit(project.repo, theirs)
            )
            if ref != base and not is_kept and not has_taken_in(project, ref, theirs, wanted[ref]):
                raise Refused(
                    f"{ref} has moved on {target}: this clone has not taken in {short(theirs)}",
                    "patchstack fetch, then patchstack status",
                )

        push = fork.push(wanted, require)
        perform(project, f"publish {run.branch}", records, push=push, incidental=True, progress=progress)
        return fork.name, push


def _record_to_publish(project: Project, fork: Fork, run: Run) -> RefChange:
    """With what was committed on its branch by hand, since only this clone's reflog tells who did that."""
    ref = run_ref(project, run.onto.ref)
    stored = record = read_ref(project.repo, ref)
    if run.release != "promoted" and (now := with_hand_work_if_on_base(project, run)) != run:
        record = write_run(project, now, stored)
    assert record
    published = {refs[ref] for refs in fork.refs.values() if ref in refs}
    return RefChange(ref, stored, fit_to_publish(project, ref, record, published))


def has_taken_in(project: Project, ref: str, theirs: Oid, ours: Oid) -> bool:
    """Whether a published value was once ours: we pushed it, or an operation that still stands had it."""
    repo = project.repo
    if not find_commit(repo, theirs):
        return False
    if theirs in _pushed_values(project, ref) or is_ancestor(repo, theirs, ours):
        return True
    held = set()
    for _, operation in standing_operations(project):
        if move := operation.move_of(ref):
            held |= {move.old, move.new}
    return any(is_ancestor(repo, theirs, oid) for oid in held if oid)
