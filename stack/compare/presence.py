"""Which lines of a change the new base has added or removed too. Verdicts and fates both rest on this."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeAlias

from stack.compare.lines import (
    DiffHunk,
    DiffLine,
    added_lines,
    code_lines,
    line_counts,
    lines_in,
    neighbour,
    normalized,
    read_hunks,
    removed_lines,
    significant_lines_of,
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

_FEWEST_OWN_NAMES = 3
_OWN_NAMES_TAKEN = 0.2
_VERSIONS_KEPT = 16
_DELETIONS_FOLLOWED = 200
_MARKS_OF_A_FILE = 3
_TELLING_SETTING = 10  # letters
_SPOT = 6  # lines
_FRESH_LINES_TRIED = 2000

_ScopeOrAny: TypeAlias = tuple[str, ...] | None


@dataclass
class Presence:
    made: set[DiffLine] = field(default_factory=set)  # added there too, or gone in every form
    in_place: set[DiffLine] = field(default_factory=set)  # those of them that have a neighbour in common
    nearby: set[DiffLine] = field(default_factory=set)  # added to the same file, in whatever place
    standing: set[DiffLine] = field(default_factory=set)  # removed lines that are still there
    displaced: set[DiffLine] = field(
        default_factory=set
    )  # added lines whose surroundings have gone elsewhere

    def add_in_place(self, lines: Sequence[DiffLine]) -> None:
        self.made.update(lines)
        self.in_place.update(lines)


class PresenceJudge:
    def __init__(self, upstream: Upstream) -> None:
        self.upstream, self._repo = upstream, upstream.repo
        self._version = functools.lru_cache(_VERSIONS_KEPT)(self._read_version)
        self._wordings = functools.lru_cache(_VERSIONS_KEPT)(self._read_wordings)

    def presence(self, hunks: Sequence[DiffHunk], follow: bool = True) -> Presence:
        """The presence of one commit's hunks. `follow` seeks deleted lines in other files, which is slow."""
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
        """The presence of one file's hunks, between two given versions of the file."""
        found = Presence()
        if text_hunks := [hunk for hunk in hunks if hunk.edit]:
            self._judge_text(text_hunks[0].path, text_hunks, old, new, found)
            self._follow_deletions(text_hunks, found)
        return found

    def has_reworded(self, line: DiffLine) -> bool:
        """Whether upstream added most of a line's words together, in its scope if that is still there."""
        _, old, new = self._sides(line.hunk.change, line.file)
        if old == new:
            return False
        scopes = self._wordings(line.file, old, new)
        is_there = self._version(line.file, new).has_scope(line.place.scope)
        return scopes.get(line.place.scope if is_there else None, Wordings([])).hold_most_of(line)

    def has_gained(self, line: DiffLine, wanted: set[bytes]) -> bool:
        """Whether upstream added any of these words to a line's file."""
        _, old, new = self._sides(line.hunk.change, line.file)
        return old != new and self._wordings(line.file, old, new).get(None, Wordings([])).hold_any(wanted)

    def shares_only_boilerplate(self, lines: Iterable[DiffLine], found: Iterable[DiffLine]) -> bool:
        """Whether a change brings several new names to its files, and upstream has hardly any of them."""
        known = functools.cache(lambda entry: words_in(text_of(self.upstream.repo, entry) or b""))
        own: dict[bytes, dict[str, DiffLine]] = defaultdict(dict)
        for line in code_lines(added_lines(lines)):
            for name in words([line]) - known(line.hunk.change.old):
                own[name].setdefault(line.file, line)
        shared = words(found)
        taken = 0
        for name, first_uses in own.items():
            if name in shared or any(self.has_gained(line, {name}) for line in first_uses.values()):
                taken += 1
        return len(own) >= _FEWEST_OWN_NAMES and taken < _OWN_NAMES_TAKEN * len(own)

    def own_work(self, lines: Iterable[DiffLine]) -> list[DiffLine]:
        """The added lines that nobody else would write: not short, no signature, and new to their file."""
        known = functools.cache(lambda entry: line_counts(text_of(self._repo, entry)))
        own = []
        for line in added_lines(lines):
            if not line.distinctive or line.text in known(line.hunk.change.old):
                continue
            names = set(map(as_name, words([line])))
            if names.isdisjoint(line.place.scope[-1:]):
                own.append(line)
        return own

    def _sides(self, change: Change, file: str) -> tuple[str, Entry | None, Entry | None]:
        """A file's path in the old base, and what each base has of it."""
        upstream = self.upstream
        old_path = change.old_path if upstream.entries(change.old_path)[0] else file
        old, new = upstream.entries(old_path)[0], upstream.entries(file)[1]
        if change.old_path != change.path and not new:
            new = upstream.entries(change.path)[1]
        return old_path, old, new

    def _judge_file(self, change: Change, hunks: Sequence[DiffHunk], found: Presence) -> None:
        lines = lines_in(hunks)
        file = lines[0].file
        old_path, old, new = self._sides(change, file)
        if old == new and old_path == file and change.old_path == change.path:
            found.standing.update(removed_lines(lines))
            if old is None and change.old is None:
                found.displaced.update(lines)
            return
        if new == change.new and change.path == file:
            found.add_in_place(lines)
            return
        if facts := [line for line in lines if line.is_fact]:
            self._judge_facts(facts, Change(old_path, file, old, new), found)
        if text_hunks := [hunk for hunk in hunks if hunk.edit]:
            self._judge_text(file, text_hunks, old, new, found)

    def _judge_facts(self, facts: Sequence[DiffLine], upstream_change: Change, found: Presence) -> None:
        theirs = read_hunks(self._repo, upstream_change, upstream_change.path, whole=True)
        made = {line.key for line in lines_in(theirs) if line.is_fact}
        found.add_in_place([line for line in facts if line.key in made])

    def _judge_text(
        self, path: str, hunks: Sequence[DiffHunk], old: Entry | None, new: Entry | None, found: Presence
    ) -> None:
        own = hunks[0].change.new
        judge = _FileJudge(
            self._version(path, old), self._version(path, new), self._version(path, own), found
        )
        for hunk in hunks:
            judge.judge(hunk)

    def _follow_deletions(self, hunks: Sequence[DiffHunk], found: Presence) -> None:
        """What a patch mainly deletes is not gone if upstream moved it to another file."""
        significant = significant_lines_of(hunks)
        gone = [line for line in removed_lines(significant) if line in found.made]
        if 2 * weight(gone) <= weight(significant):
            return
        marks = {}
        for line in gone:
            if texts := self._marks_of(line, found):
                marks[line] = texts
            if len(marks) == _DELETIONS_FOLLOWED:
                break
        if not marks:
            return
        moved = self._moved_to_other_files(marks)
        found.made -= moved
        found.in_place -= moved
        found.standing |= moved

    def _moved_to_other_files(self, marks: Mapping[DiffLine, list[bytes]]) -> set[DiffLine]:
        """The lines for which most of the marks have arrived in another file."""
        suffixes: set[str] = set()
        # A dependency or a setting may move to a file of any other kind.
        if all(language_of(line.file).is_code for line in marks):
            for line in marks:
                suffixes.update(kindred_suffixes(line.file))
        arrivals = self.upstream.arrivals(set(chain.from_iterable(marks.values())), suffixes)
        moved = set()
        for line, texts in marks.items():
            arrived = [text for text in texts if arrivals[text].keys() - {line.file}]
            if 2 * len(arrived) > len(texts):
                moved.add(line)
        return moved

    def _marks_of(self, line: DiffLine, found: Presence) -> list[bytes]:
        """What to look for in other files: the line, or for a whole file its longest lines."""
        if line.is_fact:
            return self._longest_deleted_lines(line.hunk.change)
        if line in found.in_place and self.upstream.entries(line.file)[1] is not None:
            return []
        if line.distinctive or (line.weight >= _TELLING_SETTING and not language_of(line.file).is_code):
            return [line.shown.strip()]
        return []

    def _longest_deleted_lines(self, change: Change) -> list[bytes]:
        if change.new:
            return []
        source = self._version(change.old_path, change.old).source
        telling = set()
        for number in range(min(len(source.lines), _FRESH_LINES_TRIED)):
            code = source.code(number).strip()
            if len(code) >= _TELLING_SETTING and not source.IMPORT.match(code):
                telling.add(code)
        return sorted(telling, key=lambda code: (-len(code), code))[:_MARKS_OF_A_FILE]

    def _read_version(self, path: str, entry: Entry | None) -> Version:
        return Version(read_source(path, text_of(self._repo, entry) or b""), exists=entry is not None)

    def _read_wordings(self, path: str, old: Entry | None, new: Entry | None) -> dict[_ScopeOrAny, Wordings]:
        """What upstream added to each scope of a file, hunk by hunk; under None, to all of them."""
        before, after = self._version(path, old).source, self._version(path, new).source
        pieces: dict[_ScopeOrAny, list[set[bytes]]] = defaultdict(list)
        for edit in deltas(before.text, after.text):
            by_scope: dict[_ScopeOrAny, set[bytes]] = defaultdict(set)
            for number in range(edit.new_start, edit.new_end):
                for scope in (after.place(number).scope, None):
                    by_scope[scope] |= words_in(after.code(number))
            for scope, piece in by_scope.items():
                pieces[scope].append(piece)
        return {scope: Wordings(found) for scope, found in pieces.items()}


