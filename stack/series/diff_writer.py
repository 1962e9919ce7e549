"""A commit's change as a git diff whose bytes depend on no setting, and on no line outside its hunks."""

from stack.git.diffs import Change, changes_with_renames, unified
from stack.git.objects import Commit, Entry, is_binary
from stack.git.repo import Repo
from stack.series.binary import format_literal
from stack.series.commits import entry_file
from stack.series.paths import quote


def format_diff(repo: Repo, commit: Commit) -> bytes:
    parts = []
    for change in changes_with_renames(repo, repo.parent_tree(commit), commit.tree):
        old, new = change.old, change.new
        if old and new and old.mode != new.mode and not (old.is_file and new.is_file):
            # A file that becomes a symlink, or the like, is deleted and then added.
            parts.append(_file_diff(repo, Change(change.old_path, change.old_path, old, None)))
            parts.append(_file_diff(repo, Change(change.path, change.path, None, new)))
        else:
            parts.append(_file_diff(repo, change))
    return b"".join(parts)


def _file_diff(repo: Repo, change: Change) -> bytes:
    old, new = change.old, change.new
    old_name, new_name = quote(f"a/{change.old_path}"), quote(f"b/{change.path}")
    head = b"diff --git %s %s\n%s" % (old_name, new_name, _mode_lines(old, new).encode())
    if change.old_path != change.path:
        head += b"rename from %s\nrename to %s\n" % (quote(change.old_path), quote(change.path))
    if old and new and old.oid == new.oid:
        return head
    before, after = (entry_file(repo, side).content if side else b"" for side in (old, new))
    binary = is_binary(before) or is_binary(after)
    # The ids of an edited text file would change whenever upstream touches any line of it.
    if binary or not (old and new and old.is_file):
        ids = "..".join(side.oid if side else "0" * repo.oid_length for side in (old, new))
        head += f"index {ids}{f' {old.mode}' if old and new and old.mode == new.mode else ''}\n".encode()
    if binary:
        return head + b"GIT binary patch\n" + format_literal(after) + format_literal(before)
    if before == after:
        return head
    names = (old_name if old else b"/dev/null", new_name if new else b"/dev/null")
    return head + b"--- %s\n+++ %s\n" % names + unified(before, after)


def _mode_lines(old: Entry | None, new: Entry | None) -> str:
    if old and new:
        return f"old mode {old.mode}\nnew mode {new.mode}\n" if old.mode != new.mode else ""
    return f"new file mode {new.mode}\n" if new else f"deleted file mode {old.mode}\n" if old else ""
