"""The user's resolver command: which one it is, and its tries at one task."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from stack import masking
from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.records.store import keep
from stack.bump.resolver.brief import Brief, quoted
from stack.bump.resolver.note import note_in
from stack.files import replace_file
from stack.git.diffs import changes
from stack.git.objects import Oid
from stack.git.process import environment
from stack.git.refs import update_refs
from stack.manifest.checks import Command
from stack.progress import Progress
from stack.storage.documents import decode, encode
from stack.testing.shell import ending, ending_as_on_interrupt, kept_output, run_command
from stack.text import counted, some

_NOT_FOUND = 127
_INTERRUPTED = "was interrupted"
_NOTE_LENGTH = 1000
_FINDINGS_GIVEN = 40


@dataclass(frozen=True)
class _Choice:
    """It lies beside the work tree and is never published, so that no colleague's command runs here."""

    onto: Oid
    command: str | None = None  # empty for none; None leaves it to the manifest
    failed: str = ""  # a digest of the last command that failed, and of its task


def _choice_path(project: Project) -> Path:
    return project.worktree.with_name(f"{project.worktree.name}.resolver.json")


def _read_choice(project: Project, run: Run) -> _Choice:
    path = _choice_path(project)
    choice = decode(path.read_bytes(), _Choice, str(path), "remove that file") if path.is_file() else None
    return choice if choice and choice.onto == run.onto.commit else _Choice(run.onto.commit)


def _write_choice(project: Project, choice: _Choice) -> None:
    path = _choice_path(project)
    if choice == _Choice(choice.onto):
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, encode(choice))


def choose(project: Project, run: Run, command: str | None) -> None:
    """Let a command that was typed last for this release, and give it a fresh start."""
    _write_choice(project, _Choice(run.onto.commit, command))


def typed_command(project: Project, run: Run) -> str | None:
    return _read_choice(project, run).command


def chosen(project: Project, run: Run) -> str | None:
    typed = typed_command(project, run)
    if typed is not None:
        return typed or None
    return project.manifest.resolve.command if run.auto else None


def note_failure(project: Project, run: Run, command: str) -> None:
    _write_choice(project, replace(_read_choice(project, run), failed=_task_digest(run, command)))


def has_failed(project: Project, run: Run, command: str) -> bool:
    """Whether this command has already failed at the run as it stands. Every night would cost as much."""
    return _read_choice(project, run).failed == _task_digest(run, command)


def _task_digest(run: Run, command: str) -> str:
    return hashlib.sha256(ascii((run.stop or run.tip, command)).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Task:
    name: str
    brief: Brief
    folder: Path
    base: Oid
    tip: Oid
    env: Mapping[str, str]
    objections: Callable[[str], Sequence[str]]  # to the files as they are now, given the note


@dataclass(frozen=True)
class Attempt:
    note: str
    failure: str | None = None  # completes "the resolver ..."
    output: str = ""

    @property
    def was_interrupted(self) -> bool:
        return self.failure == _INTERRUPTED


def attempt(project: Project, command: str, task: Task, progress: Progress) -> Attempt:
    settings, text = project.manifest.resolve, task.brief.text
    masking.declare(commands=[command])
    given = masking.without_secrets(environment(), settings.env)
    for number in range(1, settings.tries + 1):
        progress(f"The resolver is at {task.name}, try {number} of {settings.tries}", 0, 0)
        try:
            with ending_as_on_interrupt():
                env = {**given, **task.env, "PATCHSTACK_TRY": str(number)}
                outcome = _run(Command("resolver", command, settings.timeout), task, text, env)
                objections = () if outcome.failure else task.objections(outcome.note)
        except KeyboardInterrupt:
            return Attempt("", _INTERRUPTED)
        if not objections:
            return outcome
        project.notify(f"{task.name}, try {number}, was sent back: {some(objections, 2)}")
        text = "\n".join(
            [
                f"# Try {number} was sent back\n\nThe files are as you left them. Mend this:\n",
                *quoted(objections[:_FINDINGS_GIVEN]),
                f"\nThe first brief follows.\n\n{task.brief.text}",
            ]
        )
    failure = f"did not pass the gate in {counted(settings.tries, 'try', 'tries')}"
    return Attempt(outcome.note, failure, "\n".join([outcome.output, *objections]))


def _run(command: Command, task: Task, text: str, env: Mapping[str, str]) -> Attempt:
    # Files, not pipes: a command need not read its brief.
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as errors:
        given.write(text.encode())
        given.seek(0)
        run = run_command(command, task.folder, task.base, task.tip, given, errors, env)
        complaints = kept_output(errors)
    note = note_in(run.output)[:_NOTE_LENGTH]
    said = complaints.strip().rpartition("\n")[2][:_NOTE_LENGTH] or note
    if run.exit_code == _NOT_FOUND:
        said += "; it runs in a work tree, so a script needs its full path"
    failure = None if run.exit_code == 0 else ending(run) + (said and f" ({said})")
    return Attempt(note, failure, run.output + complaints)


def keep_attempt(project: Project, task: Task, outcome: Attempt, files: Oid, parent: Oid) -> None:
    """The commit's message has the command's output."""
    text = f"An attempt at {task.name}\n\nThe resolver {outcome.failure}.\n\n{outcome.output}\n"
    commit = project.repo.write_internal_commit(
        files, [parent], text.replace("\0", "").encode(errors="replace")
    )
    kept = keep(project, f"attempt-{task.name}", commit)
    update_refs(project.repo, [kept], "keep the resolver's attempt")
    project.notify(f"at {task.name} the resolver {outcome.failure}; its attempt is kept under {kept.ref}")
    allowed = masking.without_secrets(environment(), project.manifest.resolve.env)
    if withheld := sorted(environment().keys() - allowed.keys()):
        project.notify(f"it was not given {some(withheld, 5)}; if it needs one, list that under resolve.env")


def keep_litter(project: Project, answer: Oid, files: Oid, parent: Oid) -> None:
    """What the command left besides its answer."""
    if left := [change.path for change in changes(project.repo, answer, files)]:
        commit = project.repo.write_internal_commit(files, [parent], b"Files that the resolver left\n")
        kept = keep(project, "worktree", commit)
        update_refs(project.repo, [kept], "keep what the resolver left")
        project.notify(
            f"{counted(len(left), 'file')} that no commit took ({some(left)}): kept under {kept.ref}"
        )
