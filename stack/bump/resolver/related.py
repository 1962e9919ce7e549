"""The code elsewhere that somebody would look up: definitions, callers, and copies of some lines."""

import functools
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from stack.bump.resolver.brief import BriefSection, Kind
from stack.checks.python.library import open_library
from stack.checks.python.snapshot import Snapshot
from stack.git.objects import Oid
from stack.git.occurrences import occurrences
from stack.git.repo import Repo
from stack.languages.known import kindred_suffixes, language_of, read_source
from stack.languages.python.layout import SUFFIXES
from stack.languages.source import NAME, Source, as_name
from stack.text import decode, short

_SELVES = (b"self", b"this", b"cls")
_SHORT_FILE = 400  # lines
_AROUND = 20  # lines, where nothing encloses them
_LONG_CLASS = 120  # lines
_MOST_HOMES = 3  # a name that more files define is a common word
_MOST_CALLERS = 12
_MOST_HOLDERS = 25
_LANDMARKS = 6
_LANDMARK_LENGTHS = range(25, 200)


def enclosing(source: Source, lines: range) -> range:
    """The innermost definition around these lines, with its decorators; else their surroundings."""
    start = min(lines.start, len(source.lines) - 1)
    for line in (start, *source.enclosing(start)):
        if source.name_of(line) and (block := source.block_of(line)).stop >= lines.stop:
            while line and source.lines[line - 1].lstrip().startswith((b"@", b"#[")):
                line -= 1
            if len(block) <= _LONG_CLASS or not source.code(block.start).lstrip().startswith(b"class "):
                return range(line, block.stop)
    return range(max(lines.start - _AROUND, 0), min(lines.stop + _AROUND, len(source.lines)))


def called_in(path: str, text: bytes) -> list[bytes]:
    """The types that a fragment names, then its calls and own attributes, but no other's one-word method."""
    language = language_of(path)
    tokens = [token.text for token in language.tokens(b"; ; " + text + b" ;")] if language.is_code else []
    names = (
        name
        for owner, dot, name, following in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False)
        if re.fullmatch(NAME, name) and len(name) > 3 and name not in language.reserved
        if is_type(name)
        or (dot == b"." and owner in _SELVES)
        or (following == b"(" and (dot != b"." or b"_" in name[1:]))
    )
    return sorted(dict.fromkeys(names), key=lambda name: not is_type(name))


def is_type(name: bytes) -> bool:
    return name[:1].isupper() and not name.isupper()


def landmarks(text: bytes) -> list[bytes]:
    lines = {line.strip() for line in text.split(b"\n") if len(line.strip()) in _LANDMARK_LENGTHS}
    return sorted(lines, key=lambda line: (-len(line), line))[:_LANDMARKS]


