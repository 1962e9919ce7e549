"""The list of resolvers."""

from collections.abc import Callable

from stack.conflicts.context import HunkContext
from stack.conflicts.resolvers import additions, already_upstream, both_edits, import_sets, layout, rename
from stack.edits import Proposal

Resolver = Callable[[HunkContext], Proposal | None]

# Those that can be sure. Python's `imports` is too, and is asked last, when it is known what the file uses.
SURE: tuple[Resolver, ...] = (
    already_upstream.resolve,
    additions.resolve,
    layout.resolve,
    import_sets.resolve,
)
# The first answer that is trusted enough and passes the gate is taken.
ALL: tuple[Resolver, ...] = (
    already_upstream.resolve,
    layout.resolve,
    rename.resolve,
    import_sets.resolve,
    already_upstream.revised,
    already_upstream.superset,
    additions.resolve,
    rename.rewrite,
    both_edits.resolve,
)
GUESSES: tuple[Resolver, ...] = (both_edits.by_tokens,)
