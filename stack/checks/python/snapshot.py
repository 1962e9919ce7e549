"""The Python files of one commit, read only as far as they are needed."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from stack.checks.python.layout import LINKS, SUFFIXES, Layout
from stack.checks.python.library import Library
from stack.git.diffs import changes
from stack.git.objects import Entry, Oid
from stack.languages.python.facts import Outline, Uses, Words
from stack.languages.python.words import WordIndex, mentions


class Snapshot:
    def __init__(
        self, library: Library, commit: Oid, files: Mapping[str, Entry], roots: Sequence[str]
    ) -> None:
        self.library = library
        self.commit = commit
        self.files = files
        self.sources = {
            path: entry.oid
            for path, entry in files.items()
            if path.endswith(SUFFIXES) and entry.mode not in LINKS
        }
        self._roots = roots
        self._mentions: dict[str, list[str]] = {}

    def at(self, commit: Oid) -> "Snapshot":
        """Another commit of the same stack, listed by its difference from this one."""
        files = dict(self.files)
        for change in changes(self.library.repo, self.commit, commit):
            if change.new:
                files[change.path] = change.new
            else:
                del files[change.path]
        return Snapshot(self.library, commit, files, self._roots)

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.files, self._roots)

    def read(self, path: str) -> bytes:
        entry = self.files.get(path)
        return self.library.repo.read(entry.oid) if entry and entry.is_file else b""

    def outline(self, path: str) -> Outline:
        return self.library.outline(self.sources[path])

    def outlines(self, paths: Iterable[str]) -> Iterator[tuple[str, Outline]]:
        listed = list(paths)
        self.library.load_outlines(self.sources[path] for path in listed)
        return ((path, self.outline(path)) for path in listed)

    def uses(self, path: str) -> Uses:
        return self.library.uses(self.sources[path]) if path in self.sources else Uses()

    @cached_property
    def words(self) -> dict[str, Words]:
        by_blob = self.library.words(self.sources.values())
        return {path: by_blob[oid] for path, oid in self.sources.items()}

    def mentioning(self, word: str) -> list[str]:
        if word not in self._mentions:
            self._mentions[word] = self._index.mentioning(word)
        return self._mentions[word]

    @cached_property
    def _index(self) -> WordIndex:
        return WordIndex(self.words)

    def matching(self, word: str, pattern: re.Pattern[bytes], *also: str) -> Iterator[str]:
        """The files in which `has_line` holds, and which mention one of `also`, if any is given."""
        for path in self.mentioning(word):
            is_near = not also or any(mentions(self.words[path], other) for other in also)
            if is_near and self.library.has_line(self.sources[path], word, pattern):
                yield path

    @cached_property
    def with_stars(self) -> list[str]:
        return [path for path, words in self.words.items() if words.has_star]

    @cached_property
    def attributes(self) -> set[bytes]:
        """Every word that follows a dot somewhere."""
        return set(b"".join([words.attributes for words in self.words.values()]).split())

    @cached_property
    def deriving(self) -> dict[bytes, list[str]]:
        """For a class's name, the files that may hold a subclass."""
        paths = defaultdict(list)
        for path, words in self.words.items():
            for base in words.bases:
                paths[base].append(path)
        return dict(paths)