class Related:
    """One search of a tree answers all the questions, so they are named first."""

    def __init__(
        self, repo: Repo, tree: Oid, paths: Collection[str], defined: Iterable[bytes], used: Iterable[bytes]
    ) -> None:
        self._repo, self._tree = repo, tree
        self._definers = {word for path in paths for word in language_of(path).definers}
        needles = {*used, *(needle for name in defined for needle in self._needles(name, paths))}
        suffixes = {suffix for path in paths for suffix in kindred_suffixes(path)}
        self._found = _holders(repo, tree, needles, suffixes)
        self.source = functools.cache(self._read)

    def _read(self, path: str) -> Source:
        return read_source(path, self._repo.file(self._tree, path) or b"")

    def _needles(self, name: bytes, paths: Collection[str]) -> list[bytes]:
        """In some languages no keyword stands right before a function's name."""
        is_bare = any(
            language_of(path).is_code and b"def" not in language_of(path).definers for path in paths
        )
        return [name] if is_bare else [word + b" " + name for word in self._definers]

    def lines(self, kind: Kind, title: str, path: str, span: range, focus: int = 0) -> BriefSection:
        text = decode(b"\n".join(self.source(path).lines[span.start : span.stop]))
        command = shlex.join(["git", "show", f"{short(self._tree)}:{path}"])
        place = f"{path}:{span.start + 1}"
        return BriefSection(
            kind, f"{title}, at {place}", text, command, span.start + 1, max(focus - span.start, 0)
        )

    def outline(self, title: str, path: str, header: int, kept: Iterable[int]) -> BriefSection:
        text = decode(b"\n".join(self.source(path).lines[line] for line in kept))
        command = shlex.join(["git", "show", f"{short(self._tree)}:{path}"])
        return BriefSection(
            "relative", f"{title}; with other methods' bodies left out, at {path}:{header + 1}", text, command
        )

    def holders(self, name: bytes, near: str) -> list[str]:
        return _nearest(self._found[name], near)

    def destination(self, title: str, path: str, line: int) -> BriefSection:
        """A short file is shown whole: it may have been made for the code that moved."""
        source = self.source(path)
        is_short = len(source.lines) <= _SHORT_FILE
        span = range(len(source.lines)) if is_short else enclosing(source, range(line, line + 1))
        return self.lines("destination", title, path, span, 0 if is_short else line)

    def definitions(self, name: bytes, near: str, why: str) -> Iterator[BriefSection]:
        needles = (name, *(word + b" " + name for word in self._definers))
        holders = {path for needle in needles for path in self._found.get(needle, ())}
        homes = [
            (path, line)
            for path in _nearest(holders, near)[:_MOST_HOLDERS]
            for line in self.source(path).lines_with(name)
            if self.source(path).name_of(line) == as_name(name)
        ]
        own = [home for home in homes if home[0] == near]
        # A short word is a namesake, unless this file imports it.
        if b"_" not in name and name.islower():
            imported = {found.origin[-1] for found in self.source(near).imports()}
            homes = homes if as_name(name) in imported else []
        for path, line in own[:_MOST_HOMES] or (homes if len(homes) <= _MOST_HOMES else ()):
            block = self.source(path).block_of(line)
            is_long = len(block) > _LONG_CLASS
            span = block[:_LONG_CLASS] if is_long else enclosing(self.source(path), block[:1])
            title = f"{'The start of ' * is_long}{as_name(name)}, {why}"
            yield self.lines("definition", title, path, span)
            yield from self._types_within(path, span, as_name(name))

    def _types_within(self, path: str, span: range, user: str) -> Iterator[BriefSection]:
        """The short types of the same file that a definition names, as a record does those of its fields."""
        source = self.source(path)
        for name in filter(is_type, called_in(path, b"\n".join(source.lines[span.start : span.stop]))):
            for line in source.lines_with(name):
                is_home = line not in span and source.name_of(line) == as_name(name)
                if is_home and len(block := source.block_of(line)) <= _AROUND:
                    title = f"{as_name(name)}, which {user} uses"
                    yield self.lines("definition", title, path, enclosing(source, block[:1]))

    def callers(self, name: bytes, near: str, is_whole: bool = False) -> Iterator[BriefSection]:
        """With `is_whole`, each call comes with the lines that lead up to it."""
        holders = self.holders(name, near)
        rows, count = [], 0
        for path in holders[:_MOST_HOLDERS]:
            source = self.source(path)
            for line in source.lines_with(name):
                if name + b"(" in source.code(line) and source.name_of(line) != as_name(name):
                    count += 1
                    if count <= _MOST_CALLERS:
                        first = (
                            max(enclosing(source, range(line, line + 1)).start, line - _AROUND)
                            if is_whole
                            else line
                        )
                        call = source.lines[first : min(source.block_of(line).stop, line + _AROUND)]
                        rows += [
                            f"{path}:{line + 1} in {source.symbol(line) or 'the file'}",
                            *map(decode, call),
                        ]
        command = shlex.join(["git", "grep", "-nw", "-e", as_name(name), short(self._tree)])
        is_cut = count > _MOST_CALLERS or len(holders) > _MOST_HOLDERS
        if rows:
            yield BriefSection(
                "callers", f"Callers of {as_name(name)}", "\n".join(rows), command, is_cut=is_cut
            )

    def copies(
        self, lines: Sequence[bytes], near: str, own: str | None, title: str
    ) -> Iterator[BriefSection]:
        """The definitions, other than `own` in `near`, that hold half of these lines."""
        rare = [line for line in lines if len(self._found[line]) <= _MOST_HOLDERS]
        held = Counter(path for line in rare for path in self._found[line])
        found: dict[tuple[str, str | None], dict[bytes, int]] = {}
        for path in _nearest([path for path, count in held.items() if 2 * count >= len(lines)], near):
            source = self.source(path)
            for text in rare:
                for number in source.lines_with(text):
                    found.setdefault((path, source.symbol(number)), {})[text] = number
        found.pop((near, own), None)
        best = sorted(found.items(), key=lambda item: -len(item[1]))[:_MOST_HOMES]
        for (path, _), numbers in best:
            if 2 * len(numbers) >= len(lines):
                first = min(numbers.values())
                span = enclosing(self.source(path), range(first, first + 1))
                yield self.lines("copy", title, path, span, first)


def _holders(repo: Repo, tree: Oid, needles: set[bytes], suffixes: set[str]) -> dict[bytes, set[str]]:
    """The checker reads all Python files anyway, and finds many needles far sooner than git does."""
    found: dict[bytes, set[str]] = {needle: set() for needle in needles}
    if others := suffixes.difference(SUFFIXES):
        for needle, counts in occurrences(repo, tree, needles, suffixes=others).items():
            found[needle].update(counts)
    if needles and others != suffixes:
        with open_library(repo) as library:
            snapshot = Snapshot(library, tree, repo.files(tree), ())
            for needle in needles:
                found[needle].update(snapshot.mentioning(needle.decode("utf-8", "surrogateescape")))
    return found


def _nearest(paths: Iterable[str], near: str) -> list[str]:
    return sorted(paths, key=lambda path: (-len(posixpath.commonprefix([path, near])), path))
