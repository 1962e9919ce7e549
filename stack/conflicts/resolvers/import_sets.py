"""Includes, imports and `use` lists merge as sets, in the languages that tree-sitter reads."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from stack.conflicts.context import FileContext, HunkContext, Side
from stack.conflicts.resolvers.python_imports import interleave, without_ends
from stack.edits import Proposal
from stack.languages.parsed.import_lines import Statement, bound_by, parse_statements, with_names
from stack.languages.parsed.source import Parsed
from stack.languages.source import Source, as_name
from stack.text import split_lines

_SIDES: tuple[Side, ...] = ("upstream", "base", "fork")
_NO_NAMES = {b"self", b"_", b"*"}  # many imports may have these

Statements = dict[tuple[bytes, int], Statement]  # by key, and how many such came before; blank has no key
ImportedName = tuple[bytes, bytes]  # a statement's key, and one of its names if it has a list


class _ImportHunk(NamedTuple):
    """The three sides as whole statements: a hunk can begin or end among the names of one."""

    language: type[Parsed]
    head: bytes
    tail: bytes
    upstream: Statements
    base: Statements
    fork: Statements


def applies(context: HunkContext) -> bool:
    return _read_hunk(context) is not None


def resolve(context: HunkContext) -> Proposal | None:
    hunk = _read_hunk(context)
    if hunk is None or not _are_sets(hunk):
        return None
    wanted = _wanted(context.file, hunk)
    if wanted is None:
        return None
    resolution = without_ends(b"".join(_written(wanted, hunk)), hunk.head, hunk.tail)
    if resolution is None:
        return None
    evidence = "the imports of both sides"
    if doubt := next(_doubts(context.file, hunk), None):
        return Proposal("imports", "likely", f"{evidence}; {doubt}", resolution)
    return Proposal("imports", "sure", evidence, resolution)


def _read_hunk(context: HunkContext) -> _ImportHunk | None:
    language = context.file.language
    if not issubclass(language, Parsed):
        return None
    around = _rest_of_statements(context)
    if around is None:
        return None
    head, tail = around
    upstream = _read(language, head + context.hunk.upstream + tail)
    base = _read(language, head + context.hunk.base + tail)
    fork = _read(language, head + context.hunk.fork + tail)
    if upstream is None or base is None or fork is None:
        return None
    return _ImportHunk(language, head, tail, upstream, base, fork)


def _rest_of_statements(context: HunkContext) -> tuple[bytes, bytes] | None:
    """The statements' text before and after the hunk. None unless it stands among imports on every side."""
    heads, tails = [], []
    for side in _SIDES:
        if not any(map(bytes.strip, split_lines(getattr(context.hunk, side)))):
            continue
        source, lines = context.within(side)
        spans = []
        for found in source.imports():
            if found.lines.start < lines.stop and lines.start < found.lines.stop:
                spans.append(found.lines)
        # One of Rust's attributes belongs to the statement below it.
        if not spans or source.lines[max(spans[0].start - 1, 0)].lstrip().startswith(b"#["):
            return None
        heads.append(_text(source, range(spans[0].start, lines.start)))
        tails.append(_text(source, range(lines.stop, spans[-1].stop)))
    if not heads:
        return None
    return max(heads), max(tails)


def _text(source: Source, lines: range) -> bytes:
    return b"".join(source.lines[line] + b"\n" for line in lines)


def _read(language: type[Parsed], text: bytes) -> Statements | None:
    statements = parse_statements(language, text)
    if statements is None:
        return None
    seen: Counter[bytes] = Counter()
    found = {}
    for statement in statements:
        found[statement.key, seen[statement.key]] = statement
        seen[statement.key] += 1
    return found


def _imported(side: Statements) -> dict[ImportedName, Statement]:
    found = {}
    for statement in side.values():
        if statement.key:
            for name in statement.names or (b"",):
                found[statement.key, name] = statement
    return found


def _imported_in_file(language: type[Parsed], text: bytes) -> dict[ImportedName, Statement]:
    matches = re.finditer(b"(?m)^" + language.IMPORT_STATEMENT, text)
    return _imported(_read(language, b"".join(match[0] for match in matches)) or {})


def _are_sets(hunk: _ImportHunk) -> bool:
    """Not where the fork changes the order, or both sides put something else in the place of one import."""
    old_order = [key for key in hunk.base if key in hunk.fork and key[0]]
    new_order = [key for key in hunk.fork if key in hunk.base and key[0]]
    if old_order != new_order:
        return False
    theirs, old, ours = set(_imported(hunk.upstream)), set(_imported(hunk.base)), set(_imported(hunk.fork))
    return not (old - theirs - ours and theirs - old - ours and ours - old - theirs)


