"""What a resolver gets to see."""

from dataclasses import dataclass
from functools import cached_property

from stack.conflicts.resolvers.renamed_names import Renames
from stack.git.markers import Hunk, Segment
from stack.git.objects import Oid
from stack.git.repo import Repo


@dataclass(frozen=True)
class Surroundings:
    """The project around one pick."""

    repo: Repo
    upstream_tree: Oid  # what it is picked onto
    fork_tree: Oid
    merged_tree: Oid
    renames: Renames


@dataclass(frozen=True)
class Scene:
    path: str
    hunk: Hunk
    preceding: list[Segment]  # the rest of the file, with the hunks cleared so far applied
    following: list[Segment]
    files: Hunk  # the three whole versions of the file
    project: Surroundings

    @cached_property
    def before(self) -> bytes:
        """The text above the hunk, with upstream's side of those still open."""
        return _as_upstream(self.preceding)

    @cached_property
    def after(self) -> bytes:
        return _as_upstream(self.following)


def _as_upstream(segments: list[Segment]) -> bytes:
    return b"".join(segment if isinstance(segment, bytes) else segment.upstream for segment in segments)
