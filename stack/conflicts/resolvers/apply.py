"""The list of resolvers, and running them over the files of one pick."""

from collections.abc import Callable

from stack.conflicts.draft import Draft, read_versions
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


def apply_resolvers(project: Surroundings) -> None:
    """Clear what can be cleared in the project's drafts."""
    drafts = [d for d in project.drafts.values() if d.conflict.is_textual and 0 < len(d.open) <= MOST_HUNKS]
    versions = {draft.path: read_versions(project.repo, draft.conflict) for draft in drafts}
    drafts = [draft for draft in drafts if _size(versions[draft.path]) <= LARGEST_FILE]
    cleared: list[tuple[Draft, int]] = []
    for name, resolve in RESOLVERS.items():
        for draft in drafts:
            for index in draft.open:
                hunk = draft.hunks[index].sides
                resolution = resolve(
                    Scene(draft.path, hunk, *draft.around(index), versions[draft.path], project)
                )
                if resolution is not None:
                    draft.clear(index, name, resolution)
                    cleared.append((draft, index))
    python = {draft.path: draft for draft, _ in cleared if draft.path.endswith(PYTHON)}
    refused = objections({path: (draft.segments(), versions[path]) for path, draft in python.items()})
    for draft, index in cleared:
        if draft.path in refused:
            draft.hold_back(index, refused[draft.path])


def _size(files: Hunk) -> int:
    return max(len(files.upstream), len(files.base), len(files.fork))
