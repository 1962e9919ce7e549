"""What earlier trees say about a name that is missing now."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from stack.checks.python.definitions import DEFINING, Home, defining_lines, owners
from stack.checks.python.resolver import Resolver
from stack.checks.python.values import ClassId
from stack.git.file_log import StatusLog, Touch
from stack.git.objects import Oid
from stack.languages.python.facts import Class, Outline
from stack.languages.python.layout import Module
from stack.languages.python.words import has_line
from stack.storage.words import Words, words_of

_VERSIONS_READ = 200


class History:
    def __init__(
        self,
        base: Resolver,
        previous: Resolver | None = None,
        previous_base: Oid | None = None,
        drafts: Sequence[tuple[str, Oid]] = (),
        removed: Collection[str] = (),
        kept: Collection[str] = (),
    ) -> None:
        """`drafts` are the versions of files that picks made and later picks replaced.

        `removed` are the attributes that the stack takes from a class. `kept` are those of the classes in
        its files, which therefore have not vanished.
        """
        self.kept = kept
        self.removed = removed
        self.base = base
        self.previous = previous
        self._previous_base = previous_base
        self._drafts = drafts
        self._library = base.snapshot.library
        self._lines: dict[str, bytes] = {}

    @property
    def trees(self) -> list[Resolver]:
        return [self.base, self.previous] if self.previous else [self.base]

    def trees_with_class(self, wanted: ClassId) -> Iterator[Resolver]:
        return (tree for tree in self.trees if tree.classes.exists(wanted))

    def trees_with_module(self, module: Module) -> Iterator[Resolver]:
        return (tree for tree in self.trees if tree.snapshot.layout.at(*module.stems) == module)

    def base_uses(self, attribute: str) -> bool:
        return self.base.snapshot.has_attribute(attribute)

    def draft_definitions(self, name: str) -> Iterator[Home]:
        holders = self._draft_words.may_hold(name.encode())
        for path, oid in self._drafts:
            if oid in holders and self._library.has_line(oid, name, DEFINING):
                for owner in owners(self._library.outline(oid), name):
                    yield Home(path, owner)

    @cached_property
    def _draft_words(self) -> Words:
        return words_of(self._library.repo, {oid for _, oid in self._drafts})

    @cached_property
    def previous_base(self) -> Resolver | None:
        if self.previous is None or self._previous_base is None:
            return None
        return self.previous.at(self._previous_base)

    def versions(self, path: str, name: str, upstream_only: bool = False) -> Iterator[Outline]:
        """The earlier versions of a file that may define the name: the base's and the previous stack's.

        Upstream's history stands in for a previous stack. `upstream_only` leaves out the fork's own work.
        """
        previous = self.previous_base if upstream_only else self.previous
        for tree in filter(None, (self.base, previous)):
            oid = tree.snapshot.sources.get(path)
            if oid and self._library.has_line(oid, name, DEFINING):
                yield self._library.outline(oid)
        if not self.previous:
            yield from map(self._library.outline, self._defining_blobs(path, name))

    def class_versions(self, wanted: ClassId, name: str, upstream_only: bool = False) -> Iterator[Class]:
        """The earlier versions of a class that have this member."""
        for outline in self.versions(wanted.path, name, upstream_only):
            definition = outline.classes.get(wanted.qualified)
            if definition and definition.has(name):
                yield definition

    def had_global(self, path: str, name: str) -> bool:
        return any(name in outline.names for outline in self.versions(path, name))

    def _defining_blobs(self, path: str, name: str) -> list[Oid]:
        """Of the file's old versions, the newest for each way in which it may have defined the name."""
        oids = self._old_blobs(path)

        def search() -> list[Oid]:
            newest: dict[tuple[bytes, ...], Oid] = {}
            for oid in oids:
                newest.setdefault(tuple(defining_lines(self._library.read(oid), name)), oid)
            return [oid for lines, oid in newest.items() if lines]

        if not has_line(self._every_line(path), name, DEFINING):
            return []
        return self._library.cache.remembered(("defining", name, oids), list[Oid], search)

    def _old_blobs(self, path: str) -> list[Oid]:
        touches = self._history.of(path)[:_VERSIONS_READ]
        return [touch.old_blob for touch in touches if touch.status in "MD"]

    def _every_line(self, path: str) -> bytes:
        """Each line that the file ever had. Most names were never in it, which this tells at once."""

        def gather() -> bytes:
            lines: set[bytes] = set()
            for oid in oids:
                lines.update(self._library.read(oid).split(b"\n"))
            return b"\n".join(lines)

        if path not in self._lines:
            oids = self._old_blobs(path)
            if not oids:
                return b""
            self._lines[path] = self._library.cache.remembered(("lines", oids), bytes, gather)
        return self._lines[path]

    def had_member(self, family: Iterable[ClassId], name: str, upstream_only: bool = False) -> ClassId | None:
        """The first of these classes that once had the name."""
        for owner in family:
            if any(self.class_versions(owner, name, upstream_only)):
                return owner
        return None

    def had_file(self, paths: Collection[str]) -> bool:
        """Whether one of the paths was a file in any earlier tree, upstream's history included."""
        for tree in self.trees:
            if any(path in tree.snapshot.files for path in paths):
                return True
        return any(path in paths for path, _ in self._drafts) or any(self.upstream_touches(paths).values())

    def upstream_touches(self, paths: Collection[str]) -> dict[str, list[Touch]]:
        """Upstream's changes to each of the paths on its way to the base, newest first."""
        return {path: self._history.of(path) for path in paths}

    @cached_property
    def _history(self) -> StatusLog:
        base = self.base.snapshot.commit
        return self._library.history(self._previous_base if self._previous_base != base else None, base)
