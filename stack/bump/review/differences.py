"""Where a tree differs from git's own merge, and what such a difference throws away."""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from stack.compare.lines import has_words, words_in
from stack.git.diffs import Delta, deltas, many_changes, unified
from stack.git.markers import Hunk, Segment
from stack.git.merge import Merge
from stack.git.objects import EXECUTABLE, FOLDER, SUBMODULE, Entry, Oid, is_binary
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.storage.cache import cache_of
from stack.text import decode, split_lines

_CONTEXT = 3  # lines
_SETTING = re.compile(rb"[^=:]+(?=[=:])")


@dataclass(frozen=True)
class Difference:
    """Some lines of a file. Where git merged them cleanly, both sides are what git made of them."""

    path: str
    sides: Hunk
    result: bytes
    line: int = 1
    symbol: str | None = None
    above: bytes = b""
    below: bytes = b""
    is_whole_file: bool = False

    @property
    def is_conflict(self) -> bool:
        return self.sides.upstream != self.sides.fork

    @property
    def diff(self) -> str:
        """From upstream's side, or from git's clean merge, to the result."""
        before, after = (self.above + text + self.below for text in (self.sides.upstream, self.result))
        return decode(unified(before, after))

    @property
    def content(self) -> tuple[object, ...]:
        """What stays the same from one bump to the next, unless somebody changes these lines."""
        # New lines may mean something else in another place.
        anchor = [] if self.is_conflict or self.sides.upstream else split_lines(self.above)[-1:]
        base = self.sides.base if self.is_conflict else b""
        return self.path, self.symbol, self.sides.upstream, base, self.sides.fork, self.result, anchor

    @functools.cached_property
    def lines(self) -> set[bytes]:
        """Those that play a part in it, by which two views of one change are matched."""
        sides = self.sides
        if self.is_whole_file:
            found = _changed(sides.base, sides.fork) | _changed(sides.upstream, self.result)
        elif self.is_conflict:
            versions = [_line_set(text) for text in (sides.upstream, sides.base, sides.fork, self.result)]
            everything = set.union(*versions)
            found = everything - set.intersection(*versions) or everything
        else:
            found = _line_set(sides.upstream) | _line_set(self.result)
        return set(filter(has_words, found)) or found

    @property
    def unexplained_by_the_sides(self) -> set[bytes]:
        """The lines that keeping both sides' changes would not have added or removed."""
        upstream, fork, result = map(_line_set, (self.sides.upstream, self.sides.fork, self.result))
        base = _line_set(self.sides.base) if self.is_conflict else upstream
        both = (upstream & fork) | (upstream - base) | (fork - base)
        return set(filter(has_words, both ^ result))

    def lost_lines(self, elsewhere: set[bytes]) -> list[bytes]:
        """What it throws away of the patch, or of what upstream added. `elsewhere` are lines that moved."""
        sides = self.sides
        lost = _lost_of(sides.fork, sides.upstream, self, elsewhere)
        lost += _lost_of(sides.upstream, sides.fork, self, elsewhere)
        base, fork, result = map(_worded, (sides.base, sides.fork, self.result))
        # A line that was deleted, and that is back.
        lost += [line for text, line in base.items() if text in result and text not in fork]
        return list(dict.fromkeys(lost))


def ids_of(differences: Iterable[Difference]) -> Iterator[str]:
    """Differences with the same content are told apart by their order."""
    seen: Counter[str] = Counter()
    for difference in differences:
        key = ascii(difference.content)
        yield content_id(key, seen[key])
        seen[key] += 1


def content_id(*content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:12]


