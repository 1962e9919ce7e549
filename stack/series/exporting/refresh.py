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
class ExistingPatch:
    """A patch that the folder already has."""

    entry: Listed  # with the level that it is read at, if one is given
    patch: PatchFile

    @property
    def path_prefix(self) -> str | None:
        """What `format_change` needs to write paths at this patch's level."""
        level, diffs = self.entry.strip, self.patch.diffs
        if level == 0:
            return None
        written = re.search(rb'^(?:\+\+\+|diff --git) "?(?!/dev/null)(\S+)', self.patch.body, re.M)
        path = written[1].decode(errors="replace") if written else ""
        if level is None:
            return None if diffs and path == diffs[0].path else ""
        folders = path.split("/")[1:-1] + ["x"] * level
        return "".join(f"{folder}/" for folder in folders[: level - 1])


def usual_path_prefix(patches: Iterable[ExistingPatch], strip: int | None) -> str | None:
    """The prefix for a new patch: that of the folder's patches if they agree, else one that fits -p."""
    prefixes = {existing.path_prefix for existing in patches if existing.entry.strip == strip}
    if len(prefixes) == 1:
        return prefixes.pop()
    return None if strip == 0 else "x/" * ((strip or 1) - 1)


def fresh_text(
    commit: Commit, patch_id: str, changes: Sequence[FileChange], path_prefix: str | None
) -> bytes:
    diff = b"".join(format_change(change, path_prefix) for change in changes)
    text = format_description(commit, patch_id)
    if diff:
        text += b"\n" + diff
    return text


def still_serves(repo: Repo, commit: Commit, patch: PatchFile) -> bool:
    """Line numbers and blob ids may be stale, as long as the patch leads to the same tree."""
    try:
        return describes(patch, commit) and patched_tree(repo, repo.parent_tree(commit), patch) == commit.tree
    except StackError:
        return False


def refreshed(
    repo: Repo, commit: Commit, patch_id: str, changes: Sequence[FileChange], existing: ExistingPatch
) -> bytes:
    """The first draft that reads back as the commit."""
    entry, path_prefix = existing.entry, existing.path_prefix
    if entry.reverse:
        changes = tree_changes(repo, commit.tree, repo.parent_tree(commit))
    for draft in _drafts(repo, commit, patch_id, changes, existing):
        try:
            (patch,) = parse_patch_file(draft, entry.name, entry.strip)
            if entry.reverse:
                patch = patch.reversed()
            if still_serves(repo, commit, patch):
                return draft
        except (StackError, ValueError):
            continue
    return fresh_text(commit, patch_id, changes, path_prefix)


def _drafts(
    repo: Repo, commit: Commit, patch_id: str, changes: Sequence[FileChange], existing: ExistingPatch
) -> Iterator[bytes]:
    """Texts for the patch, from the one that keeps most of the old text to the one that keeps least."""
    patch = existing.patch
    yield patch.text
    head = patch.cover + patch.preamble + DIFFSTAT.sub(lambda _: _diffstat(repo, commit), patch.notes, 1)
    lead_in = b""
    if found := _LEAD_IN.search(head):
        head, lead_in = head[: found.start()], found[0]
    if not describes(patch, commit):
        head = patch.cover + format_description(commit, patch_id) + b"\n"
    lines = split_lines(patch.body)
    last_diff_end = max((diff.span[1] for diff in patch.diffs), default=0)
    tail = b"".join(lines[last_diff_end:])
    paths = {change.path for change in changes}
    diffs = max(patch.diffs, patch.unstripped, key=lambda diffs: sum(diff.path in paths for diff in diffs))
    path_prefix = existing.path_prefix if diffs is patch.diffs else None
    if not existing.entry.reverse:
        yield head + b"".join(_sections(lines, lead_in, diffs, changes, path_prefix)) + tail
    whole = b"".join(format_change(change, path_prefix) for change in changes)
    yield head + whole + tail
    yield head + whole


def _sections(
    lines: Sequence[bytes],
    lead_in: bytes,
    diffs: Sequence[FileDiff],
    changes: Sequence[FileChange],
    path_prefix: str | None,
) -> Iterator[bytes]:
    """The diff of each file, in the old order. Text between two diffs goes with the second."""
    waiting = {(change.old_path, change.path): change for change in changes}
    at = 0
    for diff in diffs:
        start, end = diff.span
        lead_in += b"".join(lines[at:start])
        at = end
        if change := waiting.pop((diff.old_path, diff.path), None):
            reused = _under_old_header(b"".join(lines[start:end]), diff, change)
            yield lead_in + (reused or format_change(change, path_prefix))
        else:
            yield _LEAD_IN.sub(b"", lead_in)
        lead_in = b""
    yield from (format_change(change, path_prefix) for change in waiting.values())


def _under_old_header(text: bytes, diff: FileDiff, change: FileChange) -> bytes | None:
    """One file's diff under its old header, if that header still holds."""
    before, after = change.contents
    old_mode, new_mode = change.modes
    if diff.binary or diff.starts_from_nothing != (old_mode is None) or diff.deletes != (new_mode is None):
        return None
    if old_mode and new_mode and (diff.new_mode or old_mode) != new_mode:
        return None
    try:
        if apply_hunks(diff.path, before, diff.hunks) == after:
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
