"""Upstream made the fork's change too, perhaps among others: take upstream's side."""

from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from stack.compare.lines import has_words, normalized, words_in
from stack.conflicts.context import HunkContext, Side
from stack.conflicts.resolvers.interference import interference
from stack.edits import Proposal
from stack.git.diffs import deltas
from stack.git.markers import Hunk
from stack.languages.source import Source, indent
from stack.text import split_lines

_ALIKE = 0.6
_FEWEST_WORDS, _MOST_WORDS = 3, 0.75
_MOST_COMPARISONS = 20_000

# A line with the lines that it is nested under: the same words in another block are another line.
Placed = tuple[bytes, ...]


def resolve(context: HunkContext) -> Proposal | None:
    hunk = context.hunk
    if not upstream_includes_fork(hunk) or _undoes_a_deletion(context) or _is_in_other_order(context):
        return None
    if _is_elsewhere(context, "fork", "upstream"):
        return None
    has, doubt = "upstream's side has the pick's change", next(interference(context), None)
    evidence = f"{has}; but {doubt}" if doubt else has
    return Proposal("already-upstream", "likely" if doubt else "sure", evidence, hunk.upstream)


def revised(context: HunkContext) -> Proposal | None:
    """Judged by file: upstream often takes part of a pick, and changes it in review."""
    hunk, copy = context.hunk, context.file.copy
    if _are_like_comments(context):
        return Proposal("revised-upstream", "likely", "upstream's comment says much the same", hunk.upstream)
    keeps_a_deletion = not copy.unchanged.isdisjoint(_lines(hunk.base) - _lines(hunk.fork))
    if not copy.is_revised or keeps_a_deletion or _would_run_twice(context):
        return None
    if upstream_includes_fork(hunk) and _is_elsewhere(context, "fork", "upstream"):
        return None
    evidence = f"upstream's file has {copy.found} of the {copy.added} telling lines that the pick adds there"
    return Proposal("revised-upstream", "likely", evidence, hunk.upstream)


def superset(context: HunkContext) -> Proposal | None:
    hunk = context.hunk
    if not upstream_includes_fork(Hunk(hunk.fork, hunk.base, hunk.upstream)):
        return None
    if _is_elsewhere(context, "upstream", "fork"):
        return None
    removed = filter(has_words, _lines(hunk.base) - _lines(hunk.upstream))
    is_moved = any(
        context.file.count("fork", line) > context.file.count("upstream", line) for line in removed
    )
    return Proposal(
        "superset", "guess" if is_moved else "likely", "the pick's side has upstream's change", hunk.fork
    )


def _are_like_comments(context: HunkContext) -> bool:
    """Whether all three sides are comments, and upstream's has most of the words that the pick adds."""
    sides = (context.within(side) for side in ("upstream", "base", "fork"))
    if any(source.code(line).strip() for source, lines in sides for line in lines):
        return False
    added = words_in(context.hunk.fork) - words_in(context.hunk.base)
    return len(added) >= _FEWEST_WORDS and len(added & words_in(context.hunk.upstream)) >= _MOST_WORDS * len(
        added
    )


def _lines(text: bytes) -> Counter[bytes]:
    return Counter(map(normalized, split_lines(text)))


def _is_elsewhere(context: HunkContext, side: Side, other: Side) -> bool:
    """Whether `other` has a line that `side` adds only in another section, a string or an expression."""
    added = _lines(getattr(context.hunk, side)) - _lines(context.hunk.base)
    here, there = (
        Counter(
            (text, source.place(n).scope, source.is_in_long_text(n), _is_a_term(source, n))
            for n in lines
            if (text := normalized(source.lines[n])) in added and has_words(text)
            if source.code(n).strip() or source.is_in_long_text(n)
        )
        for source, lines in map(context.within, (side, other))
    )
    return bool(here.keys() - there.keys())


def _is_a_term(source: Source, line: int) -> bool:
    return source.is_code and source.continues(line)


