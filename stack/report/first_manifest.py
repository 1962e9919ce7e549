"""What was worked out about a fork, and the manifest that was written for it."""

import shlex
from pathlib import Path
from typing import Any

from stack.bump.release.newest import ADD_UPSTREAM, Newest
from stack.bump.setup.discover import Found
from stack.bump.setup.upstreams import fork_remote_of
from stack.git.objects import Oid
from stack.git.remotes import remote_names
from stack.git.repo import Repo
from stack.git.revisions import resolve
from stack.manifest.model import Manifest, Stack
from stack.report.screen import Columns, Line, Part, View
from stack.testing.selection import suggested_command
from stack.text import counted, short


def found_view(found: Found | None, newest: Newest | None = None) -> View:
    rows: list[tuple[str, str, str]] = []
    if found:
        rows.append(("Branch", found.stack.tip.ref, found.why_branch))
        rows.append(("Upstream", found.upstream.remote if found.upstream else "none", found.why_upstream))
        rows.append(("Base", found.stack.base.ref, found.why_base))
    if newest and newest.name:
        rows.append(("Next", newest.name, newest.why))
    if found and found.upstream and (branch := found.upstream.follow.branch):
        rows.append(("Follows", branch, "this branch; init --follow PATTERN takes tags instead"))
    if rows:
        yield Columns([[(what, "bold"), (name, "name"), (why, "dim")] for what, name, why in rows], "", False)


def found_document(found: Found | None) -> dict[str, Any] | None:
    if found is None:
        return None
    base, upstream = found.stack.base, found.upstream
    return {
        "branch": found.stack.tip.ref,
        "upstream": upstream.remote if upstream else None,
        "base": base.ref,
        "base_commit": base.commit,
        "follow_branch": upstream.follow.branch if upstream else None,
    }


def offers(repo: Repo, manifest: Manifest) -> list[tuple[str, str]]:
    """The settings that a new manifest still lacks."""
    stack, steps = manifest.stack, []
    if manifest.upstream is None and remote_names(repo) and "upstream" not in remote_names(repo):
        steps.append((ADD_UPSTREAM, "with the address of the project that you forked"))
    base, tip = resolve(repo, stack.base.commit or stack.base.ref), resolve(repo, stack.branch)
    if not manifest.checks.commands and (command := suggested_command(repo, base.commit, tip.commit)):
        steps.append((f"patchstack init --test {shlex.quote(command)}", "to have each bump tested"))
    if manifest.fork is None and (remote := fork_remote_of(repo, stack.branch)):
        steps.append((f"patchstack init --fork {shlex.quote(remote)}", "to push releases there"))
    return steps


def manifest_view(repo: Repo, manifest: Manifest) -> View:
    stack = manifest.stack
    size = counted(len(stack.patches), "patch", "patches")
    yield Line(f"Wrote {manifest.path.name}: {size} on {stack.base.ref}")
    rows: list[list[Part]] = []
    for patch in stack.patches:
        rows.append(
            [(patch.id, "name"), (short(patch.commit), "dim"), repo.commit(Oid(patch.commit)).subject]
        )
    yield Columns(rows)
    for patch in stack.patches:
        if patch.fold:
            yield Line(f"{patch.id} folds into {patch.fold}")


def manifest_document(path: Path, stack: Stack) -> dict[str, Any]:
    patches = [{"id": patch.id, "commit": patch.commit, "fold": patch.fold} for patch in stack.patches]
    return {"manifest": str(path), "name": stack.name, "base": stack.base.ref, "patches": patches}
