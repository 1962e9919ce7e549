"""The sides edit different lines, or one of them only re-indents what the other edits: make both edits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from stack.compare.lines import normalized, words_in
from stack.compare.wordings import are_alike
from stack.conflicts.align import kept_lines
from stack.conflicts.combine import Replacement, combine, line_replacements
from stack.conflicts.context import HunkContext, Side
from stack.conflicts.resolvers import import_sets
from stack.conflicts.resolvers.additions import added_members
from stack.conflicts.resolvers.rename import left_behind
from stack.edits import Proposal
from stack.languages.names import names_in, written_in
from stack.languages.source import Source, indent, shifted
from stack.text import decode, split_lines

_TOKEN = re.compile(rb"[\w\x80-\xff]+|\r?\n|[ \t]+|.", re.DOTALL)
_VALUE = re.compile(rb"[=:]\s*([^=:]*\d[^=:]*?)\s*[,;]?\s*$")
_MANY_WORDS = 10
_MOST_TOKENS = 1500
_MOST_COMPARISONS = 50_000
_SIDES: tuple[Side, Side] = ("upstream", "fork")


@dataclass(frozen=True)
class _Line:
    """A line of the result."""

    text: bytes
    added_by: Side | None = None
    number: int = 0  # in that side


class _Changes:
    """What one side did to the base's lines."""

    def __init__(self, side: Side, base: bytes, text: bytes, blind: bool) -> None:
        self.side, self.base, self.lines = side, split_lines(base), split_lines(text)
        old, new = (
            b"".join(line.lstrip(b" \t") for line in each) if blind else b"".join(each)
            for each in (self.base, self.lines)
        )
        self.kept = kept_lines(old, new)
        self.replacements = line_replacements(old, new)
        self.added = sorted(set(range(len(self.lines))).difference(self.kept.values()))
        self.added_text = b"".join(self.lines[number] for number in self.added)
        self.removed_text = b"".join(line for number, line in enumerate(self.base) if number not in self.kept)

    def in_place_of(self, start: int, size: int) -> range:
        """The side's own numbers of the lines that replace the base's from `start`."""
        first = self.kept[start - 1] + 1 if start else 0
        return range(first, first + size)

    def shift(self, line: bytes, near: int) -> bytes:
        """The other side's line, moved as this side moved the base's lines around `near`."""
        guides = [n for n in self.kept if self.base[n].strip()]
        depth = len(indent(line))
        guide = min(
            guides, key=lambda n: (len(indent(self.base[n])) > depth, abs(n - near + 0.6)), default=None
        )
        return (
            line
            if guide is None
            else shifted(line, indent(self.base[guide]), indent(self.lines[self.kept[guide]]))
        )


def resolve(context: HunkContext) -> Proposal | None:
    hunk = context.hunk
    if not all(side.endswith(b"\n") for side in (hunk.upstream, hunk.base, hunk.fork) if side):
        return None
    if added_members(context) or import_sets.applies(context):
        return None
    guess = None
    for name, evidence in (
        ("adjacent", "both edits, which are to neighbouring lines"),
        ("reindent", "both edits, across a change of indentation"),
    ):
        upstream, fork = (
            _Changes(side, hunk.base, getattr(hunk, side), name == "reindent") for side in _SIDES
        )
        for order in ((upstream, fork), (fork, upstream)):
            lines = _merge(*order)
            if lines is None:
                break
            text = b"".join(line.text for line in lines)
            doubt = next(_doubts(context, upstream, fork, lines, name == "reindent"), None)
            if doubt is None:
                return Proposal(name, "likely", evidence, text)
            if hunk.base:
                guess = guess or Proposal(name, "guess", f"{evidence}; but {doubt}", text)
    return guess


def _merge(first: _Changes, second: _Changes) -> list[_Line] | None:
    """None where the sides change the same line. Where they insert at one place, `first` comes first."""
    runs = [
        (start, end, side, other, side.in_place_of(start, len(new)))
        for side, other in ((first, second), (second, first))
        for start, end, new in side.replacements
    ]
    merged: list[_Line] = []
    done = 0
    for start, end, side, other, numbers in [
        *sorted(runs, key=lambda run: run[:2]),
        (len(first.base), 0, first, second, range(0)),
    ]:
        if start < done:
            return None
        for number in range(done, start):
            one, another = (each.lines[each.kept[number]] for each in (first, second))
            merged.append(_Line(shifted(one, indent(first.base[number]), indent(another))))
        guide = start if start == end else start + 1
        merged += [_Line(other.shift(side.lines[number], guide), side.side, number) for number in numbers]
        done = end
    return merged


def _doubts(
    context: HunkContext, upstream: _Changes, fork: _Changes, merged: Sequence[_Line], is_reindented: bool
) -> Iterator[str]:
    file = context.file
    language = file.language
    for one, other in ((upstream, fork), (fork, upstream)):
        written = written_in(language, one.added_text + one.removed_text)
        if shared := written & names_in(language, other.added_text) | written & written_in(
            language, other.removed_text
        ):
            yield f"one side sets {decode(min(shared))}, and the other uses it"
    for side, other in ((upstream, fork), (fork, upstream)):
        added, removed = (
            [t.text for t in language.tokens(text) if t.text in language.exits]
            for text in (_outside_new_definitions(context, side), side.removed_text)
        )
        if len(added) > len(removed) and language.is_code and not _is_within_brackets(context, other):
            yield f"one side adds a {decode(added[-1])}"
    if len(words_in(upstream.removed_text)) > _MANY_WORDS and not upstream.kept and not upstream.added:
        yield "upstream took away the code that the pick's stands beside"
    if _add_like_text(language, upstream, fork):
        yield "the sides add much the same"
    before, now = file.words("base"), file.words("upstream")
    if left := [name for name in names_in(language, fork.added_text) if before[name] and not now[name]]:
        yield f"upstream's file no longer has {decode(min(left))}"
    if name := left_behind(context):
        yield f"upstream renamed the names that start as {decode(name)} does"
    if not _keeps_blocks(context, merged, is_reindented) or _moves_what_lies_outside(upstream, fork, merged):
        yield "a line would end up in another block"


