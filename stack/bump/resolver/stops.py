"""Handing one stop to the resolver command. What it makes passes the gate, and waits for review."""

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.replay import worktree
from stack.bump.replay.new_files import files_with_secrets
from stack.bump.replay.replay import proceed, with_current_intents, with_followed_evidence, with_resolution
from stack.bump.replay.resolution import read_resolution, reverted_files
from stack.bump.replay.stop_gate import errors_in_resolution
from stack.bump.resolver.command import Attempt, Task, attempt, keep_attempt
from stack.bump.resolver.stop_brief import stop_brief
from stack.bump.testing import quick_objections
from stack.compare.lines import has_words, normalized
from stack.conflicts.records import COMMAND, Conflict
from stack.errors import Refused
from stack.git.conflicted import read_state
from stack.git.diffs import changes
from stack.git.objects import Entry
from stack.git.repo import Repo
from stack.progress import Progress
from stack.text import counted, some, split_lines


def hand_over(
    project: Project, run: Run, stop: Stop, command: str, progress: Progress
) -> tuple[Run, Attempt]:
    """The run at its next stop or its end; after a failure, as it was. Call it while `writing`."""
    pick = run.pick(stop.picks[0])
    progress(f"Writing the brief for {pick.id}", 0, 0)
    brief = stop_brief(project, run, stop)
    paths = dict.fromkeys(conflict.path for conflict in worktree.open_conflicts(run))
    env = {"PATCHSTACK_PICK": pick.id, "PATCHSTACK_COMMIT": pick.commit, "PATCHSTACK_FILES": "\n".join(paths)}
    worktree.lend(project, stop)
    judge = _Judge(project, run, stop, progress)
    task = Task(pick.id, brief, project.worktree, run.onto.commit, stop.head, env, judge.objections)
    outcome = attempt(project, command, task, progress)
    if outcome.failure:
        _give_back(project, run, stop, task, outcome)
        return run, outcome
    worktree.take_back(project, stop, judge.tree, has_passed=True)
    resolved = with_followed_evidence(project, run, stop, judge.tree, judge.resolved)
    resolved = with_current_intents(project, _credited(run, stop, resolved, outcome.note))
    return proceed(project, f"resolve {pick.id} by command", resolved, progress), outcome


def _credited(run: Run, stop: Stop, resolved: Run, note: str) -> Run:
    """What was done at this stop is the command's work, and not a person's."""
    pick = resolved.pick(stop.picks[0])
    earlier = run.pick(pick.id).conflicts
    conflicts = []
    for conflict in pick.conflicts:
        if conflict.ended == "manual" and conflict not in earlier:
            conflict = conflict.credited_to_command(note)
        conflicts.append(conflict)
    return resolved.with_picks([pick.with_conflicts(tuple(conflicts))])


def _give_back(project: Project, run: Run, stop: Stop, task: Task, outcome: Attempt) -> None:
    state = read_state(project.worktree)
    files = worktree.held_files(project, stop) if project.worktree.is_dir() else stop.tree
    keep_attempt(project, task, outcome, files, state.head if state else stop.head)
    worktree.take_back(project, stop, files, has_passed=False)
    worktree.update_worktree(project, run, afresh=True)


class _Judge:
    def __init__(self, project: Project, run: Run, stop: Stop, progress: Progress) -> None:
        self._project, self._run, self._stop, self._progress = project, run, stop, progress
        self.resolved, self.tree = run, stop.tree  # once nothing objects

    def objections(self, note: str) -> list[str]:
        project, repo, run, stop = self._project, self._project.repo, self._run, self._stop
        try:
            self.tree = read_resolution(project, run, stop, by_command=True)
            if leaking := files_with_secrets(repo, stop.tree, self.tree):
                return [f"it writes the value of a secret into {some(leaking)}"]
            if reverted := reverted_files(project, run, stop, self.tree):
                return [f"it takes back upstream's changes to {some(reverted)}, which did not conflict"]
            if deleted := self._deleted():
                return [f"it deletes {some(deleted)}, which both upstream and the patch have"]
            resolved, made = with_resolution(project, run, stop, self.tree, note, False, self._progress)
        except Refused as refusal:
            worktree.lend(project, stop)
            return [refusal.message]
        self.resolved = resolved
        conflicts = _credited(run, stop, resolved, note).pick(stop.picks[0]).conflicts
        if made == repo.commit(stop.head).tree and not note.lower().startswith("drop:"):
            return ['nothing is left of the patch; if that is meant, print a line that begins with "Drop:"']
        own = [conflict for conflict in conflicts if conflict.resolver == COMMAND]
        if not note and (lost := [line for conflict in own for line in _discarded_lines(repo, conflict)]):
            return [f"it leaves out {counted(len(lost), 'line')} of the patch, and prints no reason"]
        if errors := errors_in_resolution(project, run, stop, made):
            return [error.sentence for error in errors]
        touched = {conflict.path for conflict in own} | {
            change.path for change in changes(repo, stop.tree, made)
        }
        return quick_objections(project, run, made, touched, self._progress)

    def _deleted(self) -> list[str]:
        repo, sides = self._project.repo, (self._run.onto.commit, self._stop.change)
        gone = (change.path for change in changes(repo, self._stop.tree, self.tree) if change.new is None)
        return [path for path in gone if all(repo.entry(side, path) for side in sides)]


def _discarded_lines(repo: Repo, conflict: Conflict) -> set[bytes]:
    """The lines that the pick added to a file, and that neither it nor a file edited with it now has."""

    def lines(entry: Entry | None) -> set[bytes]:
        return {normalized(line) for line in split_lines(repo.content(entry)) if has_words(line)}

    lacking = lines(conflict.fork) - lines(conflict.base) - lines(conflict.result)
    return lacking.difference(*(lines(edit.after) for edit in conflict.follow_ups))
