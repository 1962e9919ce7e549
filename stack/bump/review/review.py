"""Showing, accepting and rejecting what a machine decided as likely."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from stack.bump.candidate import keeping_edits, require_no_stop, with_hand_work_if_on_base
from stack.bump.curate.fixing import without_repairs
from stack.bump.project import Project
from stack.bump.records.acceptance import resolution_digest, with_inherited
from stack.bump.records.operations import perform, writing
from stack.bump.records.run import Run, Step
from stack.bump.records.store import current_run, list_runs, load_memory, save_memory, save_run
from stack.bump.replay.replay import proceed, with_current_intents
from stack.bump.replay.sources import ancestry
from stack.compare.lines import has_words, normalized
from stack.conflicts.records import COMMAND, Conflict, HunkRecord
from stack.edits import FileEdit, diff_of, texts_of, tree_edits
from stack.errors import BadInput, near_miss
from stack.git.diffs import unified
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.progress import Progress
from stack.text import decode, split_lines


@dataclass(frozen=True)
class Decision:
    """One likely resolution: of a hunk, or of a whole file."""

    conflict: Conflict
    hunk: HunkRecord | None
    resolver: str
    evidence: str
    diff: str  # from upstream's side to the result
    discarded: tuple[str, ...]  # the lines that the pick added and that the file now lacks

    @property
    def upstreams_diff(self) -> str:
        return decode(unified(self.hunk.base, self.hunk.upstream)) if self.hunk else ""


@dataclass(frozen=True)
class Review:
    run: Run
    pick: Step
    decisions: tuple[Decision, ...]
    remainder: tuple[tuple[str, str], ...]  # where fork text was discarded: by path, what the pick still does
    causes: dict[Oid, Commit]
    repaired: tuple[tuple[str, str], ...]  # for a repair that a machine made: by path, what it does
    is_changed: bool  # since it was resolved


def waiting(project: Project, run: Run, runs: Sequence[Run]) -> list[tuple[Run, Step]]:
    """Also what waits on the candidates that the run was made from, since it carries their resolutions."""
    dropped = {pick.id for pick in run.all_picks if pick.reason}
    return [
        (each, pick)
        for each in _chain(project, run, runs)
        for pick in each.unreviewed
        if pick.id not in dropped
    ]


def _chain(project: Project, run: Run, runs: Sequence[Run]) -> list[Run]:
    chain = [run, *(with_hand_work_if_on_base(project, source) for source in ancestry(run, runs)[1:])]
    for number, later in enumerate(chain):
        for source in chain[number + 1 :]:
            chain[number] = later = with_inherited(project.repo, later, source)
    return chain


def chosen(project: Project, ids: Sequence[str]) -> list[tuple[Run, Step]]:
    """With no ids, all that waits."""
    run, runs = current_run(project), list_runs(project)
    if run is None:
        raise BadInput("there is no replay to review", "patchstack replay NEW --likely")
    run = run if run.release == "promoted" else with_hand_work_if_on_base(project, run)
    if not ids:
        return waiting(project, run, runs)
    found = [(each, pick) for each in _chain(project, run, runs) for pick in each.picks if pick.review]
    for name in ids:
        if all(name not in _names(pick) for _, pick in found):
            known = [pick.id for _, pick in found]
            if any(pick.id == name for pick in run.picks):
                raise BadInput(f'"{name}" has no likely resolution to review', "patchstack review")
            raise BadInput(f'the run has no pick "{name}"', near_miss(name, known, "patchstack review"))
    return [(each, pick) for each, pick in found if not _names(pick).isdisjoint(ids)]


def _names(pick: Step) -> set[str]:
    """A repair also goes by the patch that it is in."""
    return {pick.id, pick.fold} if pick.mends and pick.fold else {pick.id}


def accept(project: Project, ids: Sequence[str]) -> list[Step]:
    with writing(project):
        found = chosen(project, ids)
        runs = {run.branch: run for run, _ in found}
        memory = load_memory(project)
        for run, pick in found:
            memory.learn(pick.id, (c.as_a_persons() for c in pick.conflicts if c.resolver == COMMAND))
            accepted = replace(pick, accepted=resolution_digest(project.repo, pick))
            runs[run.branch] = runs[run.branch].with_picks([accepted])
        names = " ".join(dict.fromkeys(pick.id for _, pick in found))
        refs = [*(save_run(project, run) for run in runs.values()), save_memory(project, memory)]
        perform(project, f"accept {names}", refs)
        return [pick for _, pick in found]


def reject(project: Project, ids: Sequence[str], progress: Progress) -> Run:
    """Later picks keep their commits, and with them their resolutions, and are picked again afterwards."""
    project.repo.require_identity()
    with writing(project):
        require_no_stop(current_run(project))
        found = chosen(project, ids)
        run = found[-1][0]
        if run.release == "promoted":
            raise BadInput(f"{run.branch} is production already", "patchstack rollback lists the ways back")
        rejected = [pick for each, pick in found if each.branch == run.branch]
        if others := {pick.id for _, pick in found} - {pick.id for pick in rejected}:
            raise BadInput(
                f"{min(others)} is on another candidate than {rejected[0].id}", "reject them one at a time"
            )
        if host := next((pick for pick in rejected if pick.adopted), None):
            raise BadInput(
                f"{host.adopted[0].made_in} was squashed into {host.id}, so no stop would undo it",
                f"correct it with patchstack fixup {host.id}, and then accept it",
            )
        summary = f"reject {' '.join(pick.id for pick in rejected)}"
        if repairs := [pick for pick in rejected if any(mend.likely for mend in pick.mends)]:
            run = proceed(project, summary, without_repairs(project, run, repairs, progress), progress)
            rejected = [run.pick(pick.id) for pick in rejected if pick not in repairs]
            if not rejected:
                return run
        commits = {pick.new_commit for pick in rejected} - {None}
        again = run.with_picks(pick.reset() for pick in run.picks if pick.new_commit in commits)
        again = again.with_picks(replace(pick.reset(), rejected=True, accepted=None) for pick in rejected)
        memory = load_memory(project)
        taught = (c.as_a_persons() for pick in rejected for c in pick.conflicts if c.resolver == COMMAND)
        memory.forget(memory.key_of(conflict) for conflict in list(taught) if memory.knows(conflict))
        again = with_current_intents(project, keeping_edits(project, run, again))
        return proceed(project, summary, again, progress, None, memory)


def read_review(repo: Repo, run: Run, pick: Step) -> Review:
    decisions = (
        *_outside(repo, pick),
        *(each for c in pick.conflicts if c.is_likely for each in _decisions(repo, c)),
    )
    remainder: list[tuple[str, str]] = []
    is_changed = pick.edited or any(each.origin == "repair" and each.fold == pick.id for each in run.picks)
    if pick.new_commit and (is_changed or any(decision.discarded for decision in decisions)):
        commit, paths = (
            repo.commit(pick.new_commit),
            {each.conflict.path for each in decisions if each.resolver != COMMAND or is_changed},
        )
        edits = tree_edits(repo, repo.parent_tree(commit), commit.tree)
        remainder = [(edit.path, diff_of(repo, edit)) for edit in edits if edit.path in paths]
    causes = {oid: repo.commit(oid) for conflict in pick.conflicts for oid in conflict.all_causes}
    own = repo.commit(pick.commit if pick.origin == "repair" else pick.new_commit or pick.commit)
    edits = tree_edits(repo, repo.parent_tree(own), own.tree) if pick.mends else ()
    faulty = {mend.path for mend in pick.mends}
    repaired = tuple((e.path, diff_of(repo, e)) for e in sorted(edits, key=lambda edit: edit.path in faulty))
    return Review(run, pick, decisions, tuple(remainder), causes, repaired, is_changed)


def _outside(repo: Repo, pick: Step) -> Iterator[Decision]:
    """What the command did to files that had no conflict. It comes first, as nobody would expect it."""
    own = [conflict for conflict in pick.conflicts if conflict.resolver == COMMAND]
    for edit in dict.fromkeys(edit for c in own for edit in c.follow_ups if edit.path != c.path):
        before, after = texts_of(repo, edit)
        file = Conflict(edit.path, "clean", None, None, None)
        evidence = "this file had no conflict, and was " + ("changed" if edit.after else "deleted")
        yield Decision(file, None, COMMAND, evidence, diff_of(repo, edit), _lacking(b"", before, after))


def discarded_lines(repo: Repo, conflict: Conflict) -> tuple[str, ...]:
    """The lines that the pick added to a file, and that neither it nor a file edited with it now has."""
    base, fork = texts_of(repo, FileEdit(conflict.path, conflict.base, conflict.fork))
    edits = (FileEdit(conflict.path, None, conflict.result), *conflict.follow_ups)
    return _lacking(base, fork, b"\n".join(texts_of(repo, edit)[1] for edit in edits))


def _decisions(repo: Repo, conflict: Conflict) -> Iterator[Decision]:
    own = FileEdit(conflict.path, conflict.upstream, conflict.result)
    result = texts_of(repo, own)[1]
    if conflict.resolver == COMMAND:
        evidence = conflict.evidence or "it gave no reason"
        yield Decision(conflict, None, COMMAND, evidence, diff_of(repo, own), discarded_lines(repo, conflict))
        return
    if conflict.resolver:
        base, fork = texts_of(repo, FileEdit(conflict.path, conflict.base, conflict.fork))
        yield Decision(
            conflict,
            None,
            conflict.resolver,
            conflict.evidence,
            diff_of(repo, own),
            _lacking(base, fork, result),
        )
        for edit in conflict.follow_ups:
            file = Conflict(edit.path, "clean", None, None, None)
            before, after = texts_of(repo, edit)
            evidence = "it merged cleanly, and is changed along with the rest"
            yield Decision(
                file, None, conflict.resolver, evidence, diff_of(repo, edit), _lacking(b"", before, after)
            )
        return
    for hunk in conflict.hunks:
        if hunk.likely and hunk.resolution is not None:
            diff = decode(unified(hunk.upstream, hunk.resolution))
            discarded = (
                _lacking(hunk.base, hunk.fork, hunk.resolution) if hunk.resolution == hunk.upstream else ()
            )
            yield Decision(conflict, hunk, hunk.resolver or "", hunk.evidence, diff, discarded)


def _lacking(base: bytes, fork: bytes, result: bytes) -> tuple[str, ...]:
    elsewhere = set(map(normalized, split_lines(base) + split_lines(result)))
    return tuple(
        decode(line.rstrip())
        for line in split_lines(fork)
        if has_words(line) and normalized(line) not in elsewhere
    )
