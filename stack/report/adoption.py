"""What `adopt` made of a branch."""

from collections.abc import Sequence
from typing import Any

from stack.bump.setup.adopt import Adopted
from stack.compare.merges.steps import LeftOut, LinearPatch
from stack.git.objects import Commit
from stack.report.screen import Columns, Line, Part, View, Wrapped
from stack.text import counted, short

_LEFT_OUT_SHOWN = 10


def adoption_view(adopted: Adopted, branch: str, in_full: bool) -> View:
    stack = adopted.stack
    yield Line(
        (f"Adopted {counted(len(adopted.patches), 'patch', 'patches')}", "good"),
        f" on {stack.base.ref} as ",
        (branch, "name"),
        f", with the tree of {stack.tip.ref}",
    )
    rows: list[list[Part]] = []
    for commit, step in adopted.patches:
        rows.append([(short(commit.oid), "dim"), (commit.subject, "warn" if step.is_merge else "")])
    yield Columns(rows)
    if merges := sum(step.is_merge for _, step in adopted.patches):
        yield Line()
        yield Wrapped(
            f"What no single commit accounts for is in {counted(merges, 'patch', 'patches')} named after a "
            "merge. Read those with git show, and fold or drop them after init."
        )
    if adopted.left_out:
        yield from _left_out_view(adopted.left_out, in_full)


def _left_out_view(left_out: Sequence[LeftOut], in_full: bool) -> View:
    yield Line()
    yield Line((f"Left out: {counted(len(left_out), 'commit')}", "bold"))
    shown = left_out if in_full else left_out[-_LEFT_OUT_SHOWN:]
    by_reason: dict[str, list[Commit]] = {}
    for omission in shown:
        by_reason.setdefault(omission.reason, []).append(omission.commit)
    for reason, commits in by_reason.items():
        yield Line("  ", reason)
        yield Columns([[(short(commit.oid), "dim"), commit.subject] for commit in commits], indent="    ")
    if len(shown) < len(left_out):
        yield Line("  ", (f"and {len(left_out) - len(shown):,} earlier; --full or --json lists all", "dim"))


def adoption_document(adopted: Adopted, branch: str) -> dict[str, Any]:
    return {
        "branch": branch,
        "base": adopted.stack.base.commit,
        "tip": adopted.tip,
        "patches": [_patch(commit, step) for commit, step in adopted.patches],
        "left_out": [_omission(omission) for omission in adopted.left_out],
    }


def _patch(commit: Commit, step: LinearPatch) -> dict[str, Any]:
    return {
        "commit": commit.oid,
        "subject": commit.subject,
        "source": step.source.oid,
        "merge": step.is_merge,
        "entangled": [other.oid for other in step.entangled],
    }


def _omission(omission: LeftOut) -> dict[str, Any]:
    return {"commit": omission.commit.oid, "subject": omission.commit.subject, "reason": omission.reason}
