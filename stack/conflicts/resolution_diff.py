"""A resolution as a diff: from the hunk with its markers to what took its place."""

from stack.conflicts.records import Conflict, HunkRecord
from stack.edits import diff_of
from stack.git.diffs import unified
from stack.git.markers import render
from stack.git.repo import Repo
from stack.text import decode


def hunk_diff(hunk: HunkRecord) -> str:
    """Empty where the hunk is open, or what replaced it cannot be told."""
    return "" if hunk.resolution is None else decode(unified(render([hunk.sides]), hunk.resolution))


def follow_up_diffs(repo: Repo, conflict: Conflict) -> dict[str, str]:
    """By path, the edits outside the hunks that came with a person's resolution."""
    return {edit.path: diff_of(repo, edit) for edit in conflict.follow_ups}
