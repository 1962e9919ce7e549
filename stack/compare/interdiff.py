"""How a patch has changed: the difference between the lines that two versions of it add and remove."""

from collections.abc import Sequence

from stack.edits import texts_of, tree_edits
from stack.git.diffs import unified
from stack.git.objects import Oid, is_binary
from stack.git.repo import Repo
from stack.text import decode, split_lines


def interdiff(repo: Repo, old: Sequence[Oid], new: Oid) -> str:
    """As in git range-diff, a line's first sign is the patch's change, and its second the patch's own.

    Context is left out, since upstream's edits there are no change of the patch. `old` were folded into one.
    """
    before, after = _own_lines(repo, old), _own_lines(repo, [new])
    for path in before.keys() - after.keys():
        # Upstream may have moved the file.
        homes = [
            other
            for other in after.keys() - before.keys()
            if other.rpartition("/")[2] == path.rpartition("/")[2]
        ]
        if len(homes) == 1:
            before[homes[0]] = before.pop(path)
    parts = []
    for path in sorted(before.keys() | after.keys()):
        if sorted(split_lines(before.get(path, b""))) != sorted(split_lines(after.get(path, b""))):
            parts.append(f"@@ {path}\n{decode(_changed(before.get(path, b''), after.get(path, b'')))}")
    return "".join(parts)


def _own_lines(repo: Repo, commits: Sequence[Oid]) -> dict[str, bytes]:
    lines: dict[str, bytes] = {}
    for commit in map(repo.commit, commits):
        for edit in tree_edits(repo, repo.parent_tree(commit), commit.tree):
            old, new = texts_of(repo, edit)
            own = (
                f"+(binary {edit.after and edit.after.oid})\n".encode()
                if is_binary(old + new)
                else _changed(old, new)
            )
            lines[edit.path] = lines.get(edit.path, b"") + own
    return lines


def _changed(old: bytes, new: bytes) -> bytes:
    return b"".join(line for line in split_lines(unified(old, new, 0)) if line.startswith((b"+", b"-")))