class _FileJudge:
    """Judges the hunks of one file. `old` and `new` are upstream's; `own` is as the commit leaves it."""

    def __init__(self, old: Version, new: Version, own: Version, found: Presence) -> None:
        self._old, self._new, self._own, self._found = old, new, own, found
        self._claimed: Counter[object] = Counter()  # one line there cannot stand for two of the commit's

    def judge(self, hunk: DiffHunk) -> None:
        removed = [line.text for line in hunk.removed if line.has_words]
        added = [line.text for line in hunk.added if line.has_words]
        if removed == added:
            self._judge_layout(hunk)
            return
        answers = {line: self._is_made(line) for line in hunk.lines}
        # A line that says nothing by itself goes with the rest of its hunk.
        telling = {answers[line] for line in hunk.significant_lines} - {None}
        is_whole = telling == {True}
        for line, answer in answers.items():
            if answer or (answer is None and is_whole):
                self._found.made.add(line)

    def _is_made(self, line: DiffLine) -> bool | None:
        """None for a line that says nothing by itself."""
        if not line.has_words:
            return None
        if line.sign == "+":
            return self._is_added(line)
        return self._is_gone(line)

    def _judge_layout(self, hunk: DiffHunk) -> None:
        """Only blank lines, brackets or indentation change, so the text itself is compared."""
        assert hunk.edit
        lines = self._own.source.lines[max(hunk.edit.new_start - 1, 0) : hunk.edit.new_end + 1]
        run = b"\n%s\n" % b"\n".join(lines)
        in_old = (b"\n%s\n" % self._old.source.text).count(run)
        in_new = (b"\n%s\n" % self._new.source.text).count(run)
        if in_new > in_old:
            self._found.add_in_place(hunk.lines)

    def _count(self, version: Version, line: DiffLine) -> int:
        origin = self._old if version is self._new else version
        return len(list(version.find(line, origin)))

    def _is_added(self, line: DiffLine) -> bool | None:
        """None where it was there all along: a diff may give a hunk one line in place of its twin."""
        there = list(self._new.find(line, self._old))
        if self._new.count(line.text) > self._old.count(line.text):
            self._found.nearby.add(line)
        if not there:
            if self._is_displaced(line):
                self._found.displaced.add(line)
            return False
        self._claimed[line.key, line.place] += 1
        if len(there) < self._count(self._old, line) + self._claimed[line.key, line.place]:
            if len(there) >= self._count(self._own, line):
                return None
            return False
        source = self._new.source
        for number in there:
            if neighbour(source, number, -1) == line.before or neighbour(source, number, 1) == line.after:
                self._found.in_place.add(line)
                return True
        return line.distinctive or bool(line.place.scope)

    def _is_displaced(self, line: DiffLine) -> bool:
        if not self._new.is_displaced(line):
            return False
        # A scope that the commit itself made is missing upstream, though nothing has moved.
        had_scope = self._old.has_scope(line.place.scope)
        return had_scope or bool(self._new.departed_anchors(line)) or not self._new.exists

    def _is_gone(self, line: DiffLine) -> bool | None:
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

    def _lives_on(self, line: DiffLine) -> bool:
        """Whether upstream only reworded a deleted line, or put it somewhere else in the file."""
        old, new, own = self._old, self._new, self._own
        if line.distinctive and new.count(line.text) >= old.count(line.text) > own.count(line.text):
            return True
        wording = words([line])
        is_an_item = not new.source.is_code and len(wording) == 1
        for number, replaced in self._fresh_near(line):
            theirs = words_in(new.source.code(number) if line.is_code else new.source.lines[number])
            # In the very spot, one word in common is enough.
            if line.text in replaced and not wording.isdisjoint(theirs):
                return True
            if are_alike(wording, theirs) or (is_an_item and wording < theirs):
                return True
        return False

    def _fresh_near(self, line: DiffLine) -> list[tuple[int, frozenset[bytes]]]:
        """The fresh lines of a line's scope. If that is gone, those of new scopes and of the outer one."""
        scope = line.place.scope
        if self._new.has_scope(scope):
            return self._fresh.get(scope, [])
        return self._fresh.get(None, []) + self._fresh.get(scope[:-1], [])

    @functools.cached_property
    def _fresh(self) -> dict[_ScopeOrAny, list[tuple[int, frozenset[bytes]]]]:
        """By scope, the lines that only the new base has, each with the lines that it replaced.

        The lines of a scope that the old base lacks are under None as well.
        """
        old, new = self._old.source, self._new.source
        found: dict[_ScopeOrAny, list[tuple[int, frozenset[bytes]]]] = defaultdict(list)
        for edit in deltas(old.text, new.text):
            replaced: frozenset[bytes] = frozenset()
            if edit.old_end - edit.old_start <= _SPOT and edit.new_end - edit.new_start <= 2 * _SPOT:
                replaced = frozenset(map(normalized, old.lines[edit.old_start : edit.old_end]))
            for number in range(edit.new_start, edit.new_end):
                if normalized(new.lines[number]) in self._own.numbers:
                    continue
                scope = new.place(number).scope
                if len(found[scope]) < _FRESH_LINES_TRIED:
                    found[scope].append((number, replaced))
                if not self._old.has_scope(scope) and len(found[None]) < _FRESH_LINES_TRIED:
                    found[None].append((number, replaced))
        return found
