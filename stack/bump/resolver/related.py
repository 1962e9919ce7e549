"""The code elsewhere that somebody would look up: definitions, callers, and copies of some lines."""

import functools
import math
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from stack.bump.resolver.brief import BriefSection, SectionKind
from stack.compare.occurrences import holders, occurrences
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import kindred_suffixes, language_of, read_source
from stack.languages.lexing import WORD
from stack.languages.source import NAME, Source, as_name
from stack.text import decode, shared_start, short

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
        if not source.name_of(line):
            continue
        block = source.block_of(line)
        is_long_class = len(block) > _LONG_CLASS and source.code(block.start).lstrip().startswith(b"class ")
        if block.stop < lines.stop or is_long_class:
            continue
        first = line
        while first and source.lines[first - 1].lstrip().startswith((b"@", b"#[")):
            first -= 1
        return range(first, block.stop)
    return range(max(lines.start - _AROUND, 0), min(lines.stop + _AROUND, len(source.lines)))


def called_in(path: str, text: bytes) -> list[bytes]:
    """The types that a fragment names, and then its calls and the attributes of `self`."""
    language = language_of(path)
    if not language.is_code:
        return []
    # With the padding, every name has two tokens before it and one after.
    tokens = [token.text for token in language.tokens(b"; ; " + text + b" ;")]
    names = []
    for owner, before, name, after in zip(tokens, tokens[1:], tokens[2:], tokens[3:], strict=False):
        if not re.fullmatch(NAME, name) or len(name) <= 3 or name in language.reserved:
            continue
        is_attribute = before == b"."
        # Another object's method counts only if it has several words: one word has too many namesakes.
        is_call = after == b"(" and (not is_attribute or b"_" in name[1:])
        if is_type(name) or is_call or (is_attribute and owner in _SELVES):
            names.append(name)
    return sorted(dict.fromkeys(names), key=lambda name: not is_type(name))


def is_type(name: bytes) -> bool:
    return name[:1].isupper() and not name.isupper()


def landmarks(text: bytes) -> list[bytes]:
    """A few long lines, by which copies of the text can be found."""
    lines = {line.strip() for line in text.split(b"\n") if len(line.strip()) in _LANDMARK_LENGTHS}
    return sorted(lines, key=lambda line: (-len(line), line))[:_LANDMARKS]