def _undoes_a_deletion(context: HunkContext) -> bool:
    """Whether a line that the fork takes out here lives on upstream, in this place or another."""
    removed = _lines(context.hunk.base) - _lines(context.hunk.fork)
    return bool(removed) and any(line.text in removed for line in context.file.copy.standing)


def _is_in_other_order(context: HunkContext) -> bool:
    """Whether upstream has an added line on the other side of one that it reworded."""
    source, lines = context.within("fork")
    if source.is_code and not any(map(source.runs_in_order, lines)):
        return False
    upstream, base, fork = (
        list(_lines(getattr(context.hunk, side))) for side in ("upstream", "base", "fork")
    )
    fresh = [line for line in upstream if line not in base and line not in fork]
    if len(fresh) * len(base) > _MOST_COMPARISONS:
        return True
    order = []
    code = {normalized(source.lines[line]) for line in lines if has_words(source.code(line))}
    for line in filter(code.__contains__, fork):
        alike = (other for other in fresh if _reworded([line], [other]) or words_in(line) <= words_in(other))
        there = line if line in upstream else next(alike, None)
        order += [] if there is None else [upstream.index(there)]
    return order != sorted(order)


def _would_run_twice(context: HunkContext) -> bool:
    """Whether upstream's side has a statement that the pick also puts, cleanly, elsewhere in the function."""
    file = context.file
    source, lines = context.within("upstream")
    for line in lines:
        code = source.code(line).strip()
        if b"(" in code and source.is_statement(line) and source.runs_in_order(line):
            scope = source.place(line).scope
            merged, *sides = (
                sum(
                    each.place(n).scope == scope
                    for n in each.lines_with(code)
                    if each.code(n).strip() == code
                )
                for each in (source, file.version("upstream"), file.version("fork"))
            )
            if merged > max(sides):
                return True
    return False


def upstream_includes_fork(hunk: Hunk) -> bool:
    upstream, base, fork = (_placed(side) for side in (hunk.upstream, hunk.base, hunk.fork))
    in_upstream, in_base, in_fork = Counter(upstream), Counter(base), Counter(fork)
    added, removed = in_fork - in_base, in_base - in_fork
    if not (added or removed) or added - (in_upstream - in_base) or removed - (in_base - in_upstream):
        return False
    # Brackets and the like turn up in any change.
    if not any(any(map(str.isalnum, line[-1].decode("latin-1"))) for line in added + removed):
        return False
    # A decorator belongs to the definition below the hunk.
    if fork and fork[-1][-1].lstrip().startswith(b"@") and fork[-1] not in _closing_decorators(upstream):
        return False
    remaining = iter(upstream)
    in_order = all(line in remaining for line in fork if line in in_upstream)
    upstream_only = [line[-1] for line in in_upstream - in_base - added]
    return (
        in_order and _deletions_agree(hunk) and not _reworded([line[-1] for line in removed], upstream_only)
    )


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
    while start and lines[start - 1][-1].lstrip().startswith(b"@"):
        start -= 1
    return lines[start:]


def _deletions_agree(hunk: Hunk) -> bool:
    """Where the fork only deletes, upstream must put nothing in the place of those lines."""
    rewritten = [edit for edit in deltas(hunk.base, hunk.upstream) if edit.new_end > edit.new_start]
    return not any(
        other.old_start < edit.old_end and edit.old_start < other.old_end
        for edit in deltas(hunk.base, hunk.fork)
        if edit.new_start == edit.new_end
        for other in rewritten
    )


def _reworded(removed: Sequence[bytes], upstream_only: Sequence[bytes]) -> bool:
    """Whether a line that the fork removes may live on upstream in other words."""
    if len(removed) * len(upstream_only) > _MOST_COMPARISONS:
        return True
    pairs = ((old.strip(), new.strip()) for old in removed for new in upstream_only)
    matchers = (SequenceMatcher(None, old[:200], new[:200]) for old, new in pairs if len(old) > 3)
    return any(matcher.quick_ratio() > _ALIKE and matcher.ratio() > _ALIKE for matcher in matchers)
