"""Handing the resolver command the errors that have no repair."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from stack.bump.checking import check_trial, find_causes
from stack.bump.curate.fixing import folded_in
from stack.bump.curate.repairs import RepairEdit
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.step import MadeRepair
from stack.bump.replay.new_files import files_with_secrets, set_aside, with_needed_files, without_litter
from stack.bump.replay.replay import proceed
from stack.bump.replay.stop_gate import edit_gate
from stack.bump.resolver.brief import KILOBYTES, Brief, BriefSection, SectionKind, fitted
from stack.bump.resolver.command import Task, attempt, keep_attempt, keep_litter, note_failure
from stack.bump.resolver.related import Related, enclosing
from stack.checks.findings import Finding, finding_of
from stack.checks.language import Overlay
from stack.conflicts.records import COMMAND
from stack.edits import diff_of, tree_edits
from stack.git.artifacts import EditedFiles, edited_files
from stack.git.checkouts import ignored_files
from stack.git.conflicted import read_state
from stack.git.diffs import changes
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.worktree import temporary_worktree
from stack.progress import Progress
from stack.testing.records import Judged
from stack.text import counted, printable, short, some

_HUNKS = 6
_TASK = """\
# Mend {count}

A fork's patches were moved from {old} to {new}. They merged, but the checks find what follows.
Edit the files in the current folder so that the patches do what they meant, on today's upstream.

