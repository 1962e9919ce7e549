"""How much of a commit the new base's tree has, hunk by hunk."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from stack.git.file_log import Rewrite, Touch, statuses
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.text import decode

_CONTEXT = 2
_TELLING_LENGTH = 20  # shorter lines, such as "return None", turn up in unrelated changes
_WORD = re.compile(rb"[\w\x80-\xff]")
_TEST_PATH = re.compile(
    r"(^|/)(tests?|testing|__tests__|spec|t)/|(^|/)(test_|conftest\.)|[_.](test|spec)s?\.\w+$"
)


@dataclass(frozen=True)
class Piece:
    """One hunk of a commit, held against the new base. Only lines with words count, stripped."""

    path: str
    text: str
    lines: tuple[bytes, ...]  # what it adds; for a hunk that only removes, what it removes
    missing: tuple[bytes, ...]  # those of `lines` that the file in the new base gives no sign of
    adds: bool = True
    in_place: bool = False  # the new base reads as the commit leaves it, neighbouring lines included
    undone: bool = False  # lines that the hunk removes are still there
    displaced: bool = False  # upstream has changed or lacks this place, so the lines may be in another file
    file_gone: bool = False

    @property
    def is_test(self) -> bool:
        return bool(_TEST_PATH.search(self.path))


def is_telling(line: bytes) -> bool:
    return len(line) >= _TELLING_LENGTH


def worded(lines: Iterable[bytes]) -> list[bytes]:
    return [line.strip() for line in lines if _WORD.search(line)]


class _Version:
    """One version of a file, for looking lines up."""

    def __init__(self, content: bytes | None) -> None:
        self.exists = content is not None
        self._text = b"\n" + (content or b"").removesuffix(b"\n") + b"\n"
        self.counts = Counter(map(bytes.strip, self._text.split(b"\n")))

    def holds(self, lines: Sequence[bytes]) -> int:
        return self._text.count(b"\n" + b"\n".join(lines) + b"\n") if lines else 0


class Bases:
    """The old and the new base, to hold commits against."""

    def __init__(self, repo: Repo, old: Oid, new: Oid) -> None:
        self._repo = repo
        self._old, self._new = old, new
        self._changed = statuses(repo, old, new)
        self._versions: dict[tuple[Oid, str], _Version] = {}

    def differ_at(self, path: str) -> bool:
        return path in self._changed

    def may_have(self, touches: Iterable[Touch]) -> bool:
        """Whether upstream changed one of a commit's files, or may have added one under another name."""
        return any(
            self.differ_at(touch.path) or (touch.status == "A" and "A" in self._changed.values())
            for touch in touches
        )

    def pieces(self, commit: Commit, touches: Iterable[Touch]) -> list[Piece]:
        return [piece for touch in touches for piece in self._file_pieces(commit, touch)]

    def _version(self, base: Oid, path: str) -> _Version:
        if (base, path) not in self._versions:
            self._versions[base, path] = _Version(self._repo.file(base, path))
        return self._versions[base, path]

    def _file_pieces(self, commit: Commit, touch: Touch) -> Iterator[Piece]:
        path = touch.path
        changed = self.differ_at(path)
        same = changed and self._repo.entry(commit.oid, path) == self._repo.entry(self._new, path)
        if not touch.rewrites:
            whole = (touch.new_blob.encode(),)
            text = "(a change of mode, or to a file without lines)\n"
            yield Piece(path, text, whole, () if same else whole, in_place=same)
            return
        after = (self._repo.file(commit.oid, path) or b"").removesuffix(b"\n").split(b"\n") if changed else []
        brought, taken = _net_lines(touch)
        for rewrite in touch.rewrites:
            if not any(line.strip() for line in (*rewrite.added, *rewrite.removed)):
                continue
            added = tuple(line for line in worded(rewrite.added) if line in brought)
            removed = tuple(line for line in worded(rewrite.removed) if line in taken)
            lines = added or removed
            piece = Piece(path, _text(rewrite), lines, lines, adds=bool(added))
            if same:
                yield replace(piece, missing=(), in_place=True)
            elif changed:
                yield self._compare(piece, rewrite, after, removed)
            else:
                yield replace(piece, displaced=touch.status == "A")

    def _compare(self, piece: Piece, rewrite: Rewrite, after: list[bytes], removed: Sequence[bytes]) -> Piece:
        old, new = self._version(self._old, piece.path), self._version(self._new, piece.path)
        start, end = rewrite.edit.new_start, rewrite.edit.new_end
        above, below = after[max(start - _CONTEXT, 0) : start], after[end : end + _CONTEXT]
        results = [[*above, *rewrite.added, *below]]
        if worded(rewrite.added) and worded(above):
            results.append([*above, *rewrite.added])
        if worded(rewrite.added) and worded(below):
            results.append([*rewrite.added, *below])
        if new.holds(results[0]) > old.holds(results[0]):
            return replace(piece, missing=(), in_place=True)
        undone = any(0 < old.counts[line] <= new.counts[line] for line in removed)
        if not undone and any(new.holds(run) > old.holds(run) for run in results[1:]):
            return replace(piece, missing=(), in_place=True)
        if not piece.adds:
            return replace(piece, undone=undone)
        return replace(
            piece,
            missing=tuple(line for line in piece.lines if new.counts[line] <= old.counts[line]),
            undone=undone,
            displaced=not new.holds([*above, *rewrite.removed, *below]),
            file_gone=not new.exists,
        )

    def keeps(self, touches: Iterable[Touch]) -> bool:
        """Whether an upstream commit's change lives on in the new base, if only reworked."""
        for touch in touches:
            old, new = self._version(self._old, touch.path), self._version(self._new, touch.path)
            brought, taken = _net_lines(touch)
            if (
                any(new.counts[line] > old.counts[line] for line in brought)
                or any(new.counts[line] < old.counts[line] for line in taken)
                or (not brought and not taken and self.differ_at(touch.path))
            ):
                return True
        return False


def _net_lines(touch: Touch) -> tuple[Counter[bytes], Counter[bytes]]:
    """The lines that a file gains and loses. One that only moves or is indented does neither."""
    added = Counter(worded(line for rewrite in touch.rewrites for line in rewrite.added))
    removed = Counter(worded(line for rewrite in touch.rewrites for line in rewrite.removed))
    return added - removed, removed - added


def _text(rewrite: Rewrite) -> str:
    old_start, old_end, new_start, new_end = rewrite.edit
    old_size, new_size = old_end - old_start, new_end - new_start
    header = f"@@ -{old_start + bool(old_size)},{old_size} +{new_start + bool(new_size)},{new_size} @@\n"
    signed = [*(b"-" + line for line in rewrite.removed), *(b"+" + line for line in rewrite.added)]
    return header + decode(b"\n".join(signed)) + "\n"
