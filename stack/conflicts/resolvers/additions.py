"""Both sides add definitions, fields, named arguments or entries under distinct names: keep both."""

import re
from collections.abc import Iterator, Sequence

from stack.conflicts.context import FileContext, HunkContext
from stack.edits import Proposal
from stack.git.occurrences import occurrences
from stack.languages.known import read_source
from stack.languages.source import Member, indent, line_end, word
from stack.text import split_lines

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
        return Proposal(
            "additions",
            "likely",
            "the pick's fields come first, since they have no default",
            hunk.fork + hunk.upstream,
        )
    end = line_end(hunk.upstream)
    text = hunk.upstream if hunk.upstream.endswith(b"\n") else hunk.upstream + end
    touching = split_lines(text)[-1].strip() and split_lines(hunk.fork)[0].strip()
    if touching and (upstream[-1].is_definition or fork[0].is_definition):
        text += end if indent(hunk.fork) else 2 * end
    both, doubt = "the sides add different names", next(_doubts(context, upstream, fork), None)
    return Proposal(
        "additions", "likely" if doubt else "sure", f"{both}; {doubt}" if doubt else both, text + hunk.fork
    )


def added_members(context: HunkContext) -> tuple[list[Member], list[Member]] | None:
    """What upstream and the fork add, where that is all they do, and to the same block."""
    if context.hunk.base.strip():
        return None
    (theirs, their_lines), (ours, our_lines) = context.within("upstream"), context.within("fork")
    upstream, fork = theirs.members(their_lines), ours.members(our_lines)
    margins = {
        next((indent(source.lines[line]) for line in lines if source.code(line).strip()), None)
        for source, lines in ((theirs, their_lines), (ours, our_lines))
    }
    return (upstream, fork) if upstream and fork and len(margins) == 1 else None


def _clash(context: HunkContext, upstream: Sequence[Member], fork: Sequence[Member]) -> bool:
    if {member.name for member in upstream} & {member.name for member in fork}:
        return True
    if {member.claim for member in upstream} & {member.claim for member in fork} - {None}:
        return True
    # An automatic value may come out as the one that the other side spells out.
    for one, other in ((upstream, fork), (fork, upstream)):
        is_automatic = any(m.is_ordered and m.effect == "calls" and m.name.isupper() for m in one)
        if is_automatic and any(member.claim for member in other):
            return True
    # Upstream may have added the same thing further off.
    now, then = context.file.words("upstream"), context.file.words("base")
    return any(now[member.name.encode()] and not then[member.name.encode()] for member in fork)


def _doubts(context: HunkContext, upstream: Sequence[Member], fork: Sequence[Member]) -> Iterator[str]:
    hunk, second = context.hunk, "the pick's come second, which matters if"
    if any(member.is_ordered for member in upstream) and any(member.is_ordered for member in fork):
        yield f"{second} anything goes by position"
    for one, other, others_text in ((upstream, fork, hunk.fork), (fork, upstream, hunk.upstream)):
        used = {token.text for token in context.file.language.tokens(others_text)}
        for member in one:
            if member.effect == "calls":
                yield f"{second} what {member.name} calls depends on the other side's"
            if member.effect == "registers" and any(each.effect != "none" for each in other):
                yield f"{second} a decorator or base class registers {member.name}"
            if member.claim and member.effect == "reads" and any(each.claim for each in other):
                yield f"the value of {member.name} is computed, and may be one of the other side's"
            if member.name.startswith("__"):
                yield f"{member.name} may change what the other side's additions do"
            if member.table is None and member.name.encode() in used:
                yield f"one side adds {member.name}, and the other uses that name"
    if context.file.copy.is_revised:
        yield "upstream has much of the pick in this file"
    if (table := fork[0].table) is not None and not is_only_looked_up(context.file, table):
        yield f"{second} the table is read in order"


def is_only_looked_up(file: FileContext, table: str) -> bool:
    """In all of the merged project. A table that is looped over, or handed on, may be read in order."""
    if not table:
        return False
    repo, tree, name = file.pick.repo, file.pick.merged_tree, table.encode()
    key = is_only_looked_up, tree, name
    if key not in repo.memo:
        lookup = re.compile(_LOOKUP % {b"name": re.escape(name)})
        paths = occurrences(repo, tree, [name], suffixes=file.language.suffixes)[name]
        sources = (read_source(path, repo.file(tree, path) or b"") for path in paths)
        repo.memo[key] = not any(
            word(name).search(lookup.sub(b"", source.code(line)))
            for source in sources
            for line in source.lines_with(name)
        )
    return bool(repo.memo[key])