- Change no more than that takes. Do not remove a patch's effect, or silence a check, to end an error.
- Change a test only where upstream has changed what is right. A person is told of each such change.
- A new file counts only if your edits refer to it, or if it is source and you git add it. Leave no other.
- Do not commit. Leave an error that you cannot mend; if you can mend none, exit with code 1.
- Print one line last, of at most 25 words: what you changed and why. A person reads it in review."""


def hand_over_errors(project: Project, run: Run, command: str, progress: Progress) -> Run:
    """Call it while `writing`, with a run that is checked."""
    repo, run = project.repo, find_causes(project, run, progress)
    errors = [
        error for error in run.checks.new_errors if not error.fix and error.identity not in run.declined
    ]
    if not errors:
        return run
    with temporary_worktree(repo, run.head) as folder:
        judge = _Judge(project, run, folder, progress)
        env = {
            "PATCHSTACK_PICK": "",
            "PATCHSTACK_FILES": "\n".join(dict.fromkeys(e.path for e in errors if e.path)),
        }
        task = Task(
            "errors", _brief(repo, run, errors), folder, run.onto.commit, run.head, env, judge.objections
        )
        outcome = attempt(project, command, task, progress)
        if read_state(folder):
            set_aside(project, folder, ignored_files(folder))
        if outcome.failure:
            keep_attempt(project, task, outcome, judge.files().everything, run.head)
            if not outcome.was_interrupted:
                note_failure(project, run, command)
            return run
        keep_litter(project, judge.tree, judge.files().everything, run.head)
    note = outcome.note or "It gave no reason."
    mends = (
        MadeRepair(COMMAND, True, error.path, error.rule, error.symbol, error.message, error.removed_by, note)
        for error in judge.mended
    )
    home = next((run.ids_by_commit.get(error.commit) for error in judge.mended if error.commit), None)
    repair = RepairEdit(
        tree_edits(repo, repo.commit(run.head).tree, judge.tree), home, tuple(dict.fromkeys(mends))
    )
    run = proceed(project, "repair by command", folded_in(project, run, [repair], progress), progress)
    if run.checks.new_errors:
        note_failure(project, run, command)
    return run


class _Judge:
    def __init__(self, project: Project, run: Run, folder: Path, progress: Progress) -> None:
        self._project, self._run, self._folder, self._progress = project, run, folder, progress
        self.tree = project.repo.commit(run.head).tree
        self.mended: list[Finding] = []
        self._gate = edit_gate(project, run)

    def files(self) -> EditedFiles:
        state = read_state(self._folder)
        if state is None:
            return EditedFiles(self.tree, self.tree)
        return edited_files(self._project.repo, self._folder, state.index, self._run.head)

    def _answer(self) -> Oid:
        repo, run = self._project.repo, self._run
        own = [change.path for change in changes(repo, run.onto.commit, run.head)]
        tracked, everything = self.files()
        return with_needed_files(repo, run.head, without_litter(repo, run.head, tracked, own), everything)

    def objections(self, note: str) -> list[str]:
        project, run = self._project, self._run
        self.tree = self._answer()
        if leaking := files_with_secrets(project.repo, run.head, self.tree):
            return [f"it writes the value of a secret into {some(leaking)}"]
        edited = {change.path for change in changes(project.repo, run.head, self.tree)}
        if errors := self._gate.errors_in_tree(self.tree, edited, (Overlay(run.head),)):
            return [error.sentence for error in errors]
        result = run.checks
        # With no edit, a check that passes this time is flaky, and nothing was mended.
        if self.tree != project.repo.commit(run.head).tree:
            tried = project.repo.write_internal_commit(self.tree, [run.head])
            result = check_trial(project, run, tried, self._progress)
        before, after = (
            Counter(error.identity for error in checks.new_errors) for checks in (run.checks, result)
        )
        gone, gained = before - after, after - before
        self.mended = [error for error in run.checks.new_errors if error.identity in gone]
        wrong = [error for error in result.new_errors if error.identity in gained or not self.mended]
        return [error.sentence for error in wrong]


def _brief(repo: Repo, run: Run, errors: Sequence[Finding]) -> Brief:
    task = _TASK.format(
        count=counted(len(errors), "error"),
        old=printable(run.production.base.ref),
        new=printable(run.onto.ref),
    )
    return fitted(task, _sections(repo, run, errors), KILOBYTES)


def _about_place(repo: Repo, related: Related, run: Run, error: Finding) -> Iterator[BriefSection]:
    """The error, the code around it, and the patch that wrote that code."""
    rows = [error.message, *(f"perhaps: {repair.summary}" for repair in error.candidates)]
    yield BriefSection("error", f"Error at {error.path}:{error.line}", "\n".join(rows), "patchstack check")
    line = range(max(error.line - 1, 0), error.line)
    yield related.lines("merged", "The code", error.path, enclosing(related.source(error.path), line))
    if not error.commit:
        return
    commit = repo.commit(error.commit)
    title = f"The patch {run.ids_by_commit.get(commit.oid, short(commit.oid))}"
    yield BriefSection("note", title, commit.text, f"git show {short(commit.oid)}")
    for edit in tree_edits(repo, repo.parent_tree(commit), commit.tree):
        if edit.path == error.path:
            command = shlex.join(["git", "show", short(commit.oid), "--", edit.path])
            yield BriefSection("clean-edits", f"{title}, in {edit.path}", diff_of(repo, edit), command)


def _sections(repo: Repo, run: Run, errors: Sequence[Finding]) -> Iterator[BriefSection]:
    placed = [error for error in errors if error.path and not _is_test(error)]
    related = Related(repo, run.head, {error.path for error in placed})
    for error in placed:
        yield from _about_place(repo, related, run, error)
        if error.scope:
            yield from related.callers(error.scope.rpartition(".")[2].encode(), error.path)
        if error.rule.is_from_running:
            continue
        name = error.symbol.rpartition(".")[2]
        if name:
            yield from related.definitions(name.encode(), error.path, "which has this name now")
        if error.removed_by:
            yield _removal(repo, error.removed_by.commit, name)
    yield from _about_failures(repo, related, run, errors)


def _about_failures(
    repo: Repo, related: Related, run: Run, errors: Sequence[Finding]
) -> Iterator[BriefSection]:
    given = {error.identity for error in errors}
    failed = [
        test for test in run.checks.tests if test.verdict == "new" and finding_of(test).identity in given
    ]
    for test in failed:
        yield from _about_failure(repo, related, run, test)
    for ran in run.checks.commands:
        if any(test.command == ran.name for test in failed):
            lines = ran.output.count("\n")
            yield BriefSection("test", f"The output of {ran.name}", ran.output, ran.run, focus=lines)


def _is_test(error: Finding) -> bool:
    return error.rule.is_from_running and error.symbol != error.scope


def _about_failure(repo: Repo, related: Related, run: Run, test: Judged) -> Iterator[BriefSection]:
    """The test, the patch that it fails with, and upstream's commit."""
    failure = test.failure
    if failure.kind != "diagnostic":
        yield BriefSection("error", f"{failure.id} fails", failure.message, "patchstack test")
    if failure.kind == "test" and failure.line and repo.entry(run.head, failure.path):
        code = enclosing(related.source(failure.path), range(failure.line - 1, failure.line))
        yield related.lines("merged", "The test", failure.path, code)
    if test.commit and failure.kind != "diagnostic":
        yield from _commit_sections(repo, test.commit, "clean-edits", f"The patch {test.pick}")
    if test.cause and not test.cause.since:
        title = f"Upstream's commit {short(test.cause.commit)}, which breaks it"
        yield from _commit_sections(repo, test.cause.commit, "cause", title)


def _commit_sections(repo: Repo, oid: Oid, kind: SectionKind, title: str) -> Iterator[BriefSection]:
    commit = repo.commit(oid)
    yield BriefSection("note", title, commit.text, f"git show {short(oid)}")
    for edit in tree_edits(repo, repo.parent_tree(commit), commit.tree):
        command = shlex.join(["git", "show", short(oid), "--", edit.path])
        yield BriefSection(kind, f"{title}, in {edit.path}", diff_of(repo, edit), command)


def _removal(repo: Repo, oid: Oid, name: str) -> BriefSection:
    commit = repo.commit(oid)
    edits = tree_edits(repo, repo.parent_tree(commit), commit.tree)
    hunks = [
        f"{edit.path}:\n@@ {hunk}"
        for edit in edits
        if edit.before and edit.before.is_file and name.encode() in repo.read(edit.before.oid)
        for hunk in f"\n{diff_of(repo, edit)}".split("\n@@ ")
        if any(line.startswith("-") and name in line for line in hunk.split("\n"))
    ]
    command = shlex.join(["git", "show", f"-G{name}", short(oid)])
    text = "\n".join([commit.subject, *hunks[:_HUNKS]])
    return BriefSection("cause", f"How upstream took {name} away", text, command, is_cut=len(hunks) > _HUNKS)
