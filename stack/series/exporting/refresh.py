"""A commit as a patch, with as much of that patch's earlier text as is still true."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from stack.errors import StackError
from stack.git.diffs import unified
from stack.git.objects import Commit, is_binary
from stack.git.repo import Repo
from stack.series.applying.hunks import HunkMismatch, apply_hunks
from stack.series.commits import patched_tree
from stack.series.format.description import describes, format_description
from stack.series.format.diff_writer import FileChange, blob_ids, format_change, tree_changes
from stack.series.format.model import FileDiff, PatchFile
from stack.series.format.order import Listed
from stack.series.format.patch_parser import DIFFSTAT, parse_patch_file
from stack.text import split_lines

_LEAD_IN = re.compile(rb"(?:^(?:Index: |={10,}$|diff -).*\n){1,3}\Z", re.M)
_IDS = re.compile(rb"(?<=^index )([0-9a-f]+)\.\.[0-9a-f]+", re.M)


@dataclass(frozen=True)
class Kept:
    """A patch that a folder has."""

    entry: Listed  # with the level that it is read at, if one is given
    patch: PatchFile

    @property
    def above(self) -> str | None:
        """Its level, as `format_change` takes it."""
        level, diffs = self.entry.strip, self.patch.diffs
        if level == 0:
            return None
        written = re.search(rb'^(?:\+\+\+|diff --git) "?(?!/dev/null)(\S+)', self.patch.body, re.M)
        parts = written[1].decode(errors="replace").split("/") if written else []
        if level is None:
            return None if diffs and "/".join(parts) == diffs[0].path else ""
        return "".join(f"{part}/" for part in [*parts[1:-1], *"x" * level][: level - 1])


def usual_level(patches: Iterable[Kept], strip: int | None) -> str | None:
    """For a new patch: that of the folder's patches, if they agree; else the one that -p gives."""
    levels = {kept.above for kept in patches if kept.entry.strip == strip}
    if len(levels) == 1:
        return levels.pop()
    return None if strip == 0 else "x/" * ((strip or 1) - 1)


def fresh_text(commit: Commit, patch_id: str, changes: Sequence[FileChange], above: str | None) -> bytes:
    diff = b"".join(format_change(change, above) for change in changes)
    return format_description(commit, patch_id) + (b"\n" + diff if diff else b"")


def still_serves(repo: Repo, commit: Commit, patch: PatchFile) -> bool:
    """Line numbers and blob ids may be stale, as long as the patch leads to the same tree."""
    try:
        return describes(patch, commit) and patched_tree(repo, repo.parent_tree(commit), patch) == commit.tree
    except StackError:
        return False


def refreshed(repo: Repo, commit: Commit, patch_id: str, changes: Sequence[FileChange], kept: Kept) -> bytes:
    """The first draft that reads back as the commit."""
    entry, above = kept.entry, kept.above
    if entry.reverse:
        changes = tree_changes(repo, commit.tree, repo.parent_tree(commit))
    for draft in _drafts(repo, commit, patch_id, changes, kept):
        try:
            (patch,) = parse_patch_file(draft, entry.name, entry.strip)
            if still_serves(repo, commit, patch.reversed() if entry.reverse else patch):
                return draft
        except (StackError, ValueError):
            continue
    return fresh_text(commit, patch_id, changes, above)


def _drafts(
    repo: Repo, commit: Commit, patch_id: str, changes: Sequence[FileChange], kept: Kept
) -> Iterator[bytes]:
    """From the one that keeps most, to the one that keeps least."""
    patch = kept.patch
    yield patch.text
    head = patch.cover + patch.preamble + DIFFSTAT.sub(lambda _: _diffstat(repo, commit), patch.notes, 1)
    found = _LEAD_IN.search(head)
    head, lead_in = (head[: found.start()], found[0]) if found else (head, b"")
    if not describes(patch, commit):
        head = patch.cover + format_description(commit, patch_id) + b"\n"
    lines = split_lines(patch.body)
    tail = b"".join(lines[max((diff.span[1] for diff in patch.diffs), default=0) :])
    paths = {change.path for change in changes}
    diffs = max(patch.diffs, patch.unstripped, key=lambda diffs: sum(diff.path in paths for diff in diffs))
    above = kept.above if diffs is patch.diffs else None
    if not kept.entry.reverse:
        yield head + b"".join(_sections(lines, lead_in, diffs, changes, above)) + tail
    whole = b"".join(format_change(change, above) for change in changes)
    yield head + whole + tail
    yield head + whole


def _sections(
    lines: Sequence[bytes],
    lead_in: bytes,
    diffs: Sequence[FileDiff],
    changes: Sequence[FileChange],
    above: str | None,
) -> Iterator[bytes]:
    """The diff of each file, in the old order. Text between two diffs goes with the second."""
    waiting = {(change.old_path, change.path): change for change in changes}
    at = 0
    for diff in diffs:
        start, end = diff.span
        lead_in, at = lead_in + b"".join(lines[at:start]), end
        if change := waiting.pop((diff.old_path, diff.path), None):
            yield lead_in + (
                _with_hunks(b"".join(lines[start:end]), diff, change) or format_change(change, above)
            )
        else:
            yield _LEAD_IN.sub(b"", lead_in)
        lead_in = b""
    yield from (format_change(change, above) for change in waiting.values())


def _with_hunks(text: bytes, diff: FileDiff, change: FileChange) -> bytes | None:
    """One file's diff under its old header, if that header still holds."""
    before, after = change.contents
    old, new = (side.file.mode if side else None for side in (change.old, change.new))
    is_alike = (diff.starts_from_nothing, diff.deletes) == (old is None, new is None)
    if not is_alike or (old and new and (diff.new_mode or old) != new) or diff.binary:
        return None
    try:
        if apply_hunks(before, diff.hunks) == after:
            return text
    except HunkMismatch:
        pass
    if not diff.hunks or before == after or is_binary(before) or is_binary(after):
        return None
    header = text[: text.index(b"\n@@ -") + 1]
    return _IDS.sub(lambda ids: blob_ids(change, len(ids[1])).encode(), header) + unified(before, after)


def _diffstat(repo: Repo, commit: Commit) -> bytes:
    """As git format-patch writes it."""
    return repo.git.run(
        "diff-tree", "-r", "-M", "--stat=72", "--summary", repo.parent_tree(commit), commit.tree
    )
