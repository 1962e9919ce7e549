"""The sides edit different lines, or one of them only re-indents what the other edits: make both edits."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product

from stack.compare.lines import normalized, words_in
from stack.compare.wordings import are_alike
from stack.conflicts.align import kept_lines
from stack.conflicts.combine import SliceEdit, combine, line_replacements
from stack.conflicts.context import HunkContext, Side
from stack.conflicts.resolvers import import_sets
from stack.conflicts.resolvers.additions import added_members
from stack.conflicts.resolvers.rename import name_with_old_prefix
from stack.edits import Proposal
from stack.git.markers import Hunk
from stack.languages.names import names_in, written_in
from stack.languages.source import Source, indent, shifted
from stack.text import decode, split_lines

_TOKEN = re.compile(rb"[\w\x80-\xff]+|\r?\n|[ \t]+|.", re.DOTALL)
_VALUE = re.compile(rb"[=:]\s*([^=:]*\d[^=:]*?)\s*[,;]?\s*$")
_LOADING = re.compile(
    rb"(?m)^[ \t]*(?:(?:require\w*|import|#?\s*include|use|using|load|source|\.)[ (]|from \S+ import )"
    rb"|= *require\("
)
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

    def __init__(self, side: Side, hunk: Hunk, ignores_indentation: bool) -> None:
        old, new = hunk.base, getattr(hunk, side)
        self.side, self.base, self.lines = side, split_lines(old), split_lines(new)
        if ignores_indentation:
            old = b"".join(line.lstrip(b" \t") for line in self.base)
            new = b"".join(line.lstrip(b" \t") for line in self.lines)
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
        guides = [number for number in self.kept if self.base[number].strip()]
        if not guides:
            return line
        depth = len(indent(line))

        def rank(number: int) -> tuple[bool, float]:
            # The fraction breaks a tie in favour of the line above.
            return len(indent(self.base[number])) > depth, abs(number - near + 0.6)

        guide = min(guides, key=rank)
        return shifted(line, indent(self.base[guide]), indent(self.lines[self.kept[guide]]))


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
        is_reindented = name == "reindent"
        upstream = _Changes("upstream", hunk, is_reindented)
        fork = _Changes("fork", hunk, is_reindented)
        for order in _orders(upstream, fork):
            lines = _merge(*order)
            if lines is None:
                break
            text = b"".join(line.text for line in lines)
            doubt = next(_doubts(context, upstream, fork, lines, is_reindented), None)
            if doubt is None:
                return Proposal(name, "likely", evidence, text)
            if hunk.base and guess is None:
                guess = Proposal(name, "guess", f"{evidence}; but {doubt}", text)
    return guess


def _orders(upstream: _Changes, fork: _Changes) -> list[tuple[_Changes, _Changes]]:
    """What loads other code must come before anything that may use it."""
    orders = [(upstream, fork), (fork, upstream)]
    loading = [order for order in orders if _LOADING.search(order[0].added_text)]
    return loading if len(loading) == 1 else orders


def _merge(first: _Changes, second: _Changes) -> list[_Line] | None:
    """None where the sides change the same line. Where they insert at one place, `first` comes first."""
    edits = []
    for side, other in ((first, second), (second, first)):
        for start, end, new in side.replacements:
            edits.append((start, end, side, other, side.in_place_of(start, len(new))))
    merged: list[_Line] = []
    done = 0
    for start, end, side, other, numbers in sorted(edits, key=lambda edit: edit[:2]):
        if start < done:
            return None
        merged += _kept_by_both(first, second, range(done, start))
        guide = start if start == end else start + 1
        for number in numbers:
            merged.append(_Line(other.shift(side.lines[number], guide), side.side, number))
        done = end
    merged += _kept_by_both(first, second, range(done, len(first.base)))
    return merged


def _kept_by_both(first: _Changes, second: _Changes, numbers: range) -> Iterator[_Line]:
    """These lines of the base, with each side's change of indentation."""
    for number in numbers:
        in_first, in_second = first.lines[first.kept[number]], second.lines[second.kept[number]]
        yield _Line(shifted(in_first, indent(first.base[number]), indent(in_second)))


