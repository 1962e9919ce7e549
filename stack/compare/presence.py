"""The judge: which lines of a change the new base has made too. Verdicts and fates both rest on this."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

from stack.compare.lines import (
    DiffHunk,
    Line,
    essence_of,
    neighbour,
    normalized,
    read_hunks,
    text_of,
    weight,
    words,
    words_in,
)
from stack.compare.places import Version
from stack.compare.upstream import Upstream
from stack.compare.wordings import Wordings, are_alike
from stack.git.diffs import Change, deltas
from stack.git.objects import Entry
from stack.languages.known import kindred_suffixes, language_of, read_source
from stack.languages.source import as_name

_FEWEST_OWN_NAMES, _OWN_NAMES_TAKEN = 3, 0.2
_VERSIONS_KEPT = 16
_DELETIONS_FOLLOWED = 200
_MARKS_OF_A_FILE = 3
_TELLING_SETTING = 10  # letters
_SPOT = 6  # lines
_FRESH_LINES_TRIED = 2000


@dataclass
class Presence:
    made: set[Line] = field(default_factory=set)  # added there too, or gone in every form
    in_place: set[Line] = field(default_factory=set)  # those of them that have a neighbour in common
    nearby: set[Line] = field(default_factory=set)  # added to the same file, in whatever place
    standing: set[Line] = field(default_factory=set)  # removed lines that are still there
    displaced: set[Line] = field(default_factory=set)  # added lines whose surroundings have gone elsewhere


class Judge:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream, self._repo = upstream, upstream.repo
        self._version = functools.lru_cache(_VERSIONS_KEPT)(self._read_version)
        self._wordings = functools.lru_cache(_VERSIONS_KEPT)(self._read_wordings)

    def presence(self, hunks: Sequence[DiffHunk], follow: bool = True) -> Presence:
        """Of the hunks of one commit. `follow` looks for deleted lines in other files, which is slow."""
        found = Presence()
        by_file = defaultdict(list)
        for hunk in hunks:
            by_file[hunk.change].append(hunk)
        for change, own in by_file.items():
            self._judge_file(change, own, found)
        if follow:
            self._follow_deletions(hunks, found)
        return found

    def presence_in_file(self, hunks: Sequence[DiffHunk], old: Entry | None, new: Entry | None) -> Presence:
        """Of the hunks of one file, between two given versions of it."""
        found = Presence()
        if texts := [hunk for hunk in hunks if hunk.edit]:
            change = texts[0].change
            before, now, own = (self._version(change.path, entry) for entry in (old, new, change.new))
            _FileJudge(before, now, own, found).judge(texts)
            self._follow_deletions(texts, found)
        return found

    def has_reworded(self, line: Line) -> bool:
        """Whether upstream added most of a line's words together, in its scope if that is still there."""
        _, old, new = self._sides(line.hunk.change, line.file)
        if old == new:
            return False
        scopes = self._wordings(line.file, old, new)
        is_there = self._version(line.file, new).has_scope(line.place.scope)
        return scopes.get(line.place.scope if is_there else None, Wordings([])).hold_most_of(line)

    def has_gained(self, line: Line, wanted: set[bytes]) -> bool:
        """Whether upstream added any of these words to a line's file."""
        _, old, new = self._sides(line.hunk.change, line.file)
        return old != new and self._wordings(line.file, old, new).get(None, Wordings([])).hold_any(wanted)

    def shares_only_boilerplate(self, lines: Iterable[Line], found: Iterable[Line]) -> bool:
        """Whether a change brings several new names to its files, and upstream has hardly any of them."""
        known = functools.cache(lambda entry: words_in(text_of(self.upstream.repo, entry) or b""))
        own: dict[bytes, dict[str, Line]] = defaultdict(dict)
        for line in (line for line in lines if line.sign == "+" and line.is_code):
            for name in words([line]) - known(line.hunk.change.old):
                own[name].setdefault(line.file, line)
        shared = words(found)
        taken = sum(
            name in shared or any(self.has_gained(line, {name}) for line in firsts.values())
            for name, firsts in own.items()
        )
        return len(own) >= _FEWEST_OWN_NAMES and taken < _OWN_NAMES_TAKEN * len(own)

    def own_work(self, lines: Iterable[Line]) -> list[Line]:
        """The added lines that nobody else would write: not short, no signature, and new to their file."""
        known = functools.cache(
            lambda entry: set(map(normalized, (text_of(self.upstream.repo, entry) or b"").split(b"\n")))
        )
        return [
            line
            for line in lines
            if line.sign == "+" and line.distinctive and line.text not in known(line.hunk.change.old)
            if set(map(as_name, words([line]))).isdisjoint(line.place.scope[-1:])
        ]

    def _sides(self, change: Change, file: str) -> tuple[str, Entry | None, Entry | None]:
        """A file's path in the old base, and what each base has of it."""
        upstream = self.upstream
        old_path = change.old_path if upstream.entries(change.old_path)[0] else file
        old, new = upstream.entries(old_path)[0], upstream.entries(file)[1]
        if change.old_path != change.path and not new:
            new = upstream.entries(change.path)[1]
        return old_path, old, new

    def _judge_file(self, change: Change, hunks: Sequence[DiffHunk], found: Presence) -> None:
        file = hunks[0].lines[0].file
        old_path, old, new = self._sides(change, file)
        lines = [line for hunk in hunks for line in hunk.lines]
        if old == new and old_path == file and change.old_path == change.path:
            found.standing.update(line for line in lines if line.sign == "-")
            found.displaced.update(line for line in lines if old is None and change.old is None)
            return
        if new == change.new and change.path == file:
            found.made.update(lines)
            found.in_place.update(lines)
            return
        facts = [line for line in lines if line.is_fact]
        if facts:
            theirs = read_hunks(self._repo, Change(old_path, file, old, new), file, whole=True)
            made = {line.key for hunk in theirs for line in hunk.lines if line.is_fact}
            found.made.update(line for line in facts if line.key in made)
            found.in_place.update(line for line in facts if line.key in made)
        texts = [hunk for hunk in hunks if hunk.edit]
        if texts:
            before, now, own = (self._version(file, entry) for entry in (old, new, change.new))
            _FileJudge(before, now, own, found).judge(texts)

    def _follow_deletions(self, hunks: Sequence[DiffHunk], found: Presence) -> None:
        """What a patch mainly deletes is not gone if upstream moved it to another file."""
        significant_lines = essence_of(hunks)
        gone = [line for line in significant_lines if line.sign == "-" and line in found.made]
        if 2 * weight(gone) <= weight(significant_lines):
            return
        wanted = ((line, texts) for line in gone if (texts := self._marks_of(line, found)))
        marks = dict(islice(wanted, _DELETIONS_FOLLOWED))
        if not marks:
            return
        # A dependency or a setting may move to a file of any other kind.
        is_code = all(language_of(line.file).is_code for line in marks)
        suffixes = {suffix for line in marks for suffix in kindred_suffixes(line.file)} if is_code else ()
        arrivals = self.upstream.arrivals({text for texts in marks.values() for text in texts}, suffixes)
        moved = {
            line
            for line, texts in marks.items()
            if 2 * sum(bool(arrivals[text].keys() - {line.file}) for text in texts) > len(texts)
        }
        found.made -= moved
        found.in_place -= moved
        found.standing |= moved

    def _marks_of(self, line: Line, found: Presence) -> list[bytes]:
        """What to look for in other files: the line, or for a whole file its longest lines."""
        if not line.is_fact:
            is_telling = line.distinctive or (
                line.weight >= _TELLING_SETTING and not language_of(line.file).is_code
            )
            is_open = line not in found.in_place or self.upstream.entries(line.file)[1] is None
            return [line.shown.strip()] if is_telling and is_open else []
        change = line.hunk.change
        source = self._version(change.old_path, None if change.new else change.old).source
        code = {source.code(number).strip() for number in range(min(len(source.lines), _FRESH_LINES_TRIED))}
        telling = (text for text in code if len(text) >= _TELLING_SETTING and not source.IMPORT.match(text))
        return sorted(telling, key=lambda text: (-len(text), text))[:_MARKS_OF_A_FILE]

    def _read_version(self, path: str, entry: Entry | None) -> Version:
        return Version(read_source(path, text_of(self._repo, entry) or b""), exists=entry is not None)

    def _read_wordings(
        self, path: str, old: Entry | None, new: Entry | None
    ) -> dict[tuple[str, ...] | None, Wordings]:
        """What upstream added to each scope of a file, hunk by hunk; under None, to all of them."""
        before, after = (self._version(path, entry).source for entry in (old, new))
        pieces: dict[tuple[str, ...] | None, list[set[bytes]]] = defaultdict(list)
        for edit in deltas(before.text, after.text):
            by_scope: dict[tuple[str, ...] | None, set[bytes]] = defaultdict(set)
            for number in range(edit.new_start, edit.new_end):
                for scope in (after.place(number).scope, None):
                    by_scope[scope] |= words_in(after.code(number))
            for scope, piece in by_scope.items():
                pieces[scope].append(piece)
        return {scope: Wordings(found) for scope, found in pieces.items()}


