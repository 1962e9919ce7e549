"""Both sides add definitions, fields, named arguments or entries under distinct names: keep both."""

from collections.abc import Sequence

from stack.conflicts.context import HunkContext
from stack.edits import Confidence, Edit
from stack.languages.source import Member, indent, line_end
from stack.text import split_lines


def resolve(context: HunkContext) -> Edit | None:
    hunk, sides = context.hunk, added_members(context)
    if sides is None or _clash(context, *sides):
        return None
    upstream, fork = sides
    if fork[0].is_required and any(member.is_ordered and not member.is_required for member in upstream):
        if not all(member.is_required for member in fork):
            return None
        return Edit(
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
    confidence, evidence = _trust(context, upstream, fork)
    return Edit("additions", confidence, evidence, text + hunk.fork)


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
    # Upstream may have added the same thing further off.
    now, then = context.file.words("upstream"), context.file.words("base")
    return any(now[member.name.encode()] and not then[member.name.encode()] for member in fork)


def _trust(
    context: HunkContext, upstream: Sequence[Member], fork: Sequence[Member]
) -> tuple[Confidence, str]:
    both = "the sides add different names"
    if any(member.is_ordered for member in upstream) and any(member.is_ordered for member in fork):
        return "likely", f"{both}; the pick's come second, which matters if anything goes by position"
    if context.file.copy.is_revised:
        return "likely", f"{both}, though upstream has much of the pick in this file"
    return "sure", both