def _doubts(
    context: HunkContext, upstream: _Changes, fork: _Changes, merged: Sequence[_Line], is_reindented: bool
) -> Iterator[str]:
    file = context.file
    language = file.language
    yield from _doubts_about_names(language, upstream, fork)
    yield from _doubts_about_names(language, fork, upstream)
    yield from _doubts_about_exits(context, upstream, fork)
    yield from _doubts_about_exits(context, fork, upstream)
    if len(words_in(upstream.removed_text)) > _MANY_WORDS and not upstream.kept and not upstream.added:
        yield "upstream took away the code that the pick's stands beside"
    if _add_like_text(language, upstream, fork):
        yield "the sides add much the same"
    before, now = file.words("base"), file.words("upstream")
    gone = [name for name in names_in(language, fork.added_text) if before[name] and not now[name]]
    if gone:
        yield f"upstream's file no longer has {decode(min(gone))}"
    if name := name_with_old_prefix(context):
        yield f"upstream renamed the names that start as {decode(name)} does"
    if not _keeps_blocks(context, merged, is_reindented) or _moves_what_lies_outside(upstream, fork, merged):
        yield "a line would end up in another block"


def _doubts_about_names(language: type[Source], side: _Changes, other: _Changes) -> Iterator[str]:
    written = written_in(language, side.added_text + side.removed_text)
    touched = names_in(language, other.added_text) | written_in(language, other.removed_text)
    if shared := written & touched:
        yield f"one side sets {decode(min(shared))}, and the other uses it"


def _doubts_about_exits(context: HunkContext, side: _Changes, other: _Changes) -> Iterator[str]:
    language = context.file.language
    added = _exits_in(language, _outside_new_definitions(context, side))
    removed = _exits_in(language, side.removed_text)
    if len(added) > len(removed) and language.is_code and not _is_within_brackets(context, other):
        yield f"one side adds a {decode(added[-1])}"


def _exits_in(language: type[Source], text: bytes) -> list[bytes]:
    return [token.text for token in language.tokens(text) if token.text in language.exits]


def _moves_what_lies_outside(upstream: _Changes, fork: _Changes, merged: Sequence[_Line]) -> bool:
    """A new line that is further left than all the old ones is no part of what was re-indented."""
    margin = min((len(indent(line)) for line in upstream.base if line.strip()), default=0)
    sides = {"upstream": upstream, "fork": fork}
    for line in merged:
        if line.added_by:
            original = sides[line.added_by].lines[line.number]
            if original != line.text and original.strip() and len(indent(original)) < margin:
                return True
    return False


def _outside_new_definitions(context: HunkContext, side: _Changes) -> bytes:
    """What a side adds, less whole functions, whose exits skip nothing of the other side's."""
    source, lines = context.within(side.side)
    added = {lines.start + number for number in side.added}
    inside: set[int] = set()
    for header in added:
        if source.is_statement(header) and source.name_of(header):
            block = source.block_of(header)
            if all(line in added or not source.code(line).strip() for line in block):
                inside.update(block)
    return b"".join(side.lines[number] for number in side.added if lines.start + number not in inside)


def _is_within_brackets(context: HunkContext, side: _Changes) -> bool:
    """Whether a side only adds arguments or items, which no exit can skip."""
    source, lines = context.within(side.side)
    for number in side.added:
        parent = source.parent(lines.start + number)
        if parent is None or not source.code(parent).rstrip().endswith((b"(", b"[")):
            return False
    return bool(side.added)


def _add_like_text(language: type[Source], upstream: _Changes, fork: _Changes) -> bool:
    theirs = [normalized(upstream.lines[number]) for number in upstream.added]
    ours = [normalized(fork.lines[number]) for number in fork.added]
    if len(theirs) * len(ours) > _MOST_COMPARISONS:
        return True
    # Two constants with one value are the same code for two things.
    if _constant_values(theirs) & _constant_values(ours):
        return True
    pairs = product(_wordings(language, theirs), _wordings(language, ours))
    return any(are_alike(one, other) for one, other in pairs)


