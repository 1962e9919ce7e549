"""The manifest that `init` wrote."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from stack.git.objects import Commit
from stack.manifest.model import Stack
from stack.report.screen import Columns, Line, Next, Part, View
from stack.text import counted, short


def manifest_view(path: Path, stack: Stack, commits: Sequence[Commit]) -> View:
    """`commits` are those of the stack's patches, in the same order."""
    yield Line(f"Wrote {path.name}: {counted(len(stack.patches), 'patch', 'patches')} on {stack.base.ref}")
    rows: list[list[Part]] = []
    for patch, commit in zip(stack.patches, commits, strict=True):
        rows.append([(patch.id, "name"), (short(commit.oid), "dim"), commit.subject])
    yield Columns(rows)
    for patch in stack.patches:
        if patch.fold:
            yield Line(f"{patch.id} folds into {patch.fold}")
    yield Next(("patchstack plan NEW", "forecast the bump to the release NEW"))


def manifest_document(path: Path, stack: Stack) -> dict[str, Any]:
    patches = [{"id": patch.id, "commit": patch.commit, "fold": patch.fold} for patch in stack.patches]
    return {"manifest": str(path), "name": stack.name, "base": stack.base.ref, "patches": patches}
