"""One language's files in one commit."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from stack.checks.parsed.library import Library
from stack.git.objects import Entry, Oid
from stack.git.remotes import prefetch
from stack.languages.parsed.facts import Facts
from stack.storage.words import Words, words_of

_MOST_BYTES_SEARCHED = 30_000_000
_QUOTED_FILE = re.compile(rb'include\s*"(?:[^"\n]*/)?([^"/\n]+)"')

_Key = TypeVar("_Key", bound=str)


class Tree:
    def __init__(self, library: Library, commit: Oid, files: Mapping[str, Entry]) -> None:
        self.library, self.language, self.commit, self.files = library, library.language, commit, files
        suffixes, vendored = self.language.suffixes, self.language.VENDORED
        self.sources: dict[str, Oid] = {}
        for path, entry in files.items():
            if path.endswith(suffixes) and entry.is_file and not (vendored and vendored in f"/{path}"):
                self.sources[path] = entry.oid
        prefetch(library.repo, commit, self.sources.values(), suffixes)
        library.measure(self.sources.values())
        self._held_by: dict[str, list[str]] = {}
        self._words: Words | None = None
        self._quoted: dict[str, set[bytes]] = {}
        self._compiled: dict[str, bool] = {}
        self._families: dict[str, dict[str, list[str]]] = {}

    def facts(self, path: str) -> Facts:
        return self.library.facts(path, self.sources[path]) if path in self.sources else Facts()

    def load(self, paths: Iterable[str]) -> None:
        self.library.load({path: self.sources[path] for path in paths if path in self.sources})

    def is_readable(self, path: str) -> bool:
        return path in self.sources and self.library.is_readable(self.sources[path])

    def is_compiled(self, path: str) -> bool:
        if path not in self._compiled:
            self._compiled[path] = True  # where files name each other in a circle
            self._compiled[path] = self.language.is_compiled(path, self)
        return self._compiled[path]

    def read(self, path: str) -> bytes:
        entry = self.files.get(path)
        return self.library.read(entry.oid) if entry and entry.is_file else b""

    def named(self, ending: str) -> Sequence[str]:
        alike = self._by_name.get(posixpath.basename(ending), ())
        return [path for path in alike if path == ending or path.endswith(f"/{ending}")]

    def within(self, folder: str) -> Sequence[str]:
        return self._by_folder.get(folder, ())

    def holders(self, name: str) -> list[str]:
        """The files that have the word, even in a comment. The smallest come first."""
        if name not in self._held_by:
            oids = self.library.holders(self.index(), self._by_blob, name)
            sizes, sources = self.library.sizes, self.sources
            self._held_by[name] = sorted(self._paths_of(oids), key=lambda path: (sizes[sources[path]], path))
        return self._held_by[name]

    def cheapest_first(self, paths: Sequence[str]) -> list[str]:
        """Those that are parsed already come first. No answer may depend on that order."""
        return sorted(paths, key=lambda path: self.sources.get(path) not in self.library.parsed)

    def includes(self, path: str, other: str) -> bool:
        if path not in self._quoted:
            self._quoted[path] = set(_QUOTED_FILE.findall(self.read(path)))
        return os.fsencode(posixpath.basename(other)) in self._quoted[path]

    def family(self, name: str) -> dict[str, list[str]]:
        """A type and all that it takes members from, each with the files that declare it."""
        if name not in self._families:
            found: dict[str, list[str]] = {}
            pending = [name]
            while pending:
                current = pending.pop()
                if current in found:
                    continue
                found[current] = []
                for path in self._possible_declarers(current):
                    types = self.facts(path).types
                    if current in types:
                        found[current].append(path)
                        pending += types[current]
            self._families[name] = found
        return self._families[name]

    def _possible_declarers(self, name: str) -> list[str]:
        """None of a name that is so common that it says nothing about a type."""
        holders = self.holders(name)
        if sum(self.library.sizes[self.sources[path]] for path in holders) > _MOST_BYTES_SEARCHED:
            return []
        found = [path for path in holders if self.library.may_declare(self.sources[path], name)]
        self.load(found)
        return sorted(found)

    def family_files(self, name: str) -> list[str]:
        paths = []
        for declaring in self.family(name).values():
            paths += declaring
        return list(dict.fromkeys(paths))

    def declaring(self, name: str) -> list[str]:
        """The files that declare a type. There are none unless it is the project's own."""
        return self.family(name)[name]

    def index(self) -> Words:
        """It is built on first use, on all cores that are free."""
        self._words = self._words or words_of(self.library.repo, self._by_blob)
        return self._words

    def _paths_of(self, oids: Iterable[Oid]) -> list[str]:
        paths: list[str] = []
        for oid in oids:
            paths += self._by_blob.get(oid, ())
        return paths

    @cached_property
    def _by_blob(self) -> dict[Oid, list[str]]:
        return _grouped((oid, path) for path, oid in self.sources.items())

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _grouped((path.rpartition("/")[2], path) for path in self.files)

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        return _grouped((path.rpartition("/")[0], path) for path in self.sources)


def _grouped(pairs: Iterable[tuple[_Key, str]]) -> dict[_Key, list[str]]:
    groups: dict[_Key, list[str]] = {}
    for key, path in pairs:
        groups.setdefault(key, []).append(path)
    return groups
