"""Includes, imports and `use` lists merge as sets, in the languages that tree-sitter reads."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from stack.conflicts.context import HunkContext, Side
from stack.conflicts.resolvers.python_imports import interleave
from stack.edits import Proposal
from stack.languages.parsed.import_lines import Statement, bound_by, parse_statements, with_names
from stack.languages.parsed.source import Parsed
from stack.languages.source import as_name
from stack.text import split_lines

_SIDES: tuple[Side, ...] = ("upstream", "base", "fork")

Statements = dict[tuple[bytes, int], Statement]  # by key, and how many such came before
Item = tuple[bytes, bytes]  # a statement's key, and one of its names if it has a list


def applies(context: HunkContext) -> bool:
    return _sides(context) is not None


def _sides(context: HunkContext) -> tuple[bytes, bytes, Statements, Statements, Statements] | None:
    language = context.file.language
    if not issubclass(language, Parsed) or not (around := _rest_of_statements(context)):
        return None
    head, tail = around
    upstream, base, fork = (_read(language, head + getattr(context.hunk, side) + tail) for side in _SIDES)
    return None if upstream is None or base is None or fork is None else (head, tail, upstream, base, fork)


def resolve(context: HunkContext) -> Proposal | None:
    language, sides = context.file.language, _sides(context)
    if not (sides and issubclass(language, Parsed) and _are_sets(*sides[2:])):
        return None
    head, tail, upstream, base, fork = sides
    wanted = _wanted(context, language, upstream, base, fork)
    merged = None if wanted is None else b"".join(_written(wanted, upstream, base, fork))
    if merged is None or not (merged.startswith(head) and merged[len(head) :].endswith(tail)):
        return None
    resolution, evidence = merged[len(head) : len(merged) - len(tail)], "the imports of both sides"
    doubt = next(_doubts(language, upstream, base, fork), None)
    if doubt := doubt or _taken_name(context, language, upstream, fork):
        return Proposal("imports", "likely", f"{evidence}; {doubt}", resolution)
    return Proposal("imports", "sure", evidence, resolution)


def _rest_of_statements(context: HunkContext) -> tuple[bytes, bytes] | None:
    """A hunk can begin or end among the names of one. None unless it stands among imports on every side."""
    found = set()
    for side in _SIDES:
        if not any(map(bytes.strip, split_lines(getattr(context.hunk, side)))):
            continue
        source, lines = context.within(side)
        spans = [
            each.lines
            for each in source.imports()
            if each.lines.start < lines.stop and lines.start < each.lines.stop
        ]
        if not spans or source.lines[max(spans[0].start - 1, 0)].lstrip().startswith(b"#["):
            return None
        parts = range(spans[0].start, lines.start), range(lines.stop, spans[-1].stop)
        found.add(tuple(b"".join(source.lines[line] + b"\n" for line in part) for part in parts))
    return (max(head for head, _ in found), max(tail for _, tail in found)) if found else None


def _read(language: type[Parsed], text: bytes) -> Statements | None:
    statements, seen, found = parse_statements(language, text), Counter[bytes](), {}
    for statement in statements or ():
        found[statement.key, seen[statement.key]] = statement
        seen[statement.key] += 1
    return None if statements is None else found


def _items(side: Statements) -> dict[Item, Statement]:
    return {(each.key, name): each for each in side.values() if each.key for name in each.names or (b"",)}


def _are_sets(upstream: Statements, base: Statements, fork: Statements) -> bool:
    """Not where the fork changes the order, or both sides put something else in the place of one import."""
    if [key for key in base if key in fork and key[0]] != [key for key in fork if key in base and key[0]]:
        return False
    theirs, old, ours = (_items(side).keys() for side in (upstream, base, fork))
    return not (old - theirs - ours and theirs - old - ours and ours - old - theirs)


def _wanted(
    context: HunkContext, language: type[Parsed], upstream: Statements, base: Statements, fork: Statements
) -> set[Item] | None:
    """None where a name would be bound twice, or one side drops what the other has come to need."""
    file, known = context.file, _items(upstream) | _items(base) | _items(fork)
    theirs, old, ours = (_items(side).keys() for side in (upstream, base, fork))
    elsewhere = {side: _items(_all_in(file.version(side).text, language)) for side in ("upstream", "fork")}
    wanted = (theirs & ours) | (theirs - old) | (ours - old - elsewhere["upstream"].keys())
    wanted -= (theirs - old - ours) & elsewhere["fork"].keys()

    def names(items: Iterable[Item], statements: dict[Item, Statement]) -> Counter[bytes]:
        return Counter(name for item in items for name in bound_by(language, statements[item], item[1]))

    for other, added in (
        ("fork", theirs - old - ours),
        ("upstream", ours - old - theirs),
    ):
        new_there = elsewhere[other].keys() - old - wanted.intersection(added)
        if (names(wanted.intersection(added), known) & names(new_there, elsewhere[other])).keys() - {
            b"self",
            b"_",
            b"*",
        }:
            return None
    provided = names(wanted, known)
    for side, dropped in zip(_SIDES[::2], ((old & theirs) - ours, (old & ours) - theirs), strict=True):
        if any(file.count(side, n) > file.count("base", n) for n in names(dropped, known) - provided):
            return None
    return wanted


def _all_in(text: bytes, language: type[Parsed]) -> Statements:
    return (
        _read(language, b"".join(m[0] for m in re.finditer(b"(?m)^" + language.IMPORT_STATEMENT, text))) or {}
    )


def _written(wanted: set[Item], upstream: Statements, base: Statements, fork: Statements) -> Iterator[bytes]:
    left = set(wanted)
    for key in interleave(list(upstream), list(fork), lambda key: key[0].lower()):
        versions = [side[key] for side in (upstream, fork) if key in side]
        listed = interleave(versions[0].names or [b""], versions[-1].names or [b""], bytes.lower)
        names = [name for name in listed if (key[0], name) in left]
        left -= {(key[0], name) for name in names}
        if names and names[0]:
            yield with_names(versions, names)
        elif names or (not key[0] and (len(versions) == 2 or key not in base)):
            yield next((each.text for each in versions if each != base.get(key)), versions[0].text)


def _doubts(
    language: type[Parsed], upstream: Statements, base: Statements, fork: Statements
) -> Iterator[str]:
    theirs, ours = ({key for key, _ in side.keys() ^ base.keys() if key} for side in (upstream, fork))
    if any(b"//" in each.text or b"/*" in each.text for side in (upstream, fork) for each in side.values()):
        yield "a comment may say that their order matters"
    if language.sharing == "project" or (language.imports_in_order and theirs and ours):
        yield "their order may matter"
    if theirs and ours and any(map(language.hides_its_name, theirs ^ ours)):
        yield "only the packages themselves tell which names they bind"
    if any(
        b"*" in each.text or b'. "' in each.text for side in (upstream, base, fork) for each in side.values()
    ):
        yield "one of them takes every name of a module"
    if dropped := _items(base).keys() - (_items(upstream).keys() & _items(fork).keys()):
        key, name = min(dropped)
        yield f"one side drops {as_name(name or key)}, which the other may need"


def _taken_name(
    context: HunkContext, language: type[Parsed], upstream: Statements, fork: Statements
) -> str | None:
    """An import may hide a name that the language gives every file."""
    sides: dict[Side, tuple[Statements, Statements]] = {
        "fork": (upstream, fork),
        "upstream": (fork, upstream),
    }
    for user, (importing, other) in sides.items():
        for item, statement in _items(importing).items():
            if item in _items(other):
                continue
            for name in bound_by(language, statement, item[1]):
                if context.file.count(user, name) > context.file.count("base", name):
                    return f"one side imports {as_name(name)}, and the other uses that name"
    return None
