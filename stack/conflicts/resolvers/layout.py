"""Upstream only reformatted these lines, as a real parser shows: take the fork's side."""

from stack.conflicts.context import HunkContext
from stack.edits import Proposal

_FORMATTING = b" \t\r\n\\,()'\""


def resolve(context: HunkContext) -> Proposal | None:
    file, hunk = context.file, context.hunk
    if not hunk.base.strip():
        return None
    # Parsing is slow, so it waits until nothing differs but what a formatter adds or removes.
    if hunk.base.translate(None, _FORMATTING) != hunk.upstream.translate(None, _FORMATTING):
        return None
    sides = [other.upstream for other in file.draft.hunks]
    sides[context.index] = hunk.base
    before = file.language(file.draft.filled(sides)[0]).syntax()
    if before is None or before != context.within("upstream")[0].syntax():
        return None
    evidence = "upstream only changed the layout: the syntax tree is the same"
    if file.language.has_macros:
        evidence += ", though a macro may turn that text into a string"
        return Proposal("layout", "likely", evidence, hunk.fork)
    return Proposal("layout", "sure", evidence, hunk.fork)