class Differ:
    """`base` and `production` are the old stack, which tells the lines that a side added from the rest."""

    def __init__(self, repo: Repo, base: Oid, production: Oid) -> None:
        self._repo, self._base, self._production = repo, base, production

    def from_merge(self, merge: Merge, tree: Oid) -> list[Difference]:
        unmerged = {file.path: file for file in merge.unmerged}
        changed = {change.path for change in many_changes(self._repo, merge.tree, tree)}
        found: list[Difference] = []
        for path in sorted(changed | unmerged.keys()):
            merged, result = self._file(merge.tree, path), self._file(tree, path)
            file = unmerged.get(path)
            if file is None:
                found += self.of_edit(path, merged, result)
            elif file.segments and result:
                found += self._in_file(path, file.segments, self._text(result))
                found += self._of_mode(path, merged, result)
            else:
                found.append(self.of_whole_file(path, (file.upstream, file.base, file.fork), result))
        return found

    def of_edit(self, path: str, before: Entry | None, after: Entry | None) -> list[Difference]:
        def compare() -> list[Difference]:
            found = self._in_file(path, [self._text(before)], self._text(after))
            return found + self._of_mode(path, before, after)

        question = ("edit", self._base, self._production, path, before, after)
        return cache_of(self._repo).remembered(question, list[Difference], compare)

    def of_whole_file(self, path: str, sides: Sequence[Entry | None], result: Entry | None) -> Difference:
        """For a conflict that has no hunks. `sides` are upstream's file, the base's and the fork's."""
        upstream, base, fork = (_mode_line(side) + self._text(side) for side in sides)
        return Difference(
            path, Hunk(upstream, base, fork), _mode_line(result) + self._text(result), is_whole_file=True
        )

    def _in_file(self, path: str, segments: Sequence[Segment], result: bytes) -> list[Difference]:
        rows: list[Segment] = []
        for segment in segments:
            rows += [segment] if isinstance(segment, Hunk) else split_lines(segment)
        # No text has a NUL, so a conflict matches no line of the result.
        merged = b"".join(b"\0\n" if isinstance(row, Hunk) else row for row in rows)
        lines, source = split_lines(result), read_source(path, result)
        old = split_lines(self._text(self._file(self._base, path)))
        deleted = set(old).difference(split_lines(self._text(self._file(self._production, path))))
        deleted.update(Counter(old) - Counter(split_lines(merged)))  # by upstream too
        old_lines, found = set(old), []
        for start, end, new_start, new_end in _joined(deltas(merged, result), lines):
            text = b"".join(lines[new_start:new_end])
            symbol = source.symbol(min(new_start, len(lines) - 1)) if lines else None
            above = b"".join(lines[max(new_start - _CONTEXT, 0) : new_start])
            below = b"".join(lines[new_end : new_end + _CONTEXT])
            sides = _sides(rows[start:end], text, old_lines, deleted)
            found.append(Difference(path, sides, text, new_start + 1, symbol, above, below))
        return found

    def _of_mode(self, path: str, before: Entry | None, after: Entry | None) -> list[Difference]:
        old, new, base = map(_mode_line, (before, after, self._file(self._base, path)))
        return [Difference(path, Hunk(old, base, old), new)] if after and old != new else []

    def _file(self, tree: Oid, path: str) -> Entry | None:
        entry = self._repo.entry(tree, path)
        return None if entry is None or entry.mode == FOLDER else entry

    def _text(self, entry: Entry | None) -> bytes:
        """What has no lines is one line that names it."""
        if entry is None:
            return b""
        if entry.mode == SUBMODULE:
            return b"(submodule at %s)\n" % entry.oid.encode()
        if self._repo.is_huge(entry):
            return b"(large file %s)\n" % entry.oid.encode()
        text = self._repo.read(entry.oid)
        if not entry.is_file:
            return b"(link to %s)\n" % text
        return b"(binary %s)\n" % entry.oid.encode() if is_binary(text) else text or b"(empty file)\n"


def _sides(rows: Sequence[Segment], result: bytes, old: set[bytes], deleted: set[bytes]) -> Hunk:
    """`old` are the lines of the old base's file, and `deleted` those of them that either side took out."""
    if any(isinstance(row, Hunk) for row in rows):
        hunks = [row if isinstance(row, Hunk) else Hunk(row, row, row) for row in rows]
        upstream = b"".join(hunk.upstream for hunk in hunks)
        base = b"".join(hunk.base for hunk in hunks)
        return Hunk(upstream, base, b"".join(hunk.fork for hunk in hunks))
    merged = [row for row in rows if isinstance(row, bytes)]
    kept = [line for line in merged if line in old]
    restored = [line for line in split_lines(result) if line in deleted]
    return Hunk(b"".join(merged), b"".join(kept + restored), b"".join(merged))


def _mode_line(entry: Entry | None) -> bytes:
    return b"(executable)\n" if entry and entry.mode == EXECUTABLE else b""


def _joined(found: Sequence[Delta], lines: Sequence[bytes]) -> list[Delta]:
    """A blank line or a bracket that happens to match does not cut a difference in two."""
    joined: list[Delta] = []
    for delta in found:
        between = lines[joined[-1].new_end : delta.new_start] if joined else []
        if joined and len(between) <= _CONTEXT and not any(map(has_words, between)):
            joined[-1] = joined[-1]._replace(old_end=delta.old_end, new_end=delta.new_end)
        else:
            joined.append(delta)
    return joined


def _line_set(text: bytes) -> set[bytes]:
    return set(text.splitlines())


def _changed(old: bytes, new: bytes) -> set[bytes]:
    before, after = split_lines(old), split_lines(new)
    lines = []
    for delta in deltas(old, new):
        lines += before[delta.old_start : delta.old_end] + after[delta.new_start : delta.new_end]
    return _line_set(b"\n".join(lines))


def _worded(text: bytes) -> dict[bytes, bytes]:
    """The lines that say something, by their stripped text."""
    return {line.strip(): line for line in text.splitlines() if has_words(line)}


def _lost_of(side: bytes, other_side: bytes, difference: Difference, elsewhere: set[bytes]) -> list[bytes]:
    """The lines that one side added, and of which the result has no version."""
    base, own, other, result = map(_worded, (difference.sides.base, side, other_side, difference.result))
    missing = [text for text in own if text not in base and text not in result and text not in elsewhere]
    new = [text for text in result if text not in base and text not in own]
    # Two values for one name are versions of one line, and so are two replacements for one line of the base.
    spare = len(base.keys() - own.keys() - other.keys())
    by_name = {name[0].strip(): text for text in new if (name := _SETTING.match(text))}
    for text in list(missing):
        if (name := _SETTING.match(text)) and (version := by_name.pop(name[0].strip(), None)):
            missing.remove(text)
            new.remove(version)
            spare -= 1
    written_anew = [text for text in new if text not in other]
    versions = len(written_anew) + max(min(spare, len(new) - len(written_anew)), 0)
    words = words_in(b" ".join(new))
    likeliest_first = sorted(missing, key=lambda text: -len(words_in(text) & words) / len(words_in(text)))
    excused = set(likeliest_first[:versions])
    return [own[text] for text in missing if text not in excused]