class _FileJudge:
    """`own` is the file as the commit leaves it."""

    def __init__(self, old: Version, new: Version, own: Version, found: Presence) -> None:
        self._old, self._new, self._own, self._found = old, new, own, found
        self._claimed: Counter[object] = Counter()  # one line there cannot stand for two of the commit's

    def judge(self, hunks: Sequence[DiffHunk]) -> None:
        for hunk in hunks:
            worded = [line for line in hunk.lines if line.has_words]
            sides = ([line.text for line in side if line.has_words] for side in (hunk.removed, hunk.added))
            if next(sides) == next(sides):
                self._judge_layout(hunk)
                continue
            verdicts = {
                line: self._is_added(line) if line.sign == "+" else self._is_gone(line) for line in worded
            }
            # A line that says nothing by itself goes with the rest of its hunk.
            telling = [verdicts[line] for line in hunk.significant_lines if verdicts.get(line) is not None]
            is_whole = bool(telling) and all(telling)
            self._found.made.update(
                line for line in hunk.lines if verdicts.get(line) or (verdicts.get(line) is None and is_whole)
            )

    def _judge_layout(self, hunk: DiffHunk) -> None:
        """Only blank lines, brackets or indentation change, so the text itself is compared."""
        assert hunk.edit
        lines = self._own.source.lines[max(hunk.edit.new_start - 1, 0) : hunk.edit.new_end + 1]
        run = b"\n%s\n" % b"\n".join(lines)
        old, new = ((b"\n%s\n" % version.source.text).count(run) for version in (self._old, self._new))
        if new > old:
            self._found.made.update(hunk.lines)
            self._found.in_place.update(hunk.lines)

    def _count(self, version: Version, line: Line) -> int:
        return len(list(version.find(line, self._old if version is self._new else version)))

    def _is_added(self, line: Line) -> bool | None:
        """None where it was there all along: a diff may give a hunk one line in place of its twin."""
        there = list(self._new.find(line, self._old))
        if len(self._new.numbers.get(line.text, ())) > len(self._old.numbers.get(line.text, ())):
            self._found.nearby.add(line)
        if not there:
            if self._new.is_displaced(line) and (
                self._old.has_scope(line.place.scope)
                or self._new.departed_anchors(line)
                or not self._new.exists
            ):
                self._found.displaced.add(line)
            return False
        self._claimed[line.key, line.place] += 1
        if len(there) < self._count(self._old, line) + self._claimed[line.key, line.place]:
            return None if len(there) >= self._count(self._own, line) else False
        source = self._new.source
        is_beside = any(
            neighbour(source, n, -1) == line.before or neighbour(source, n, 1) == line.after for n in there
        )
        if is_beside:
            self._found.in_place.add(line)
        return is_beside or line.distinctive or bool(line.place.scope)

    def _is_gone(self, line: Line) -> bool | None:
        """None where the line was never upstream's, or the commit leaves as many of it."""
        before, now = self._count(self._old, line), self._count(self._new, line)
        if not before:
            return None
        self._claimed[line.key, line.place] += 1
        if now > before - self._claimed[line.key, line.place]:
            if now <= self._count(self._own, line):
                return None
            self._found.standing.add(line)
            return False
        if line.hunk.deletes and self._lives_on(line):
            self._found.standing.add(line)
            return False
        if not self._new.is_displaced(line) or (
            not self._own.has_scope(line.place.scope) and self._new.exists
        ):
            self._found.in_place.add(line)
        return True

    def _lives_on(self, line: Line) -> bool:
        """Whether upstream only reworded a deleted line, or put it somewhere else in the file."""
        old, new, own = self._old, self._new, self._own
        had, has, leaves = (len(version.numbers.get(line.text, ())) for version in (old, new, own))
        if line.distinctive and has >= had > leaves:
            return True
        wording, has_scope = words([line]), new.has_scope(line.place.scope)
        scopes = [line.place.scope] if has_scope else [None, line.place.scope[:-1]]
        is_an_item = not new.source.is_code and len(wording) == 1
        for number, replaced in (fresh for scope in scopes for fresh in self._fresh.get(scope, ())):
            text = new.source.code(number) if line.is_code else new.source.lines[number]
            # In the very spot, one word in common is enough.
            is_in_its_spot = line.text in replaced and not wording.isdisjoint(words_in(text))
            if (
                is_in_its_spot
                or are_alike(wording, words_in(text))
                or (is_an_item and wording < words_in(text))
            ):
                return True
        return False

    @functools.cached_property
    def _fresh(self) -> dict[tuple[str, ...] | None, list[tuple[int, frozenset[bytes]]]]:
        """By scope, the lines that only the new base has, each with those in whose place it stands."""
        old, new = self._old.source, self._new.source
        found: dict[tuple[str, ...] | None, list[tuple[int, frozenset[bytes]]]] = defaultdict(list)
        for edit in deltas(old.text, new.text):
            is_small = edit.old_end - edit.old_start <= _SPOT and edit.new_end - edit.new_start <= 2 * _SPOT
            replaced = frozenset(
                map(normalized, old.lines[edit.old_start : edit.old_end] if is_small else ())
            )
            for number in range(edit.new_start, edit.new_end):
                if normalized(new.lines[number]) not in self._own.numbers:
                    scope = new.place(number).scope
                    for key in (scope, *([] if self._old.has_scope(scope) else [None])):
                        if len(found[key]) < _FRESH_LINES_TRIED:
                            found[key].append((number, replaced))
        return found
