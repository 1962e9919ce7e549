"""What `adopt` made of a branch."""

from typing import Any

from stack.bump.setup.adopt import Adopted
from stack.report.screen import Columns, Line, View, Wrapped
from stack.text import counted, short

_LEFT_OUT_SHOWN = 10


def adoption_view(adopted: Adopted, branch: str, in_full: bool) -> View:
    stack, left_out = adopted.stack, adopted.left_out
    yield Line(
        (f"Adopted {counted(len(adopted.patches), 'patch', 'patches')}", "good"),
        *(f" on {stack.base.ref} as ", (branch, "name"), f", with the tree of {stack.tip.ref}"),
    )
    yield Columns(
        [(short(commit.oid), "dim"), (commit.subject, "warn" if step.is_merge else "")]
        for commit, step in adopted.patches
    )
    if merges := sum(step.is_merge for _, step in adopted.patches):
        yield Line()
        yield Wrapped(
            f"What no single commit accounts for is in {counted(merges, 'patch', 'patches')} named after a "
            "merge. Read those with git show, and fold or drop them after init."
        )
    if left_out:
        yield Line()
        yield Line((f"Left out: {counted(len(left_out), 'commit')}", "bold"))
    shown = left_out if in_full else left_out[-_LEFT_OUT_SHOWN:]
    for reason in dict.fromkeys(each.reason for each in shown):
        yield Line("  ", reason)
        commits = [each.commit for each in shown if each.reason == reason]
        yield Columns([[(short(commit.oid), "dim"), commit.subject] for commit in commits], indent="    ")
    if len(shown) < len(left_out):
        yield Line("  ", (f"and {len(left_out) - len(shown):,} earlier; --full or --json lists all", "dim"))


def adoption_document(adopted: Adopted, branch: str) -> dict[str, Any]:
    return {
        "branch": branch,
        "base": adopted.stack.base.commit,
        "tip": adopted.tip,
        "patches": [
            {
                "commit": commit.oid,
                "subject": commit.subject,
                "source": step.source.oid,
                "merge": step.is_merge,
                "entangled": [each.oid for each in step.entangled],
            }
            for commit, step in adopted.patches
        ],
        "left_out": [
            {"commit": each.commit.oid, "subject": each.commit.subject, "reason": each.reason}
            for each in adopted.left_out
        ],
    }
