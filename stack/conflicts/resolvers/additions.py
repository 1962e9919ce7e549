"""Both sides add definitions, fields, named arguments or entries under distinct names: keep both."""

import re
from collections.abc import Iterator, Sequence

from stack.compare.occurrences import occurrences
from stack.conflicts.context import FileContext, HunkContext
from stack.edits import Proposal
from stack.git.markers import Hunk
from stack.languages.known import read_source
from stack.languages.source import Member, Source, indent, line_end, word
from stack.text import split_lines

_ORDER_MATTERS_IF = "the pick's come second, which matters if"
# Keyed access, a test for a key, an import under its own name, and its definition.
_LOOKUP = (
    rb"\b%(name)s(?:\[|\.get\()|^(?!.*\bfor\b).*\bin [\w.]*\b%(name)s\s*(?::|$)"
    rb"|^\s*from \S+ import (?!.*\b%(name)s as ).*|^\s*(?:self\.)?%(name)s\s*(?::[^=]*)?=(?!=)"
)


def resolve(context: HunkContext) -> Proposal | None:
    hunk, sides = context.hunk, added_members(context)
    if sides is None or _clash(context, *sides):
        return None
    upstream, fork = sides
    if fork[0].is_required and any(member.is_ordered and not member.is_required for member in upstream):
        if not all(member.is_required for member in fork):
            return None
        evidence = "the pick's fields come first, since they have no default"
        return Proposal("additions", "likely", evidence, hunk.fork + hunk.upstream)
    text = _joined(hunk, needs_gap=upstream[-1].is_definition or fork[0].is_definition)
    evidence = "the sides add different names"
    if doubt := next(_doubts(context, upstream, fork), None):
        return Proposal("additions", "likely", f"{evidence}; {doubt}", text)
    return Proposal("additions", "sure", evidence, text)


def _joined(hunk: Hunk, needs_gap: bool) -> bytes:
    """Upstream's side and then the fork's. A gap is two blank lines at the margin, and one in a block."""
    end = line_end(hunk.upstream)
    text = hunk.upstream
    if not text.endswith(b"\n"):
        text += end
    if needs_gap and split_lines(text)[-1].strip() and split_lines(hunk.fork)[0].strip():
        text += end if indent(hunk.fork) else 2 * end
    return text + hunk.fork


def added_members(context: HunkContext) -> tuple[list[Member], list[Member]] | None:
    """What upstream and the fork add, where that is all they do, and to the same block."""
    if context.hunk.base.strip():
        return None
    theirs, their_lines = context.within("upstream")
    ours, our_lines = context.within("fork")
    upstream, fork = theirs.members(their_lines), ours.members(our_lines)
    if upstream and fork and _margin(theirs, their_lines) == _margin(ours, our_lines):
        return upstream, fork
    return None


def _margin(source: Source, lines: range) -> bytes | None:
    for line in lines:
        if source.code(line).strip():
            return indent(source.lines[line])
    return None


def _clash(context: HunkContext, upstream: Sequence[Member], fork: Sequence[Member]) -> bool:
    if {member.name for member in upstream} & {member.name for member in fork}:
        return True
    if {member.claim for member in upstream} & {member.claim for member in fork} - {None}:
        return True
    # An automatic value may come out as the one that the other side spells out.
    for one, other in ((upstream, fork), (fork, upstream)):
        if any(map(_has_automatic_value, one)) and any(member.claim for member in other):
            return True
    # Upstream may have added the same thing further off.
    now, then = context.file.words("upstream"), context.file.words("base")
    return any(now[member.name.encode()] and not then[member.name.encode()] for member in fork)


def _has_automatic_value(member: Member) -> bool:
    """As `RED = auto()` has."""
    return member.is_ordered and member.effect == "calls" and member.name.isupper()


def _doubts(context: HunkContext, upstream: Sequence[Member], fork: Sequence[Member]) -> Iterator[str]:
    hunk, file = context.hunk, context.file
    if any(member.is_ordered for member in upstream) and any(member.is_ordered for member in fork):
        yield f"{_ORDER_MATTERS_IF} anything goes by position"
    yield from _doubts_about_side(file.language, upstream, fork, hunk.fork)
    yield from _doubts_about_side(file.language, fork, upstream, hunk.upstream)
    if file.copy.is_revised:
        yield "upstream has much of the pick in this file"
    table = fork[0].table
    if table is not None and not _is_only_looked_up(file, table):
        yield f"{_ORDER_MATTERS_IF} the table is read in order"


def _doubts_about_side(
    language: type[Source], members: Sequence[Member], others: Sequence[Member], others_text: bytes
) -> Iterator[str]:
    used = {token.text for token in language.tokens(others_text)}
    for member in members:
        if member.effect == "calls":
            yield f"{_ORDER_MATTERS_IF} what {member.name} calls depends on the other side's"
        if member.effect == "registers" and any(other.effect != "none" for other in others):
            yield f"{_ORDER_MATTERS_IF} a decorator or base class registers {member.name}"
        if member.claim and member.effect == "reads" and any(other.claim for other in others):
            yield f"the value of {member.name} is computed, and may be one of the other side's"
        if member.name.startswith("__"):
            yield f"{member.name} may change what the other side's additions do"
        if member.table is None and member.name.encode() in used:
            yield f"one side adds {member.name}, and the other uses that name"


def _is_only_looked_up(file: FileContext, table: str) -> bool:
    """In all of the merged project. A table that is looped over, or handed on, may be read in order."""
    if not table:
        return False
    memo = file.pick.repo.memo
    key = _is_only_looked_up, file.pick.merged_tree, table
    if key not in memo:
        memo[key] = not _has_use_besides_lookups(file, table.encode())
    return bool(memo[key])


def _has_use_besides_lookups(file: FileContext, name: bytes) -> bool:
    repo, tree = file.pick.repo, file.pick.merged_tree
    lookup = re.compile(_LOOKUP % {b"name": re.escape(name)})
    for path in occurrences(repo, tree, [name], suffixes=file.language.suffixes)[name]:
        source = read_source(path, repo.file(tree, path) or b"")
        for line in source.lines_with(name):
            if word(name).search(lookup.sub(b"", source.code(line))):
                return True
    return False
