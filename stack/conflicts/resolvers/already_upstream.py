"""Upstream made the fork's change too, perhaps among others: take upstream's side."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from difflib import SequenceMatcher
from itertools import product

from stack.compare.lines import has_words, normalized, words_in
from stack.compare.occurrences import holders
from stack.conflicts.context import HunkContext, Side
from stack.conflicts.resolvers.interference import interference
from stack.edits import Proposal
from stack.git.diffs import changed_lines, deltas
from stack.git.markers import Hunk
from stack.languages.known import kindred_suffixes
from stack.languages.source import Source, indent
from stack.text import split_lines

_ALIKE = 0.6  # difflib's ratio, above which one line may be a rewording of another
_FEWEST_WORDS = 3  # that the pick adds to a comment
_SHARE_OF_WORDS = 0.75  # of those, that upstream's comment must have
_MOST_COMPARISONS = 20_000

# A line with the lines that it is nested under: the same words in another block are another line.
Placed = tuple[bytes, ...]


def resolve(context: HunkContext) -> Proposal | None:
    hunk = context.hunk
    if not _upstream_includes_fork(hunk) or _undoes_a_deletion(context) or _is_in_other_order(context):
        return None
    if _is_elsewhere(context, "fork", "upstream"):
        return None
    evidence = "upstream's side has the pick's change"
    if doubt := next(interference(context), None):
        return Proposal("already-upstream", "likely", f"{evidence}; but {doubt}", hunk.upstream)
    return Proposal("already-upstream", "sure", evidence, hunk.upstream)


def revised(context: HunkContext) -> Proposal | None:
    """Judged by file: upstream often takes part of a pick, and changes it in review."""
    hunk, copy = context.hunk, context.file.copy
    if _are_like_comments(context):
        return Proposal("revised-upstream", "likely", "upstream's comment says much the same", hunk.upstream)
    keeps_a_deletion = not copy.unchanged.isdisjoint(_lines(hunk.base) - _lines(hunk.fork))
    if not copy.is_revised or keeps_a_deletion or _would_run_twice(context):
        return None
    if _upstream_includes_fork(hunk) and _is_elsewhere(context, "fork", "upstream"):
        return None
    if _has_text_of_its_own(context):
        return None
    evidence = f"upstream's file has {copy.found} of the {copy.added} telling lines that the pick adds there"
    return Proposal("revised-upstream", "likely", evidence, hunk.upstream)


def _has_text_of_its_own(context: HunkContext) -> bool:
    """Whether the fork's side defines or says something that upstream has in no form."""
    file = context.file
    source, lines = context.within("fork")
    theirs, old = file.version("upstream"), _lines(context.hunk.base)
    added = [theirs.lines[line] for line in changed_lines(file.versions.base, file.versions.upstream)]
    # Review often renames things a little, so names count by their parts.
    vocabulary = _parts_of_names(b"\n".join([*added, context.hunk.upstream]))
    for line in lines:
        if normalized(source.lines[line]) in old:
            continue
        if source.is_code and source.name_of(line) and not _is_defined_upstream(context, source, line):
            return True
        own = _parts_of_names(source.code(line)) - source.reserved
        if own and 2 * len(own & vocabulary) < len(own):
            return True
    return False


