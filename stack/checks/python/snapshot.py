"""The Python files of one commit, read only as far as they are needed."""

import copy
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from stack.checks.python.library import Library
from stack.git.diffs import many_changes
from stack.git.objects import Entry, Oid
from stack.languages.python.facts import Outline, Reference, Uses
from stack.languages.python.layout import LINKS, SUFFIXES, Layout
from stack.languages.source import word as whole_word
from stack.storage.words import Words, words_of


class Snapshot:
    def __init__(
        self, library: Library, commit: Oid, files: Mapping[str, Entry], roots: Sequence[str]
    ) -> None:
        self.library = library
        self.commit = commit
        self.files = files
        self.sources: dict[str, Oid] = {}
        for path, entry in files.items():
            if path.endswith(SUFFIXES) and entry.mode not in LINKS:
                self.sources[path] = entry.oid
        self._roots = roots
        self._words: Words | None = None
        self._mentions: dict[str, dict[str, None]] = {}
        self.unread: set[str] = set()  # the files that were asked about and cannot be parsed

    def at(self, commit: Oid) -> "Snapshot":
        """Another commit of the same stack, listed by its difference from this one."""
        files = dict(self.files)
        for change in many_changes(self.library.repo, self.commit, commit):
            if change.new:
                files[change.path] = change.new
            else:
                del files[change.path]
        return Snapshot(self.library, commit, files, self._roots)

    def edited(self, path: str, text: bytes) -> "Snapshot":
        """A copy with one source edited, in memory. Searches of the tree still see the old text."""
        _ = self.layout, self._paths  # worked out first, so that the copy shares them
        other, oid = copy.copy(self), self.library.repo.hold(text)
        other.files = {**self.files, path: self.files[path]._replace(oid=oid)}
        other.sources = {**self.sources, path: oid}
        other.unread = set()
        return other

    @cached_property
    def layout(self) -> Layout:
        return self.library.layout(self.files, self._roots)

    def read(self, path: str) -> bytes:
        entry = self.files.get(path)
        return self.library.read(entry.oid) if entry and entry.is_file else b""

    def outline(self, path: str) -> Outline:
        outline = self.library.outline(self.sources[path])
        if outline.unreadable:
            self.unread.add(path)
        return outline

    def outlines(self, paths: Iterable[str]) -> Iterator[tuple[str, Outline]]:
        listed = list(paths)
        self.library.load_outlines(self.sources[path] for path in listed)
        return ((path, self.outline(path)) for path in listed)

    def uses(self, path: str) -> Uses:
        return self.library.uses(self.sources[path]) if path in self.sources else Uses()

    def has_reference(self, path: str, wanted: Reference) -> bool:
        return any(reference == wanted for reference, _ in self.uses(path).references)

    def load_uses(self, paths: Iterable[str]) -> None:
        """Parse these sources side by side, which is quicker than one by one on use."""
        self.library.load_uses(self.sources[path] for path in paths)

    def index(self) -> Words:
        """It is built on first use, on all cores that are free."""
        self._words = self._words or words_of(self.library.repo, self._paths)
        return self._words

    @cached_property
    def _paths(self) -> dict[Oid, list[str]]:
        paths: dict[Oid, list[str]] = {}
        for path, oid in self.sources.items():
            paths.setdefault(oid, []).append(path)
        return paths

    def mentioning(self, phrase: str) -> Collection[str]:
        """The files that have these whole words, even in a comment."""
        if phrase not in self._mentions:
            needle = phrase.encode("utf-8", "surrogateescape")
            self._mentions[phrase] = dict.fromkeys(sorted(self._search(needle)))
        return self._mentions[phrase]

    def _search(self, needle: bytes) -> list[str]:
        paths: list[str] = []
        is_exact = self.index().is_exact(needle)
        for oid in self.index().may_hold(needle) if needle else ():
            if is_exact or whole_word(needle).search(self.library.read(oid)):
                paths += self._paths[oid]
        return paths

    def mentions(self, path: str, phrase: str) -> bool:
        if phrase in self._mentions:
            return path in self._mentions[phrase]
        return bool(whole_word(phrase.encode("utf-8", "surrogateescape")).search(self.read(path)))

    def has_attribute(self, name: str) -> bool:
        """Whether the word follows a dot anywhere."""
        return bool(self.mentioning(f".{name}"))

    def matching(self, word: str, pattern: re.Pattern[bytes], *also: str) -> Iterator[str]:
        """The files in which `has_line` holds, and which mention one of `also`, if any is given."""
        for path in self.mentioning(word):
            is_near = not also or any(path in self.mentioning(other) for other in also)
            if is_near and self.library.has_line(self.sources[path], word, pattern):
                yield path

    def deriving(self, name: str) -> list[str]:
        """For a class's name, the files that may hold a subclass."""
        paths, needle = self.mentioning(name), name.encode()
        bases = self.library.base_words([self.sources[path] for path in paths])
        return [path for path in paths if needle in bases[self.sources[path]]]
