"""A manifest for a range of commits."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from stack.bump.ids import name_commits
from stack.bump.production import without_dangling_folds
from stack.bump.replay.messages import is_numbered, squash_request
from stack.bump.setup import upstreams
from stack.bump.setup.bases import check_base
from stack.bump.setup.below_base import require_upstreams_base
from stack.bump.standing import standing_in
from stack.compare.merges.squashed import find_import
from stack.errors import BadInput
from stack.git.history import adopt_hint, merge_base, stack_commits
from stack.git.objects import Commit, Oid
from stack.git.refs import BRANCHES, TAGS, current_branch, read_ref, require_ref_name
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, by_id, find_commit, is_branch, resolve_range
from stack.manifest.model import Base, Follow, Manifest, Patch, Upstream
from stack.manifest.read import parse_manifest
from stack.manifest.write import new_manifest, quote, stack_section, with_section, with_setting, with_stack
from stack.text import counted, short, some

_MARKS = r"drop|drop[ -]?me|do[ -]not[ -]merge|don't merge|dnm"
_DROP = re.compile(
    rf"[<\[(](?:{_MARKS})[>\])]|(?:^|: )(?:{_MARKS}) ?[:!]|^(?:drop[ -]?me\b|(?-i:DNM|DO NOT MERGE)\b)", re.I
)


def typed_stack(repo: Repo, typed: str) -> tuple[Range, Upstream | None]:
    """With its tip named by the branch, and its base by a name that lasts."""
    repo.require_history()
    stack = resolve_range(repo, typed)
    branch = current_branch(repo) if stack.tip.ref == "HEAD" else stack.tip.ref.removeprefix(BRANCHES)
    if branch is None:
        raise BadInput("HEAD is on no branch", "give the production branch as the range's TIP")
    stack = Range(stack.base, Revision(branch, stack.tip.commit))
    remote, follow = upstreams.upstream_of_range(repo, stack), Follow()
    typed_base = typed.partition("..")[0]
    if is_branch(repo, typed_base):
        theirs = upstreams.as_known_here(repo, remote)
        stack = Range(theirs.named(repo, stack.base.commit), stack.tip)
        followed = typed_base.removeprefix(f"{remote}/")
        if remote and followed in theirs.branches:
            follow = Follow(branch=followed)
    return stack, upstreams.described(repo, remote, follow) if remote else None


def check_typed_stack(
    repo: Repo, stack: Range, upstream: Upstream | None, notify: Callable[[str], None]
) -> None:
    """The user has the last word on the base, unless it would lose the fork's commits."""
    check_base(repo, stack, notify)
    commits = stack_commits(repo, stack)
    require_upstreams_base(repo, stack)
    theirs = upstreams.as_known_here(repo, upstream.remote if upstream else None)
    mainline = theirs.mainline if upstream or theirs.default != stack.tip.ref else None
    shared = mainline and merge_base(repo, mainline, stack.tip.commit)
    own = {commit.oid for commit in commits}
    if shared and shared in own and shared != stack.tip.commit:
        truer = Range(theirs.named(repo, shared), stack.tip)
        notify(
            f"{theirs.default} has the first commits of {stack} too; without them: patchstack init {truer}"
        )
        return
    tags = [commit for commit in theirs.tags.values() if commit not in own]
    if own and (found := find_import(repo, stack.base.commit, stack.tip.commit, tags, mainline)):
        named = theirs.named(repo, found.brought)
        notify(
            f"{short(found.commit.oid)} brings all of upstream's {named.ref}, and will conflict as a patch; "
            f"to leave that out: {adopt_hint(Range(named, stack.tip))}"
        )


def remarks_on(repo: Repo, stack: Range, manifest: Manifest, autosquash: bool) -> Iterator[str]:
    commits = stack_commits(repo, stack)
    ids = {Oid(patch.commit): patch.id for patch in manifest.stack.patches}
    yield from _about_branch(repo, stack.tip.ref)
    if all(commit.oid in ids for commit in commits):
        yield from _about_commits(stack, commits, ids, squash_targets(repo, commits), autosquash)