def _moves_what_lies_outside(upstream: _Changes, fork: _Changes, merged: Sequence[_Line]) -> bool:
    """A new line that is further left than all the old ones is no part of what was re-indented."""
    margin = min((len(indent(line)) for line in upstream.base if line.strip()), default=0)
    sides = {"upstream": upstream, "fork": fork}
    added = ((sides[line.added_by].lines[line.number], line.text) for line in merged if line.added_by)
    return any(own != now and own.strip() and len(indent(own)) < margin for own, now in added)


def _outside_new_definitions(context: HunkContext, side: _Changes) -> bytes:
    """What a side adds, less whole functions, whose exits skip nothing of the other side's."""
    source, lines = context.within(side.side)
    added = {lines.start + number for number in side.added}
    blocks = (source.block_of(line) for line in added if source.is_statement(line) and source.name_of(line))
    inside = {
        line
        for block in blocks
        if all(n in added or not source.code(n).strip() for n in block)
        for line in block
    }
    return b"".join(side.lines[number] for number in side.added if lines.start + number not in inside)


def _is_within_brackets(context: HunkContext, side: _Changes) -> bool:
    """Whether a side only adds arguments or items, which no exit can skip."""
    source, lines = context.within(side.side)
    parents = [source.parent(lines.start + number) for number in side.added]
    return bool(parents) and all(
        n is not None and source.code(n).rstrip().endswith((b"(", b"[")) for n in parents
    )


def _add_like_text(language: type[Source], upstream: _Changes, fork: _Changes) -> bool:
    theirs, ours = ([normalized(side.lines[number]) for number in side.added] for side in (upstream, fork))
    if len(theirs) * len(ours) > _MOST_COMPARISONS:
        return True
    # Two constants with one value are the same code for two things.
    values = [
        {found[1] for line in side if line[:1].isupper() and (found := _VALUE.search(line))}
        for side in (theirs, ours)
    ]
    their_words, our_words = (
        [words for line in side if len(words := words_in(line) - language.reserved) > 1]
        for side in (theirs, ours)
    )
    return bool(values[0] & values[1]) or any(
        are_alike(one, other) for one in their_words for other in our_words
    )


def _keeps_blocks(context: HunkContext, merged: Sequence[_Line], is_reindented: bool) -> bool:
    """Whether each added line, and the line after the hunk, stands under what its own side has above it."""
    source, lines = context.within("upstream")
    last = next((line for line in reversed(range(lines.start)) if source.is_statement(line)), None)
    above = (
        [] if last is None else [source.lines[n] + b"\n" for n in reversed([last, *source.enclosing(last)])]
    )
    below = next(
        (source.lines[n] for n in range(lines.stop, len(source.lines)) if source.code(n).strip()), b""
    )
    texts = {side: getattr(context.hunk, side) for side in _SIDES} | {
        None: b"".join(line.text for line in merged)
    }
    read = {side: type(source)(b"".join([*above, text, below])) for side, text in texts.items()}
    result, present = read[None], set(map(normalized, read[None].lines))

    def is_kept(line: int, side: Side, own: int) -> bool:
        now, then = _headers(result, line), _headers(read[side], own)
        if is_reindented:
            return all(header in now or header not in present for header in then)
        return len(now) == len(then) and all(
            a == b or b not in present for a, b in zip(now, then, strict=True)
        )

    added = [(len(above) + at, line) for at, line in enumerate(merged) if line.added_by and line.text.strip()]
    return all(
        is_kept(at, line.added_by, len(above) + line.number) for at, line in added if line.added_by
    ) and (
        not below or any(is_kept(len(result.lines) - 1, side, len(read[side].lines) - 1) for side in _SIDES)
    )


def _headers(source: Source, line: int) -> list[bytes]:
    """The lines that open its blocks, after the one that it continues or that decorates it."""
    text, found = source.lines[line], list(source.enclosing(line))
    earlier = (n for n in reversed(range(line)) if source.is_statement(n))
    sibling = next((n for n in earlier if len(indent(source.lines[n])) <= len(indent(text))), None)
    is_continued = text.lstrip(b" \t}").startswith((b"else", b"elif", b"except", b"catch", b"finally"))
    if sibling is not None and (is_continued or source.lines[sibling].startswith(indent(text) + b"@")):
        found.insert(0, sibling)
    return [normalized(source.lines[number]) for number in found]


def by_tokens(context: HunkContext) -> Proposal | None:
    hunk = context.hunk
    base, upstream, fork = (_TOKEN.findall(side) for side in (hunk.base, hunk.upstream, hunk.fork))
    if not (upstream and fork) or max(map(len, (base, upstream, fork))) > _MOST_TOKENS:
        return None
    replacements: list[Replacement] = [
        (start, end, tuple(side[new_start:new_end]))
        for side in (upstream, fork)
        for action, start, end, new_start, new_end in SequenceMatcher(None, base, side, False).get_opcodes()
        if action != "equal"
    ]
    merged = combine(base, replacements)
    return (
        None
        if merged is None
        else Proposal("tokens", "guess", "both edits, which are to different words", merged)
    )
