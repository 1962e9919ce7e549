"""Making the repairs that the checker knows, in a run that is not stored yet."""

import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from stack.bump.checking import previous_stack
from stack.bump.curate.repairs import RepairEdit, with_repair_edits
from stack.bump.project import Project
from stack.bump.records.run import MadeRepair, Run
from stack.checks.findings import Finding
from stack.checks.language import Scope
from stack.checks.run import check_stack
from stack.edits import Confidence, texts_of, tree_edits
from stack.git.diffs import changes, unified
from stack.git.objects import Entry, Oid
from stack.languages.known import language_of
from stack.languages.names import written_in
from stack.progress import Progress
from stack.repairs.apply import repair_files
from stack.repairs.find import with_repairs
from stack.text import split_lines

_ROUNDS = 3  # a repair may uncover the next fault of its line


def mended(
    project: Project, run: Run, since: Oid, likely: bool, pick_again: Callable[[Run], Run], progress: Progress
) -> Run:
    """Sure and likely repairs are separate picks, so that rejecting one leaves the other.

    At a stop, only the files that changed `since` the last one are read. The end has a whole check.
    """
    levels: list[Confidence] = ["sure", "likely"] if likely else ["sure"]
    paths = {c.path for c in changes(project.repo, since, run.stop.head) if c.new} if run.stop else None
    for least in levels:
        for _ in range(_ROUNDS):
            top = run.stop.head if run.stop else run.head
            findings = _findings(project, run, top, paths, progress)
            repairs = list(_repairs(project, run, top, findings, least))
            if not repairs:
                break
            paths = paths and {finding.path for finding in findings if finding.fix}
            progress("Folding repairs into their patches", 0, 0)
            changed, tree = with_repair_edits(project, run, top, repairs)
            trial = pick_again(changed)
            if not _is_as_foreseen(project, run, trial, tree):
                if not run.stop:
                    project.notify(
                        "the repairs were not made: picking the stack again changes more than they do"
                    )
                return run
            run = (
                pick_again(_also_below(project, run, trial, repairs, progress)) if least == "sure" else trial
            )
    return run


def _also_below(
    project: Project, before: Run, after: Run, repairs: Sequence[RepairEdit], progress: Progress
) -> Run:
    """A broken line that a later patch rewrote is not at the top, so its own commit is repaired by itself."""
    repo, top = project.repo, before.stop.head if before.stop else before.head
    subjects = {mend.identity for repair in repairs for mend in repair.mends}

    def lines(commit: Oid, path: str) -> set[bytes]:
        names = [symbol.rpartition(".")[2].encode() for at, _, symbol in subjects if at == path]
        return {line for line in split_lines(repo.file(commit, path) or b"") if any(n in line for n in names)}

    known = {path: lines(top, path) | lines(before.onto.commit, path) for path, _, _ in subjects}
    mended_as: dict[Entry | None, Entry | None] = {}
    head, is_apart = before.onto.commit, False
    for old, name in before.ids_by_commit.items():
        paths = {path for path in known if not lines(old, path) <= known[path]}
        if fresh := {path for path in paths if repo.entry(old, path) not in mended_as}:
            found = [f for f in _findings(project, before, old, fresh, progress) if f.identity in subjects]
            mended_as |= {repo.entry(old, path): repo.entry(old, path) for path in fresh}
            mended_as |= {
                file.entry: file.edit(repo).after for file in repair_files(repo, old, found, "sure")
            }
        if not (new := after.pick(name).new_commit):
            continue
        commit = repo.commit(new)
        tree = repo.edit_tree(commit.tree, {path: mended_as[repo.entry(old, path)] for path in paths})
        was_apart, is_apart = is_apart, tree != commit.tree
        if is_apart or commit.parents[0] != head:
            head = repo.write_commit(tree, [head], commit.message, commit.author, commit.encoding)
            group = (pick for pick in after.picks if pick.new_commit == new)
            after = after.with_picks(
                replace(pick, new_commit=head, refitted=pick.refitted or is_apart or was_apart)
                for pick in group
            )
        else:
            head = new
    return after


def declined(run: Run) -> set[tuple[str, str, str]]:
    """The findings whose repair a person has rejected or dropped."""
    return {mend.identity for pick in run.all_picks if pick.reason for mend in pick.mends}


def _findings(
    project: Project, run: Run, top: Oid, paths: Collection[str] | None, progress: Progress
) -> Sequence[Finding]:
    previous = previous_stack(run)
    if paths is not None and not paths:
        return ()
    return check_stack(
        project.repo,
        run.onto.commit,
        top,
        previous=(previous.base.commit, previous.tip.commit),
        settings=replace(project.manifest.checks, commands=()),
        progress=progress,
        scope=Scope(paths),
        propose=with_repairs,
    ).findings


def _repairs(
    project: Project, run: Run, top: Oid, findings: Sequence[Finding], least: Confidence
) -> Iterator[RepairEdit]:
    refused, ids = declined(run), run.ids_by_commit
    wanted = [
        each
        for each in findings
        if each.fix and each.identity not in refused
        if not run.stop or (each.commit in ids and _can_be_made_early(project, run, each))
    ]
    for file in repair_files(project.repo, top, wanted, least):
        records = [MadeRepair.of(finding, fix) for fix, ended in file.made.items() for finding in ended]
        culprits = {finding.commit for finding in file.findings}
        home = next((name for commit, name in ids.items() if commit in culprits), None)
        if records:
            yield RepairEdit([file.edit(project.repo)], home, tuple(dict.fromkeys(records)))


def _can_be_made_early(project: Project, run: Run, finding: Finding) -> bool:
    """Not if a pick to come would then conflict, or brings what is missing by itself."""
    assert finding.fix
    repo, name = project.repo, finding.symbol.rpartition(".")[2].encode()
    edited = (line.strip() for edit in finding.fix.edits for line in edit.old.splitlines())
    lines = [line.encode(errors="surrogateescape") for line in edited if line]
    for pick in (pick for pick in run.picks if pick.outcome in ("pending", "conflict")):
        commit = repo.commit(pick.new_commit or pick.commit)
        for edit in tree_edits(repo, repo.parent_tree(commit), commit.tree):
            old, new = texts_of(repo, edit)
            near = unified(old, new, context=1) if name in old or name in new else b""
            if posixpath.basename(edit.path) == posixpath.basename(finding.path):
                if any(text in near for text in (name, *lines)):
                    return False
            elif name in near and name in written_in(language_of(edit.path), _added(near)):
                return False
    return True


def _added(diff: bytes) -> bytes:
    return b"".join(line[1:] for line in split_lines(diff) if line.startswith(b"+"))


def _is_as_foreseen(project: Project, before: Run, after: Run, tree: Oid) -> bool:
    """A repair must change its own lines, and make no conflict."""
    if before.stop is None or after.stop is None:
        return before.stop is after.stop and project.repo.commit(after.head).tree == tree
    left, now = (
        [(c.path, [h.sides for h in c.hunks]) for c in run.pick(before.stop.picks[0]).open_conflicts]
        for run in (before, after)
    )
    return left == now and project.repo.commit(after.stop.head).tree == tree
