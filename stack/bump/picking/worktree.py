"""The work tree for resolving a stop: made from the run record, and never cleared with work in it."""

import re
from dataclasses import dataclass
from pathlib import Path

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.store import keep
from stack.bump.records.stored import decode, encode
from stack.conflicts.records import Conflict
from stack.errors import Refused
from stack.files import replace_file
from stack.git.checkouts import snapshot
from stack.git.conflicted import WorktreeState, read_state, show_conflict
from stack.git.diffs import changes
from stack.git.markers import marker_lines
from stack.git.objects import Oid
from stack.git.refs import update_refs
from stack.git.worktree import remove_worktree
from stack.text import counted

_DIVIDER = re.compile(rb"^=======\r?$", re.MULTILINE)


@dataclass(frozen=True)
class _Sign:
    """Lies beside the work tree and says what it is for."""

    manifest: str
    shows: Stop | None  # None while it is being changed
    heads: tuple[Oid, ...]  # commits and trees that the records hold, so that finding them there is no work
    trees: tuple[Oid, ...]


def _sign_path(worktree: Path) -> Path:
    return worktree.with_name(f"{worktree.name}.json")


def _read_sign(worktree: Path) -> _Sign | None:
    path = _sign_path(worktree)
    return decode(path.read_bytes(), _Sign, str(path), "remove that file") if path.is_file() else None


def _write_sign(project: Project, shows: Stop | None, heads: tuple[Oid, ...], trees: tuple[Oid, ...]) -> None:
    project.worktree.parent.mkdir(parents=True, exist_ok=True)
    replace_file(_sign_path(project.worktree), encode(_Sign(str(project.manifest.path), shows, heads, trees)))


def manifest_of(worktree: Path) -> Path | None:
    sign = _read_sign(worktree)
    return Path(sign.manifest) if sign else None


def open_conflicts(run: Run) -> list[Conflict]:
    return [c for c in run.pick(run.stop.picks[0]).conflicts if c.ended == "open"] if run.stop else []


def is_current(project: Project, run: Run | None) -> bool:
    sign, stop = _read_sign(project.worktree), run.stop if run else None
    if stop is None:
        return sign is None and not project.worktree.exists()
    return sign is not None and sign.shows == stop and read_state(project.worktree) is not None


def update_worktree(project: Project, run: Run | None, afresh: bool = False) -> None:
    """Make the work tree show the run's stop, or remove it if there is none."""
    if is_current(project, run) and not afresh:
        return
    repo, folder = project.repo, project.worktree
    sign, state = _read_sign(folder), read_state(folder)
    heads, trees = (sign.heads, sign.trees) if sign else ((), ())
    if folder.is_dir():
        _keep_work(project, state, heads, trees)
    if run is None or run.stop is None:
        _write_sign(project, None, heads, trees)
        remove_worktree(repo, folder)
        _sign_path(folder).unlink()
        return
    stop = run.stop
    _write_sign(project, None, (*heads, stop.head), (*trees, stop.tree))
    stages = {c.path: (c.base, c.upstream, c.fork) for c in open_conflicts(run)}
    reuse = bool(state and sign and sign.shows and not state.index.with_suffix(".lock").exists())
    show_conflict(repo, folder, stop.head, repo.commit(stop.change), stop.tree, stages, reuse)
    _write_sign(project, stop, (stop.head,), (stop.tree,))


def _keep_work(
    project: Project, state: WorktreeState | None, heads: tuple[Oid, ...], trees: tuple[Oid, ...]
) -> None:
    repo = project.repo
    files = snapshot(repo, project.worktree, state.index if state else None, untracked=True)
    known = [oid for oid in (*trees, *heads) if repo.find(f"{oid}^{{tree}}")] or [repo.empty_tree]
    new_files = set.intersection(*({c.path for c in changes(repo, oid, files) if c.new} for oid in known))
    parents = [state.head] if state else []
    if new_files:
        commit = repo.write_internal_commit(files, parents, b"Files left in the conflict work tree\n")
    elif state and state.head not in heads:
        commit = state.head
    else:
        return
    kept = keep(project, "worktree", commit)
    update_refs(repo, [kept], "keep the work tree's files")
    if new_files:
        names = ", ".join(sorted(new_files)[:3]) + (", ..." if len(new_files) > 3 else "")
        project.notify(
            f"{counted(len(new_files), 'file')} that no commit took ({names}): kept under {kept.ref}"
        )


def read_resolution(project: Project, run: Run, stop: Stop) -> Oid:
    """The tree that the person made. Refused while a conflict is left in it."""
    repo, folder = project.repo, project.worktree
    state = read_state(folder)
    if state is None:
        raise Refused(
            f"git cannot read the work tree {folder}", "run the command again, to have it made anew"
        )
    tree = snapshot(repo, folder, state.index, untracked=False)
    if not state.picking and state.head == stop.head and tree == repo.commit(stop.head).tree:
        update_worktree(project, run, afresh=True)
        raise Refused(
            f"the pick was reset in {folder}; its conflict is there again",
            'resolve it, or leave the patch out with: patchstack skip --reason "..."',
        )
    conflicts = open_conflicts(run)
    touched = changes(repo, stop.tree, tree)
    for path in sorted({conflict.path for conflict in conflicts} | {change.path for change in touched}):
        _refuse_markers(project, stop, tree, path)
    for conflict in conflicts:
        is_untouched = repo.entry(tree, conflict.path) == repo.entry(stop.tree, conflict.path)
        if conflict.path in state.unmerged and is_untouched:
            raise Refused(
                f"{conflict.path} is not resolved ({conflict.kind} conflict)",
                f"in {folder}, keep it with git add or remove it with git rm, and continue",
            )
    if any(change.new is None for change in touched):
        added = changes(repo, tree, snapshot(repo, folder, state.index, untracked=True))
        if added:
            raise Refused(
                f"a file was deleted, and {added[0].path} is new but not added, as in half of a move",
                f"in {folder}, git add it or delete it; then: patchstack continue",
            )
    return tree


def note_accepted(project: Project, stop: Stop, tree: Oid) -> None:
    _write_sign(project, stop, (stop.head,), (stop.tree, tree))


def _refuse_markers(project: Project, stop: Stop, tree: Oid, path: str) -> None:
    repo = project.repo
    content = repo.file(tree, path) or b""
    # A file may hold such lines in its own right, as a test of a merge tool does.
    sides = [repo.file(side, path) or b"" for side in (stop.head, stop.change)]
    allowed = {line for side in sides for _, line in marker_lines(side)}
    left = [number for number, line in marker_lines(content) if line not in allowed]
    if (
        not left
        and not any(_DIVIDER.search(side) for side in sides)
        and (divider := _DIVIDER.search(content))
    ):
        left = [content.count(b"\n", 0, divider.start()) + 1]
    if left:
        raise Refused(
            f"{path}:{left[0]} still has a conflict marker",
            f"edit {project.worktree / path}, then: patchstack continue",
        )
