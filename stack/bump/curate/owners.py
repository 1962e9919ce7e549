"""Which commits of a stack own the lines that an edit changes.

Each hunk is followed down the stack. Blame would name the commits too, but it misses one that only deleted
lines, and does not say where the hunk belongs in the commits on the way.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from stack.edits import Splice, rewritten, spliced
from stack.git.diffs import Change, Delta, changes_with_renames, deltas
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
            old, new = (self._repo.file(tree, change.path) for tree in (before, after))
            in_place = change.old and change.new and change.old.mode == change.new.mode
            in_place = in_place and change.old_path == change.path
            if not (in_place and old and new is not None) or is_binary(old) or is_binary(new):
                yield _whole_file(self._repo, self._stack, change)
                continue
            old_lines, new_lines = split_lines(old), split_lines(new)
            for start, end, new_start, new_end in deltas(old, new):
                texts = b"".join(old_lines[start:end]), b"".join(new_lines[new_start:new_end])
                # An insertion has no lines of its own, so the two around it count.
                lines = range(start, end) or range(max(start - 1, 0), min(start + 1, len(old_lines)))
                splice = Splice(change.path, start + 1, *texts)
                yield _followed(self._stack, self._history, change, splice, list(lines))

    def line_by_line(self, part: Part) -> list[Part]:
        """For a hunk of which each line replaces one line, as with a rename."""
        if part.splice is None:
            return [part]
        old, new = split_lines(part.splice.old), split_lines(part.splice.new)
        if len(old) != len(new):
            return [part]
        splices = (
            Splice(part.splice.path, line, *texts)
            for line, texts in enumerate(zip(old, new, strict=True), part.splice.line)
        )
        return [_followed(self._stack, self._history, part.change, each, [each.line - 1]) for each in splices]


def _file_change(repo: Repo, commit: Commit, path: str) -> tuple[str, list[Delta]]:
    parent, old_path = repo.parent_tree(commit), path
    if repo.entry(parent, path) == repo.entry(commit.tree, path):
        return path, []
    if repo.entry(parent, path) is None:
        old_path = next(
            (c.old_path for c in changes_with_renames(repo, parent, commit.tree) if c.path == path), path
        )
    return old_path, deltas(repo.file(parent, old_path) or b"", repo.file(commit.tree, path) or b"")


def _followed(
    stack: Sequence[Commit], history: _History, change: Change, splice: Splice, lines: list[int]
) -> Part:
    owners: list[Oid] = []
    places: dict[Oid, Splice | None] = {}
    path, offset = splice.path, splice.line - lines[0]
    for commit in reversed(stack):
        if not lines:
            break
        if not owners:
            places[commit.oid] = replace(splice, path=path, line=lines[0] + offset)
        path, edits = history(commit, path)
        older = [line for line in (_line_before(line, edits) for line in lines) if line is not None]
        deleted_between = any(lines[0] < edit.new_start == edit.new_end <= lines[-1] for edit in edits)
        if len(older) < len(lines) or deleted_between:
            owners.append(commit.oid)
        lines = older
    return Part(change, splice, tuple(owners), places)


def _line_before(line: int, edits: Sequence[Delta]) -> int | None:
    """None for a line that the edits wrote."""
    last = next((edit for edit in reversed(edits) if edit.new_start <= line), None)
    if last is None:
        return line
    return None if line < last.new_end else line + last.old_end - last.new_end


def _whole_file(repo: Repo, stack: Sequence[Commit], change: Change) -> Part:
    owners: list[Oid] = []
    places: dict[Oid, Splice | None] = {}
    for commit in reversed(stack):
        if not owners:
            places[commit.oid] = None
        parent = repo.parent_tree(commit)
        if any(
            repo.entry(parent, path) != repo.entry(commit.tree, path)
            for path in (change.old_path, change.path)
        ):
            owners.append(commit.oid)
    leaves = change.new is None or change.old_path != change.path
    in_base = bool(stack and repo.entry(repo.parent_tree(stack[0]), change.old_path))
    return Part(change, None, tuple(owners), places, leaves and in_base)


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
        size = len(split_lines(text))
        # What ends the file at the top of the stack may have lines after it here.
        ended = (
            replace(each, new=each.new + b"\n")
            if each.span.stop < size and each.new[-1:] not in b"\n"
            else each
            # A line is replaced before another is inserted above it.
            for each in sorted(found, key=lambda each: not each.old)
        )
        entries[path] = rewritten(repo, path, repo.entry(commit.tree, path), spliced(text, ended)).after
    return repo.edit_tree(commit.tree, entries) if entries else commit.tree