def _parts_of_names(text: bytes) -> set[bytes]:
    return {part.lower() for part in re.findall(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[\x80-\xff]+", text)}


def _is_defined_upstream(context: HunkContext, source: Source, line: int) -> bool:
    """Under its name in any file, or with most of its lines in this one."""
    file, name = context.file, (source.name_of(line) or "").encode()
    if file.words("upstream")[name]:
        return True
    block = _lines(b"\n".join(source.lines[number] for number in source.block_of(line)))
    if 2 * len(block & _lines(file.versions.upstream)) > len(block):
        return True
    upstream = file.pick.upstream
    holding = holders(upstream.repo, upstream.new, [name], kindred_suffixes(file.path))[name]
    return any(path in upstream.statuses for path in holding)


def superset(context: HunkContext) -> Proposal | None:
    """The reverse: the fork made upstream's change too, so its side is taken."""
    hunk = context.hunk
    if not _upstream_includes_fork(Hunk(hunk.fork, hunk.base, hunk.upstream)):
        return None
    if _is_elsewhere(context, "upstream", "fork"):
        return None
    file = context.file
    removed = filter(has_words, _lines(hunk.base) - _lines(hunk.upstream))
    is_moved = any(file.count("fork", line) > file.count("upstream", line) for line in removed)
    evidence = "the pick's side has upstream's change"
    return Proposal("superset", "guess" if is_moved else "likely", evidence, hunk.fork)


def _are_like_comments(context: HunkContext) -> bool:
    """Whether all three sides are comments, and upstream's has most of the words that the pick adds."""
    for side in ("upstream", "base", "fork"):
        source, lines = context.within(side)
        if any(source.code(line).strip() for line in lines):
            return False
    added = words_in(context.hunk.fork) - words_in(context.hunk.base)
    shared = added & words_in(context.hunk.upstream)
    return len(added) >= _FEWEST_WORDS and len(shared) >= _SHARE_OF_WORDS * len(added)


def _lines(text: bytes) -> Counter[bytes]:
    return Counter(map(normalized, split_lines(text)))


def _is_elsewhere(context: HunkContext, side: Side, other: Side) -> bool:
    """Whether `other` has a line that `side` adds only in another section, a string or an expression."""
    added = _lines(getattr(context.hunk, side)) - _lines(context.hunk.base)
    return bool(_positions(context, side, added) - _positions(context, other, added))


def _positions(context: HunkContext, side: Side, texts: Container[bytes]) -> set[tuple[object, ...]]:
    """Each of these lines that a side has, with its scope and whether it is in a string or an expression."""
    source, lines = context.within(side)
    positions: set[tuple[object, ...]] = set()
    for line in lines:
        text = normalized(source.lines[line])
        if text not in texts or not has_words(text):
            continue
        is_in_text = source.is_in_long_text(line)
        if is_in_text or source.code(line).strip():
            is_in_expression = source.is_code and source.continues(line)
            positions.add((text, source.place(line).scope, is_in_text, is_in_expression))
    return positions


def _undoes_a_deletion(context: HunkContext) -> bool:
    """Whether a line that the fork takes out here lives on upstream, in this place or another."""
    removed = _lines(context.hunk.base) - _lines(context.hunk.fork)
    return bool(removed) and any(line.text in removed for line in context.file.copy.standing)


def _is_in_other_order(context: HunkContext) -> bool:
    """Whether upstream has an added line on the other side of one that it reworded."""
    source, lines = context.within("fork")
    if source.is_code and not any(map(source.runs_in_order, lines)):
        return False
    hunk = context.hunk
    upstream, base, fork = list(_lines(hunk.upstream)), _lines(hunk.base), _lines(hunk.fork)
    fresh = [line for line in upstream if line not in base and line not in fork]
    if len(fresh) * len(base) > _MOST_COMPARISONS:
        return True
    order = []
    code = {normalized(source.lines[line]) for line in lines if has_words(source.code(line))}
    for line in filter(code.__contains__, fork):
        there = line if line in upstream else _rewording_of(line, fresh)
        if there is not None:
            order.append(upstream.index(there))
    return order != sorted(order)


def _rewording_of(line: bytes, others: Sequence[bytes]) -> bytes | None:
    for other in others:
        if _is_reworded(line, other) or words_in(line) <= words_in(other):
            return other
    return None


def _would_run_twice(context: HunkContext) -> bool:
    """Whether upstream's side has a statement that the pick also puts, cleanly, elsewhere in the function."""
    file = context.file
    source, lines = context.within("upstream")
    for line in lines:
        code = source.code(line).strip()
        if b"(" in code and source.is_statement(line) and source.runs_in_order(line):
            scope = source.place(line).scope
            in_upstream = _times_in_scope(file.version("upstream"), code, scope)
            in_fork = _times_in_scope(file.version("fork"), code, scope)
            if _times_in_scope(source, code, scope) > max(in_upstream, in_fork):
                return True
    return False


def _times_in_scope(source: Source, code: bytes, scope: tuple[str, ...]) -> int:
    lines = [line for line in source.lines_with(code) if source.code(line).strip() == code]
    return sum(source.place(line).scope == scope for line in lines)


def _upstream_includes_fork(hunk: Hunk) -> bool:
    upstream, base, fork = _placed(hunk.upstream), _placed(hunk.base), _placed(hunk.fork)
    in_upstream, in_base, in_fork = Counter(upstream), Counter(base), Counter(fork)
    added, removed = in_fork - in_base, in_base - in_fork
    if added - (in_upstream - in_base) or removed - (in_base - in_upstream):
        return False
    # Brackets and the like turn up in any change.
    if not any(_has_letter_or_digit(line[-1]) for line in added + removed):
        return False
    # A decorator belongs to the definition below the hunk.
    if fork and _is_decorator(fork[-1]) and fork[-1] not in _closing_decorators(upstream):
        return False
    if not (_keeps_order(fork, upstream) and _deletions_agree(hunk)):
        return False
    upstream_only = [line[-1] for line in in_upstream - in_base - added]
    return not _is_any_reworded([line[-1] for line in removed], upstream_only)


def _has_letter_or_digit(line: bytes) -> bool:
    return any(map(str.isalnum, line.decode("latin-1")))


def _is_decorator(line: Placed) -> bool:
    return line[-1].lstrip().startswith(b"@")


def _keeps_order(fork: Sequence[Placed], upstream: Sequence[Placed]) -> bool:
    """Whether the lines that both sides have stand in the same order."""
    shared = set(upstream)
    remaining = iter(upstream)  # each test for a line uses up all before it
    return all(line in remaining for line in fork if line in shared)


def _placed(text: bytes) -> list[Placed]:
    placed: list[Placed] = []
    parents: list[bytes] = []
    for line in filter(bytes.strip, map(bytes.rstrip, split_lines(text))):
        while parents and len(indent(parents[-1])) >= len(indent(line)):
            parents.pop()
        parents.append(line)
        placed.append(tuple(parents))
    return placed


def _closing_decorators(lines: Sequence[Placed]) -> Sequence[Placed]:
    start = len(lines)
    while start and _is_decorator(lines[start - 1]):
        start -= 1
    return lines[start:]


def _deletions_agree(hunk: Hunk) -> bool:
    """Where the fork only deletes, upstream must put nothing in the place of those lines."""
    rewritten = [edit for edit in deltas(hunk.base, hunk.upstream) if edit.new_end > edit.new_start]
    for edit in deltas(hunk.base, hunk.fork):
        if edit.new_start != edit.new_end:
            continue
        if any(other.old_start < edit.old_end and edit.old_start < other.old_end for other in rewritten):
            return False
    return True


def _is_any_reworded(removed: Sequence[bytes], upstream_only: Sequence[bytes]) -> bool:
    """Whether a line that the fork removes may live on upstream in other words."""
    if len(removed) * len(upstream_only) > _MOST_COMPARISONS:
        return True
    return any(_is_reworded(old, new) for old, new in product(removed, upstream_only))


def _is_reworded(old: bytes, new: bytes) -> bool:
    old, new = old.strip(), new.strip()
    if len(old) <= 3:
        return False
    matcher = SequenceMatcher(None, old[:200], new[:200])
    return matcher.quick_ratio() > _ALIKE and matcher.ratio() > _ALIKE