def _wanted(file: FileContext, hunk: _ImportHunk) -> set[ImportedName] | None:
    """None where a name would be bound twice, or one side drops what the other has come to need."""
    language = hunk.language
    in_hunk = _imported(hunk.upstream) | _imported(hunk.base) | _imported(hunk.fork)
    theirs, old, ours = set(_imported(hunk.upstream)), set(_imported(hunk.base)), set(_imported(hunk.fork))
    only_theirs, only_ours = theirs - old - ours, ours - old - theirs
    in_their_file = _imported_in_file(language, file.versions.upstream)
    in_our_file = _imported_in_file(language, file.versions.fork)
    # Each side may have added the same import at a place of its own.
    wanted = (theirs & ours) | (only_theirs - in_our_file.keys()) | (only_ours - in_their_file.keys())

    for added, in_other_file in ((only_theirs & wanted, in_our_file), (only_ours & wanted, in_their_file)):
        new_there = in_other_file.keys() - old - added
        twice = _bound_names(language, added, in_hunk) & _bound_names(language, new_there, in_other_file)
        if twice.keys() - _NO_NAMES:
            return None

    provided = _bound_names(language, wanted, in_hunk)
    kept_by: dict[Side, set[ImportedName]] = {"upstream": old & theirs, "fork": old & ours}
    for side, kept in kept_by.items():
        lost = _bound_names(language, kept - wanted, in_hunk) - provided
        if any(_has_new_use(file, side, name) for name in lost):
            return None
    return wanted


def _bound_names(
    language: type[Parsed], imports: Iterable[ImportedName], statements: dict[ImportedName, Statement]
) -> Counter[bytes]:
    names: Counter[bytes] = Counter()
    for key, name in imports:
        names.update(bound_by(language, statements[key, name], name))
    return names


def _has_new_use(file: FileContext, side: Side, name: bytes) -> bool:
    return file.count(side, name) > file.count("base", name)


def _written(wanted: set[ImportedName], hunk: _ImportHunk) -> Iterator[bytes]:
    left = set(wanted)
    for place in interleave(list(hunk.upstream), list(hunk.fork), lambda place: place[0].lower()):
        key, _ = place
        versions = [side[place] for side in (hunk.upstream, hunk.fork) if place in side]
        old = hunk.base.get(place)
        if not key:
            # A blank line stays unless one side removed it.
            if len(versions) == 2 or old is None:
                yield _changed_text(versions, old)
            continue
        listed = interleave(versions[0].names or [b""], versions[-1].names or [b""], bytes.lower)
        names = [name for name in listed if (key, name) in left]
        left -= {(key, name) for name in names}
        if names:
            yield with_names(versions, names) if names[0] else _changed_text(versions, old)


def _changed_text(versions: list[Statement], old: Statement | None) -> bytes:
    for version in versions:
        if version != old:
            return version.text
    return versions[0].text


def _doubts(file: FileContext, hunk: _ImportHunk) -> Iterator[str]:
    language = hunk.language
    theirs, ours = _changed_keys(hunk.base, hunk.upstream), _changed_keys(hunk.base, hunk.fork)
    if _has_any([hunk.upstream, hunk.fork], [b"//", b"/*"]):
        yield "a comment may say that their order matters"
    if language.sharing == "project" or (language.imports_in_order and theirs and ours):
        yield "their order may matter"
    if theirs and ours and any(map(language.hides_its_name, theirs ^ ours)):
        yield "only the packages themselves tell which names they bind"
    if _has_any([hunk.upstream, hunk.base, hunk.fork], [b"*", b'. "']):
        yield "one of them takes every name of a module"
    kept = _imported(hunk.upstream).keys() & _imported(hunk.fork).keys()
    if dropped := _imported(hunk.base).keys() - kept:
        key, name = min(dropped)
        yield f"one side drops {as_name(name or key)}, which the other may need"
    yield from _taken_names(file, language, hunk.upstream, hunk.fork, "fork")
    yield from _taken_names(file, language, hunk.fork, hunk.upstream, "upstream")


def _changed_keys(base: Statements, side: Statements) -> set[bytes]:
    return {key for key, _ in side.keys() ^ base.keys() if key}


def _has_any(sides: list[Statements], signs: list[bytes]) -> bool:
    for side in sides:
        for statement in side.values():
            if any(sign in statement.text for sign in signs):
                return True
    return False


def _taken_names(
    file: FileContext, language: type[Parsed], importing: Statements, other: Statements, other_side: Side
) -> Iterator[str]:
    """An import may hide a name that the language gives every file."""
    in_other = _imported(other)
    for (key, listed_name), statement in _imported(importing).items():
        if (key, listed_name) in in_other:
            continue
        for name in bound_by(language, statement, listed_name):
            if _has_new_use(file, other_side, name):
                yield f"one side imports {as_name(name)}, and the other uses that name"