class Related:
    """It searches the files of a tree that are of a kind with those at `paths`."""

    def __init__(self, repo: Repo, tree: Oid, paths: Collection[str]) -> None:
        self._repo, self._tree = repo, tree
        self._languages = set(map(language_of, paths))
        self._suffixes: set[str] = set()
        for path in paths:
            self._suffixes.update(kindred_suffixes(path))
        self._holding = functools.cache(self._search)
        self.source = functools.cache(self._read)

    def _search(self, needle: bytes, most: float = math.inf) -> Collection[str]:
        if WORD.fullmatch(needle):
            return holders(self._repo, self._tree, [needle], self._suffixes)[needle]
        return occurrences(self._repo, self._tree, [needle], suffixes=self._suffixes, most=most)[needle]

    def _read(self, path: str) -> Source:
        return read_source(path, self._repo.file(self._tree, path) or b"")

    def _needles(self, name: bytes) -> set[bytes]:
        """The texts to search for, to find a name's definition."""
        needles: set[bytes] = set()
        for language in self._languages:
            # In some languages no keyword stands right before a function's name.
            if language.is_code and b"def" not in language.definers:
                return {name}
            needles.update(keyword + b" " + name for keyword in language.definers)
        return needles

    def _show_command(self, path: str) -> str:
        return shlex.join(["git", "show", f"{short(self._tree)}:{path}"])

    def lines(self, kind: SectionKind, title: str, path: str, span: range, focus: int = 0) -> BriefSection:
        text = decode(b"\n".join(self.source(path).lines[span.start : span.stop]))
        first_line = span.start + 1
        title = f"{title}, at {path}:{first_line}"
        return BriefSection(
            kind, title, text, self._show_command(path), first_line, max(focus - span.start, 0)
        )

    def outline(self, title: str, path: str, header: int, kept: Iterable[int]) -> BriefSection:
        text = decode(b"\n".join(self.source(path).lines[line] for line in kept))
        title = f"{title}; with other methods' bodies left out, at {path}:{header + 1}"
        return BriefSection("relative", title, text, self._show_command(path))

    def holders(self, name: bytes, near: str) -> list[str]:
        return _nearest(self._holding(name), near)

    def destination(self, title: str, path: str, line: int) -> BriefSection:
        """A short file is shown whole: it may have been made for the code that moved."""
        source = self.source(path)
        if len(source.lines) <= _SHORT_FILE:
            return self.lines("destination", title, path, range(len(source.lines)), line)
        return self.lines("destination", title, path, enclosing(source, range(line, line + 1)), line)

    def definitions(self, name: bytes, near: str, why: str) -> Iterator[BriefSection]:
        for path, line in self._homes(name, near):
            source = self.source(path)
            block = source.block_of(line)
            title = f"{as_name(name)}, {why}"
            if len(block) > _LONG_CLASS:
                span, title = block[:_LONG_CLASS], f"The start of {title}"
            else:
                span = enclosing(source, block[:1])
            yield self.lines("definition", title, path, span)
            yield from self._types_within(path, span, as_name(name))

    def _homes(self, name: bytes, near: str) -> list[tuple[str, int]]:
        """The path and line of each definition that the name may mean in the file `near`."""
        holders: set[str] = set()
        for needle in self._needles(name):
            holders.update(self._holding(needle))
        homes = []
        for path in _nearest(holders, near)[:_MOST_HOLDERS]:
            homes += [(path, line) for line in _defining_lines(self.source(path), name)]
        if own := [(path, line) for path, line in homes if path == near]:
            return own[:_MOST_HOMES]
        # A single word that is defined elsewhere is a namesake, unless this file imports it.
        if b"_" not in name and name.islower():
            imported = {found.origin[-1] for found in self.source(near).imports()}
            if as_name(name) not in imported:
                return []
        return homes if len(homes) <= _MOST_HOMES else []

    def _types_within(self, path: str, span: range, user: str) -> Iterator[BriefSection]:
        """The short types of the same file that a definition names, as a record does those of its fields."""
        source = self.source(path)
        text = b"\n".join(source.lines[span.start : span.stop])
        for name in filter(is_type, called_in(path, text)):
            for line in _defining_lines(source, name):
                block = source.block_of(line)
                if line not in span and len(block) <= _AROUND:
                    title = f"{as_name(name)}, which {user} uses"
                    yield self.lines("definition", title, path, enclosing(source, block[:1]))

    def callers(self, name: bytes, near: str, is_whole: bool = False) -> Iterator[BriefSection]:
        """With `is_whole`, each call comes with the lines that lead up to it."""
        holders = self.holders(name, near)
        calls = []
        for path in holders[:_MOST_HOLDERS]:
            calls += [(path, line) for line in _calling_lines(self.source(path), name)]
        if not calls:
            return
        rows = []
        for path, line in calls[:_MOST_CALLERS]:
            source = self.source(path)
            start = line
            if is_whole:
                start = max(enclosing(source, range(line, line + 1)).start, line - _AROUND)
            end = min(source.block_of(line).stop, line + _AROUND)
            rows.append(f"{path}:{line + 1} in {source.symbol(line) or 'the file'}")
            rows += map(decode, source.lines[start:end])
        command = shlex.join(["git", "grep", "-nw", "-e", as_name(name), short(self._tree)])
        is_cut = len(calls) > _MOST_CALLERS or len(holders) > _MOST_HOLDERS
        yield BriefSection("callers", f"Callers of {as_name(name)}", "\n".join(rows), command, is_cut=is_cut)

    def new_callers(self, name: bytes, near: str, old: Oid) -> Iterator[BriefSection]:
        """The calls in functions that had none in the tree `old`."""
        holders = self.holders(name, near)
        calls = []
        for path in holders if len(holders) <= _MOST_HOLDERS else ():
            source, before = self.source(path), read_source(path, self._repo.file(old, path) or b"")
            known = {before.symbol(line) for line in _calling_lines(before, name)}
            calls += [
                (path, line) for line in _calling_lines(source, name) if source.symbol(line) not in known
            ]
        for path, line in calls[:_MOST_HOMES]:
            around = enclosing(self.source(path), range(line, line + 1))
            span = range(max(around.start, line - _AROUND), min(around.stop, line + _AROUND))
            yield self.lines("newcomer", f"A new call of {as_name(name)}", path, span, line)

    def copies(
        self, lines: Sequence[bytes], near: str, own: str | None, title: str
    ) -> Iterator[BriefSection]:
        """The definitions, other than `own` in `near`, that hold half of these lines."""
        rare = [line for line in lines if len(self._holding(line, _MOST_HOLDERS)) <= _MOST_HOLDERS]
        lines_held: Counter[str] = Counter()
        for line in rare:
            lines_held.update(self._holding(line, _MOST_HOLDERS))
        paths = [path for path, count in lines_held.items() if 2 * count >= len(lines)]
        # For each path and symbol, the number of each line that it holds.
        found: dict[tuple[str, str | None], dict[bytes, int]] = {}
        for path in _nearest(paths, near):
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


def _defining_lines(source: Source, name: bytes) -> list[int]:
    return [line for line in source.lines_with(name) if source.name_of(line) == as_name(name)]


def _calling_lines(source: Source, name: bytes) -> Iterator[int]:
    for line in source.lines_with(name):
        if name + b"(" in source.code(line) and source.name_of(line) != as_name(name):
            yield line


def _nearest(paths: Iterable[str], near: str) -> list[str]:
    return sorted(paths, key=lambda path: (-shared_start(path, near), path))
