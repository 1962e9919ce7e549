"""Making the repairs that the checker knows, on a finished stack that is not stored yet."""

from collections.abc import Collection, Iterator, Sequence

from stack.bump.checking import previous_stack
from stack.bump.curate.repairs import RepairEdit, with_repair_edits
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import MadeRepair
from stack.bump.replay.advance import advance
from stack.checks.findings import Finding
from stack.checks.language import Scope
from stack.checks.run import check_stack
from stack.conflicts.memory import Memory
from stack.edits import Confidence
from stack.git.objects import Entry, Oid
from stack.progress import Progress
from stack.repairs.apply import repair_files
from stack.repairs.find import with_repairs
from stack.text import split_lines

_ROUNDS = 3  # a repair may uncover the next finding of its line


def repair(project: Project, run: Run, memory: Memory, likely: bool, progress: Progress) -> Run:
    """Sure and likely repairs are separate steps, so that rejecting one leaves the other."""
    levels: list[Confidence] = ["sure", "likely"] if likely else ["sure"]
    for least in levels:
        for _ in range(_ROUNDS):
            findings = _findings(project, run, run.head, None, progress)
            edits = list(_edits(project, run, findings, least))
            if not edits:
                break
            progress("Folding repairs into their patches", 0, 0)
            changed, tree = with_repair_edits(project, run, run.head, edits)
            trial = advance(project, changed, memory, (), progress)
            if trial.stop or project.repo.commit(trial.head).tree != tree:
                project.notify("the repairs were not made: picking the stack again changes more than they do")
                return run
            if least == "sure":
                changed = _repair_lower_commits(project, run, trial, edits, progress)
                trial = advance(project, changed, memory, (), progress)
            run = trial
    return run


def _repair_lower_commits(
    project: Project, before: Run, after: Run, edits: Sequence[RepairEdit], progress: Progress
) -> Run:
    """A broken line that a later patch rewrote is not at the top, so its own commit is repaired by itself."""
    repo, lower = project.repo, _LowerFiles(project, before, edits, progress)
    head, is_repaired = before.onto.commit, False
    for old, name in before.ids_by_commit.items():
        if not (new := after.pick(name).new_commit):
            continue
        commit = repo.commit(new)
        tree = repo.edit_tree(commit.tree, lower.repaired_in(old))
        is_parent_repaired, is_repaired = is_repaired, tree != commit.tree
        if not is_repaired and commit.parents[0] == head:
            head = new
            continue
        head = repo.write_commit(tree, [head], commit.message, commit.author, commit.encoding)
        group = [pick for pick in after.picks if pick.new_commit == new]
        after = after.with_picks(pick.committed_as(head, is_repaired or is_parent_repaired) for pick in group)
    return after


class _LowerFiles:
    """The versions of the repaired files that use a broken name on lines which the top does not have."""

    def __init__(self, project: Project, run: Run, edits: Sequence[RepairEdit], progress: Progress) -> None:
        self._project = project
        self._run = run
        self._progress = progress
        self._identities: set[tuple[str, str, str]] = set()
        for edit in edits:
            self._identities.update(made.identity for made in edit.mends)
        self._known = {}
        for path, _, _ in self._identities:
            self._known[path] = self._lines(run.head, path) | self._lines(run.onto.commit, path)
        self._repaired: dict[Entry | None, Entry | None] = {}

    def repaired_in(self, commit: Oid) -> dict[str, Entry | None]:
        repo = self._project.repo
        paths = [path for path, known in self._known.items() if not self._lines(commit, path) <= known]
        entries = {path: repo.entry(commit, path) for path in paths}
        if fresh := [path for path in paths if entries[path] not in self._repaired]:
            found = _findings(self._project, self._run, commit, fresh, self._progress)
            found = [finding for finding in found if finding.identity in self._identities]
            self._repaired |= {entries[path]: entries[path] for path in fresh}
            for file in repair_files(repo, commit, found, "sure"):
                self._repaired[file.entry] = file.edit(repo).after
        return {path: self._repaired[entry] for path, entry in entries.items()}

    def _lines(self, commit: Oid, path: str) -> set[bytes]:
        names = [symbol.rpartition(".")[2].encode() for at, _, symbol in self._identities if at == path]
        lines = split_lines(self._project.repo.file(commit, path) or b"")
        using = set()
        for line in lines:
            if any(name in line for name in names):
                using.add(line)
        return using


def _findings(
    project: Project, run: Run, commit: Oid, paths: Collection[str] | None, progress: Progress
) -> Sequence[Finding]:
    previous = previous_stack(run)
    return check_stack(
        project.repo,
        run.onto.commit,
        commit,
        previous=(previous.base.commit, previous.tip.commit),
        settings=project.manifest.checks,
        progress=progress,
        scope=Scope(paths),
        propose=with_repairs,
        stepwise=True,
    ).findings


def _edits(
    project: Project, run: Run, findings: Sequence[Finding], least: Confidence
) -> Iterator[RepairEdit]:
    wanted = [finding for finding in findings if finding.identity not in run.declined]
    for file in repair_files(project.repo, run.head, wanted, least):
        made = []
        for fix, repaired in file.made.items():
            made += [MadeRepair.of(finding, fix) for finding in repaired]
        culprits = {finding.commit for finding in file.findings}
        home = next((name for commit, name in run.ids_by_commit.items() if commit in culprits), None)
        if made:
            yield RepairEdit([file.edit(project.repo)], home, tuple(dict.fromkeys(made)))
