"""The list of resolvers, and running them over the files of one pick."""

from collections.abc import Callable, Sequence

from stack.conflicts.draft import Draft
from stack.conflicts.records import MEMORY
from stack.conflicts.resolvers import additions, already_upstream, imports, rename
from stack.conflicts.resolvers.guard import objections
from stack.conflicts.resolvers.scene import Scene, Surroundings
from stack.conflicts.source import PYTHON
from stack.git.markers import Hunk

Resolver = Callable[[Scene], bytes | None]

# Each gets all the hunks that are still open. Imports come last, when it is known what the file uses.
RESOLVERS: dict[str, Resolver] = {
    "already-upstream": already_upstream.resolve,
    "additions": additions.resolve,
    "rename": rename.resolve,
    "imports": imports.resolve,
}

LARGEST_FILE = 4_000_000  # bytes
MOST_HUNKS = 500


def apply_resolvers(project: Surroundings, drafts: Sequence[Draft]) -> None:
    guarded = {}
    for draft in drafts:
        conflict = draft.conflict
        if not (conflict.is_textual and 0 < len(draft.open) <= MOST_HUNKS):
            continue
        stages = (conflict.upstream, conflict.base, conflict.fork)
        versions = [project.repo.read(stage.oid) if stage else b"" for stage in stages]
        files = Hunk(*versions)
        small = max(map(len, versions)) <= LARGEST_FILE
        if small and _resolve_file(project, draft, files) and draft.path.endswith(PYTHON):
            guarded[draft.path] = draft.segments(), files
    refused = objections(guarded)
    for draft in drafts:
        for index, hunk in enumerate(draft.hunks):
            if draft.path in refused and hunk.resolver not in (None, MEMORY):
                draft.hold_back(index, refused[draft.path])


def _resolve_file(project: Surroundings, draft: Draft, files: Hunk) -> bool:
    """Whether any hunk was cleared."""
    was_open = draft.open
    for name, resolve in RESOLVERS.items():
        for index in draft.open:
            preceding, following = draft.around(index)
            scene = Scene(draft.path, draft.hunks[index].sides, preceding, following, files, project)
            if (resolution := resolve(scene)) is not None:
                draft.clear(index, name, resolution)
    return draft.open != was_open
