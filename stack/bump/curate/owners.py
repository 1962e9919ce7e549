"""Which commits of a stack own the lines that an edit changes.

Each hunk is followed down the stack. Blame would name the commits too, but it misses one that only deleted
lines, and does not say where the hunk belongs in the commits on the way.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from stack.edits import Splice, rewritten, spliced
from stack.git.diffs import Change, Delta, changed_paths, changes_with_renames, deltas
from stack.git.objects import Commit, Entry, Oid, is_binary
from stack.git.repo import Repo
from stack.text import split_lines


@dataclass(frozen=True)
class Part:
    """One hunk of an edit, or a file's whole change where that is not a matter of lines."""

    change: Change
    splice: Splice | None
    owners: tuple[Oid, ...]  # the latest first
    places: Mapping[Oid, Splice | None]  # where it goes in each commit, from the top down to the latest owner
    is_upstreams: bool = False  # it deletes or renames a file that the base has

    @property
    def where(self) -> str:
        return f"{self.change.path}:{self.splice.line}" if self.splice else self.change.path

    @property
    def lowest(self) -> Oid:
        return next(reversed(list(self.places)))

    def down_to(self, commit: Oid) -> "Part":
        kept = list(self.places).index(commit) + 1
        return replace(self, places=dict(islice(self.places.items(), kept)))


# What a commit did to a file: its name before, and the lines that changed.
_History = Callable[[Commit, str], tuple[str, list[Delta]]]


class Owners:
    def __init__(self, repo: Repo, stack: Sequence[Commit]) -> None:
        self._repo, self._stack = repo, stack
        self._history: _History = functools.cache(functools.partial(_file_change, repo))

    def parts(self, before: Oid, after: Oid) -> Iterator[Part]:
        """The edit from `before`, the tree at the top of the stack, to `after`."""
        for change in changes_with_renames(self._repo, before, after):
            old = self._repo.file(before, change.path)
            new = self._repo.file(after, change.path)
            if _is_in_place(change) and old and new is not None and not is_binary(old) and not is_binary(new):
                yield from self._hunks(change, old, new)
            else:
                yield _whole_file(self._repo, self._stack, change)

    def _hunks(self, change: Change, old: bytes, new: bytes) -> Iterator[Part]:
        old_lines, new_lines = split_lines(old), split_lines(new)
        for start, end, new_start, new_end in deltas(old, new):
            removed = b"".join(old_lines[start:end])
            added = b"".join(new_lines[new_start:new_end])
            lines = range(start, end)
            if not lines:
                # An insertion has no lines of its own, so the two around it count.
                lines = range(max(start - 1, 0), min(start + 1, len(old_lines)))
            splice = Splice(change.path, start + 1, removed, added)
            yield _follow_down(self._stack, self._history, change, splice, list(lines))

    def line_by_line(self, part: Part) -> list[Part]:
        """For a hunk of which each line replaces one line, as with a rename."""
        if part.splice is None:
            return [part]
        old, new = split_lines(part.splice.old), split_lines(part.splice.new)
        if len(old) != len(new):
            return [part]
        parts = []
        for line, (old_line, new_line) in enumerate(zip(old, new, strict=True), part.splice.line):
            splice = Splice(part.splice.path, line, old_line, new_line)
            parts.append(_follow_down(self._stack, self._history, part.change, splice, [line - 1]))
        return parts


def _is_in_place(change: Change) -> bool:
    """Whether the file keeps its path and mode."""
    if change.old is None or change.new is None:
        return False
    return change.old.mode == change.new.mode and change.old_path == change.path


def _file_change(repo: Repo, commit: Commit, path: str) -> tuple[str, list[Delta]]:
    if path not in changed_paths(repo, commit):
        return path, []
    parent, old_path = repo.parent_tree(commit), path
    if repo.entry(parent, path) is None:
        for change in changes_with_renames(repo, parent, commit.tree):
            if change.path == path:
                old_path = change.old_path
                break
    return old_path, deltas(repo.file(parent, old_path) or b"", repo.file(commit.tree, path) or b"")


def _follow_down(
    stack: Sequence[Commit], history: _History, change: Change, splice: Splice, lines: list[int]
) -> Part:
    owners: list[Oid] = []
    places: dict[Oid, Splice | None] = {}
    place, offset = splice, splice.line - lines[0]
    for commit in reversed(stack):
        if not owners:
            places[commit.oid] = place
        path, edits = history(commit, place.path)
        if path == place.path and not edits:
            continue
        before = [_line_before(line, edits) for line in lines]
        older = [line for line in before if line is not None]
        deleted_between = any(lines[0] < edit.new_start == edit.new_end <= lines[-1] for edit in edits)
        if len(older) < len(lines) or deleted_between:
            owners.append(commit.oid)
        if not older:
            break
        lines, place = older, replace(splice, path=path, line=older[0] + offset)
    return Part(change, splice, tuple(owners), places)


def _line_before(line: int, edits: Sequence[Delta]) -> int | None:
    """None for a line that the edits wrote."""
    last = next((edit for edit in reversed(edits) if edit.new_start <= line), None)
    if last is None:
        return line
    if line < last.new_end:
        return None
    return line + last.old_end - last.new_end


def _whole_file(repo: Repo, stack: Sequence[Commit], change: Change) -> Part:
    owners: list[Oid] = []
    places: dict[Oid, Splice | None] = {}
    for commit in reversed(stack):
        if not owners:
            places[commit.oid] = None
        parent = repo.parent_tree(commit)
        paths = (change.old_path, change.path)
        if any(repo.entry(parent, path) != repo.entry(commit.tree, path) for path in paths):
            owners.append(commit.oid)
    removes_path = change.new is None or change.old_path != change.path
    in_base = bool(stack and repo.entry(repo.parent_tree(stack[0]), change.old_path))
    return Part(change, None, tuple(owners), places, removes_path and in_base)


def with_parts(repo: Repo, commit: Commit, parts: Iterable[Part]) -> Oid:
    """The commit's tree, with those of the parts that have a place in it."""
    placed = ((part.change, part.places[commit.oid]) for part in parts if commit.oid in part.places)
    return with_changes(repo, commit, placed)


def with_changes(repo: Repo, commit: Commit, placed: Iterable[tuple[Change, Splice | None]]) -> Oid:
    entries: dict[str, Entry | None] = {}
    splices: dict[str, list[Splice]] = {}
    for change, splice in placed:
        if splice:
            splices.setdefault(splice.path, []).append(splice)
        else:
            entries = {change.old_path: None} | entries | {change.path: change.new}
    for path, found in splices.items():
        text = repo.file(commit.tree, path) or b""
        entries[path] = rewritten(
            repo, path, repo.entry(commit.tree, path), _apply_splices(text, found)
        ).after
    return repo.edit_tree(commit.tree, entries) if entries else commit.tree


def _apply_splices(text: bytes, splices: Sequence[Splice]) -> bytes:
    size = len(split_lines(text))
    ordered = []
    # A line is replaced before another is inserted above it.
    for splice in sorted(splices, key=lambda splice: not splice.old):
        # What ends the file at the top of the stack may have lines after it here.
        if splice.span.stop < size and splice.new and not splice.new.endswith(b"\n"):
            splice = replace(splice, new=splice.new + b"\n")
        ordered.append(splice)
    return spliced(text, ordered)