def _constant_values(lines: Sequence[bytes]) -> set[bytes]:
    values = set()
    for line in lines:
        if line[:1].isupper() and (found := _VALUE.search(line)):
            values.add(found[1])
    return values


def _wordings(language: type[Source], lines: Sequence[bytes]) -> Iterator[set[bytes]]:
    """The words of each line that has several, keywords aside."""
    for line in lines:
        words = words_in(line) - language.reserved
        if len(words) > 1:
            yield words


def _keeps_blocks(context: HunkContext, merged: Sequence[_Line], is_reindented: bool) -> bool:
    """Whether each added line, and the line after the hunk, stands under what its own side has above it."""
    source, lines = context.within("upstream")
    above, below = _lines_above(source, lines.start), _code_below(source, lines.stop)

    def in_place(text: bytes) -> Source:
        return type(source)(b"".join([*above, text, below]))

    sides = {side: in_place(getattr(context.hunk, side)) for side in _SIDES}
    result = in_place(b"".join(line.text for line in merged))
    present = set(map(normalized, result.lines))

    def is_kept(line: int, side: Side, own_line: int) -> bool:
        now, then = _headers(result, line), _headers(sides[side], own_line)
        return _headers_agree(now, then, present, is_reindented)

    for number, line in enumerate(merged, len(above)):
        if not (line.added_by and line.text.strip()):
            continue
        if not is_kept(number, line.added_by, len(above) + line.number):
            return False
    if not below:
        return True
    return any(is_kept(len(result.lines) - 1, side, len(sides[side].lines) - 1) for side in _SIDES)


def _lines_above(source: Source, start: int) -> list[bytes]:
    """The last statement before a line, after the lines that open its blocks."""
    for last in reversed(range(start)):
        if source.is_statement(last):
            return [source.lines[line] + b"\n" for line in reversed([last, *source.enclosing(last)])]
    return []


def _code_below(source: Source, start: int) -> bytes:
    for line in range(start, len(source.lines)):
        if source.code(line).strip():
            return source.lines[line]
    return b""


def _headers_agree(now: list[bytes], then: list[bytes], present: set[bytes], is_reindented: bool) -> bool:
    """A header that is not `present` in the result was replaced by the other side, and does not count."""
    if is_reindented:
        return all(header in now or header not in present for header in then)
    if len(now) != len(then):
        return False
    return all(new == old or old not in present for new, old in zip(now, then, strict=True))


def _headers(source: Source, line: int) -> list[bytes]:
    """The lines that open its blocks, after the one that it continues or that decorates it."""
    text, found = source.lines[line], list(source.enclosing(line))
    is_continued = text.lstrip(b" \t}").startswith((b"else", b"elif", b"except", b"catch", b"finally"))
    for earlier in reversed(range(line)):
        if source.is_statement(earlier) and len(indent(source.lines[earlier])) <= len(indent(text)):
            if is_continued or source.lines[earlier].startswith(indent(text) + b"@"):
                found.insert(0, earlier)
            break
    return [normalized(source.lines[number]) for number in found]


def by_tokens(context: HunkContext) -> Proposal | None:
    hunk = context.hunk
    base, upstream, fork = _TOKEN.findall(hunk.base), _TOKEN.findall(hunk.upstream), _TOKEN.findall(hunk.fork)
    if not (upstream and fork) or max(len(base), len(upstream), len(fork)) > _MOST_TOKENS:
        return None
    replacements: list[SliceEdit] = []
    for side in (upstream, fork):
        matcher = SequenceMatcher(None, base, side, autojunk=False)
        for action, start, end, new_start, new_end in matcher.get_opcodes():
            if action != "equal":
                replacements.append((start, end, tuple(side[new_start:new_end])))
    merged = combine(base, replacements)
    if merged is None:
        return None
    return Proposal("tokens", "guess", "both edits, which are to different words", merged)
