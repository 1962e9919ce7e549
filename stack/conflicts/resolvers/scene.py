"""What a resolver gets to see."""

from dataclasses import dataclass
from functools import cached_property

from stack.compare.renamed_names import Renames
from stack.conflicts.draft import Draft, upstream_text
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
    drafts: dict[str, Draft]  # the conflicted files, by path
    renames: Renames

    def file(self, tree: Oid, path: str) -> bytes | None:
        """A file's text. In the merged tree, what only the fork's side of an open hunk has is left out."""
        draft = self.drafts.get(path) if tree == self.merged_tree else None
        return upstream_text(draft.segments()) if draft and draft.hunks else self.repo.file(tree, path)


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
        return upstream_text(self.preceding)

    @cached_property
    def after(self) -> bytes:
        return upstream_text(self.following)
