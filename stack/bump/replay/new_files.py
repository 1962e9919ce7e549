"""Which new files belong to an edit, and setting the others aside."""

import os
import shutil
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from stack.bump.project import Project
from stack.edits import texts_of, tree_edits
from stack.git.checkouts import ignored_files
from stack.git.diffs import changes
from stack.git.markers import marker_lines
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.languages.known import language_of, read_source
from stack.languages.source import word
from stack.masking import adds_a_secret
from stack.text import some


def refers_to(text: bytes, holder: str, path: str) -> bool:
    """Whether code from the file `holder` names a file, or imports it. A comment does not count."""
    file, language = PurePosixPath(path), language_of(path)
    if file.name.startswith(".") or holder.endswith("ignore"):
        return False
    names = [file.name] if file.suffix else [f"/{file.name}", f'"{file.name}"']
    imported_names = list(names)
    if language.is_code and language_of(holder).suffixes == language.suffixes:
        module = file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem
        imported_names.append(module)
    for line in text.splitlines():
        source = read_source(holder, line)
        code = source.code(0)
        is_import = source.IMPORT.match(code) or code.split()[-2:-1] == [b"mod"]
        wanted = imported_names if is_import else names
        for name in wanted:
            if name and word(os.fsencode(name)).search(code):
                return True
    return False


def with_needed_files(repo: Repo, before: Oid, edited: Oid, everything: Oid) -> Oid:
    """`edited`, with those new files of `everything` that the edit refers to, or moved code to."""
    waiting = {change.path: change.new for change in changes(repo, edited, everything) if not change.old}
    while waiting:
        added, removed = _changed_lines(repo, before, edited)
        needed = {}
        for path, entry in waiting.items():
            if _is_referred_to(added, path) or _holds_moved_lines(repo, removed, path, entry):
                needed[path] = entry
        if not needed:
            break
        edited = repo.edit_tree(edited, needed)
        waiting = {path: entry for path, entry in waiting.items() if path not in needed}
    return edited


def needed_but_ignored(repo: Repo, folder: Path, before: Oid, edited: Oid) -> list[str]:
    """Such a file is never taken unasked: it may hold somebody's settings or keys."""
    ignored = [path for path in ignored_files(folder) if (folder / path).is_file()]
    if not ignored:
        return []
    added, _ = _changed_lines(repo, before, edited)
    return [path for path in ignored if _is_referred_to(added, path)]


def without_litter(repo: Repo, shown: Oid, tracked: Oid, own: Collection[str]) -> Oid:
    """A program may stage its log with its answer. Only source counts, or a file like the patch's `own`."""
    suffixes = {PurePosixPath(path).suffix for path in own}
    litter: dict[str, Entry | None] = {}
    for change in changes(repo, shown, tracked):
        file = PurePosixPath(change.path)
        is_hidden = any(part.startswith(".") for part in file.parts)
        is_alike = file.suffix in suffixes or language_of(change.path).is_code
        if change.old is None and change.path not in own and (is_hidden or not is_alike):
            litter[change.path] = None
    return repo.edit_tree(tracked, litter) if litter else tracked


def files_with_secrets(repo: Repo, before: Oid, edited: Oid) -> list[str]:
    return [edit.path for edit in tree_edits(repo, before, edited) if adds_a_secret(*texts_of(repo, edit))]


def set_aside(project: Project, folder: Path, paths: Collection[str]) -> None:
    """Move files that no commit should hold out of a work tree that is about to be cleared."""
    if not paths:
        return
    aside = new_kept_folder(project)
    for path in paths:
        (aside / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder / path, aside / path)
    project.notify(f"what git ignores in the work tree ({some(paths)}) was moved to {aside}")


def new_kept_folder(project: Project) -> Path:
    kept = project.repo.state_dir / "kept"
    kept.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{project.worktree.name}-", dir=kept))


Lines = Mapping[str, set[bytes]]  # by path


def _changed_lines(repo: Repo, before: Oid, after: Oid) -> tuple[Lines, Lines]:
    """The lines that were added, and those that were removed."""
    added, removed = {}, {}
    for edit in tree_edits(repo, before, after):
        old, new = map(_lines, texts_of(repo, edit))
        added[edit.path], removed[edit.path] = new - old, old - new
    return added, removed


def _lines(text: bytes) -> set[bytes]:
    return {line.strip() for line in text.splitlines()} - {b""}


def _is_referred_to(added: Lines, path: str) -> bool:
    return any(refers_to(b"\n".join(lines), holder, path) for holder, lines in added.items())


def _holds_moved_lines(repo: Repo, removed: Lines, path: str, entry: Entry | None) -> bool:
    """Whether most of its lines were removed from files with its suffix. A copy with markers is a backup."""
    text, suffix = repo.content(entry), PurePosixPath(path).suffix
    gone = set()
    for source, lines in removed.items():
        if PurePosixPath(source).suffix == suffix:
            gone |= lines
    own = _lines(text)
    return 2 * len(own & gone) > len(own) and not list(marker_lines(text))
