"""Telling that what a person gave up at a stop is what a likely resolution proposed."""

from collections.abc import Sequence
from dataclasses import replace

from stack.compare.upstream import Upstream
from stack.conflicts.clearing import WHOLE, Clearing
from stack.conflicts.context import PickContext
from stack.conflicts.draft import Draft
from stack.conflicts.gate import Gate
from stack.conflicts.records import Conflict
from stack.git.objects import Commit, Oid


def with_followed(
    upstream: Upstream,
    change: Commit,
    trees: tuple[Oid, Oid, Oid],
    at_stop: Sequence[Conflict],
    closed: Sequence[Conflict],
) -> tuple[Conflict, ...]:
    """`trees` are the one below the pick, the stop's and the resolved one."""
    repo, (onto, stop, resolved) = upstream.repo, trees
    hunks = (hunk for conflict in closed for hunk in conflict.hunks if not hunk.resolver)
    if resolved != onto and not any(hunk.resolution == hunk.upstream for hunk in hunks):
        return tuple(closed)
    drafts = [Draft.at_stop(c, repo.file(stop, c.path) or b"") for c in at_stop if c.ended == "open"]
    pick = PickContext(upstream, change, onto, stop, drafts)
    likely = Clearing(pick).likely({}, (), Gate(pick, None))

    def evidence(conflict: Conflict) -> str:
        if WHOLE in likely:
            return likely[WHOLE].evidence if resolved == onto else ""
        own = {(conflict.path, index): hunk for index, hunk in enumerate(conflict.hunks) if not hunk.resolver}
        agrees = all(spot in likely and likely[spot].resolution == own[spot].resolution for spot in own)
        return likely[next(iter(own))].evidence if own and agrees else ""

    return tuple(replace(c, followed=evidence(c) or c.followed) if c.by_hand else c for c in closed)