def first_manifest(
    repo: Repo,
    path: Path,
    existing: Manifest | None,
    stack: Range,
    name: str | None = None,
    upstream: Upstream | None = None,
    autosquash: bool = False,
) -> Manifest:
    """Nothing is written. The settings of an `existing` one stay, and so do its patches' ids and intents."""
    branch = stack.tip.ref
    require_ref_name(repo, branch, "production branch")
    require_ref_name(repo, name or branch, "stack")
    old = existing.optional_stack if existing else None
    patches = _patches(repo, stack, old.patches if old else (), autosquash)
    # A name such as HEAD~3 will soon mean another commit.
    named = by_id(stack.base.commit) if re.search(r"^HEAD|[~^@]", stack.base.ref) else stack.base
    base = Base(named.ref, named.commit)
    if existing and old:
        manifest = parse_manifest(with_stack(existing, base, patches), path)
        if branch != old.branch:
            manifest = with_setting(manifest, "branch", quote(branch))
        if name or (branch != old.branch and old.name == old.branch):
            manifest = with_setting(manifest, "name", quote(name or branch))
        return manifest
    section = stack_section(name or branch, branch, base, patches)
    place = os.path.relpath(repo.path, path.parent.resolve())
    content = with_section(existing, section) if existing else new_manifest(place, upstream, section)
    return parse_manifest(content, path)


def _patches(repo: Repo, stack: Range, listed: Sequence[Patch], autosquash: bool) -> list[Patch]:
    commits = stack_commits(repo, stack)
    known = {oid: patch for patch in listed if (oid := find_commit(repo, patch.commit))}
    names = name_commits(commits, {oid: patch.id for oid, patch in known.items()}, ())
    ids = dict(zip((commit.oid for commit in commits), names, strict=True))
    targets = squash_targets(repo, commits) if autosquash else {}
    patches = []
    for oid, name in ids.items():
        patch = known.get(oid, Patch(name, oid, upstream=standing_in(repo.commit(oid))))
        if (target := targets.get(oid)) and not patch.drop:
            patch = replace(patch, fold=ids[target])
        patches.append(patch)
    return without_dangling_folds(patches)


def _about_branch(repo: Repo, branch: str) -> Iterator[str]:
    if read_ref(repo, BRANCHES + branch):
        return
    if read_ref(repo, TAGS + branch.removeprefix(TAGS)):
        yield (
            f"{branch} is a tag, and production has to move: before you promote, make a branch with "
            f'"git branch NAME {branch}", and set "branch: NAME" in the manifest'
        )
    else:
        yield f"{branch} is no local branch; promote and rollback will need one"


def _about_commits(
    stack: Range,
    commits: Sequence[Commit],
    ids: Mapping[Oid, str],
    targets: Mapping[Oid, Oid | None],
    autosquash: bool,
) -> Iterator[str]:
    if merges := [ids[commit.oid] for commit in commits if len(commit.parents) > 1]:
        yield (
            f"{some(merges)} {'are merges' if merges[1:] else 'is a merge'}: all that a merge brought in is "
            f"carried as one commit; to carry each by itself: {adopt_hint(stack)}"
        )
    if not autosquash and (asking := [ids[oid] for oid, target in targets.items() if target]):
        yield (
            f"{counted(len(asking), 'commit')} marked fixup!, squash! or amend! ({some(asking)}): to fold "
            "as git would, run init --autosquash"
        )
    for oid in (oid for oid, target in targets.items() if not target):
        yield f"{ids[oid]} names no earlier patch to be squashed into: patchstack fold {ids[oid]} --into ID"
    for commit in filter(asks_to_be_dropped, commits):
        name = ids[commit.oid]
        yield f"the subject of {name} asks for it to be dropped: patchstack drop {name} --reason TEXT"
    if any(map(is_numbered, commits)):
        yield 'to have the [n/N] in subjects kept right, add "renumber: true" to the manifest'


def asks_to_be_dropped(commit: Commit) -> bool:
    return bool(_DROP.search(commit.subject))


def squash_targets(repo: Repo, commits: Sequence[Commit]) -> dict[Oid, Oid | None]:
    """For each fixup!, squash! and amend!, the earlier commit that `git rebase --autosquash` would choose."""
    targets: dict[Oid, Oid | None] = {}
    for number, commit in enumerate(commits):
        if request := squash_request(commit):
            _, wanted = request
            named = None if " " in wanted else find_commit(repo, wanted)
            earlier = commits[:number]
            found = (
                *(other for other in earlier if other.subject == wanted),
                *(other for other in earlier if other.oid == named),
                *(other for other in earlier if other.subject.startswith(wanted)),
            )
            targets[commit.oid] = (targets.get(found[0].oid) or found[0].oid) if found else None
    return targets
