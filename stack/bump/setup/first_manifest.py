"""The first manifest for a range of commits."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from stack.bump.ids import name_commits
from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.replay.messages import is_numbered, squash_request
from stack.bump.setup.bases import check_base
from stack.bump.setup.below_base import require_upstreams_base
from stack.errors import BadInput
from stack.files import replace_file
from stack.git.history import adopt_hint, stack_commits
from stack.git.objects import Commit, Oid
from stack.git.refs import BRANCHES, TAGS, current_branch, read_ref, require_ref_name
from stack.git.remotes import remote_names
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, find_commit, resolve_range
from stack.manifest.model import Base, Manifest, Patch, Remote
from stack.manifest.read import parse_manifest
from stack.manifest.write import new_manifest, stack_section, with_command, with_section
from stack.text import counted, some

_MARKS = r"drop|drop[ -]?me|do[ -]not[ -]merge|don't merge|dnm"
_DROP = re.compile(
    rf"[<\[(](?:{_MARKS})[>\])]|(?:^|: )(?:{_MARKS}) ?[:!]|^(?:drop[ -]?me\b|(?-i:DNM|DO NOT MERGE)\b)", re.I
)


def write_first_manifest(
    repo: Repo,
    path: Path,
    existing: Manifest | None,
    typed: str,
    name: str | None,
    autosquash: bool,
    notify: Callable[[str], None],
) -> Manifest:
    """`existing` is a manifest that has no stack yet, such as one with only patch sets."""
    repo.require_history()
    stack = resolve_range(repo, typed)
    branch = current_branch(repo) if stack.tip.ref == "HEAD" else stack.tip.ref.removeprefix(BRANCHES)
    if branch is None:
        raise BadInput("HEAD is on no branch", "give the production branch as the range's TIP")
    require_ref_name(repo, branch, "production branch")
    require_ref_name(repo, name or branch, "stack")
    check_base(repo, stack, notify)
    commits = stack_commits(repo, stack)
    require_upstreams_base(repo, Range(stack.base, Revision(branch, stack.tip.commit)))
    ids = dict(zip((commit.oid for commit in commits), name_commits(commits, {}, ()), strict=True))
    targets = squash_targets(repo, commits)
    folds = {oid: ids[target] for oid, target in targets.items() if target and autosquash}
    manifest = first_manifest(repo, path, existing, stack, branch, name, folds)
    replace_file(path.resolve(), manifest.content)
    for remark in (*_about_branch(repo, branch), *_about_commits(stack, commits, ids, targets, autosquash)):
        notify(remark)
    return manifest


def first_manifest(
    repo: Repo,
    path: Path,
    existing: Manifest | None,
    stack: Range,
    branch: str,
    name: str | None,
    folds: Mapping[Oid, str],
) -> Manifest:
    commits = stack_commits(repo, stack)
    named = zip(commits, name_commits(commits, {}, ()), strict=True)
    patches = [Patch(patch_id, commit.oid, fold=folds.get(commit.oid)) for commit, patch_id in named]
    # A name such as HEAD~3 will soon mean another commit.
    base = stack.base
    base_ref = base.commit[:12] if re.search(r"^HEAD|[~^@]", base.ref) else base.ref
    section = stack_section(name or branch, branch, Base(base_ref, base.commit), patches)
    place = os.path.relpath(repo.path, path.parent.resolve())
    content = with_section(existing, section) if existing else new_manifest(place, _upstream(repo), section)
    return parse_manifest(content, path)


def add_test_command(project: Project, run: str) -> None:
    with writing(project):
        if all(command.run != run for command in project.manifest.checks.commands):
            perform(project, "add a test command", manifest=with_command(project.manifest, run))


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
            "as git would, delete the manifest and run init --autosquash"
        )
    for oid in (oid for oid, target in targets.items() if not target):
        yield f"{ids[oid]} names no earlier patch to be squashed into: patchstack fold {ids[oid]} --into ID"
    for commit in filter(asks_to_be_dropped, commits):
        name = ids[commit.oid]
        yield f"the subject of {name} asks for it to be dropped: patchstack drop {name} --reason TEXT"
    if any(map(is_numbered, commits)):
        yield 'to have the [n/N] in subjects kept right, add "renumber: true" to the manifest'


def _upstream(repo: Repo) -> Remote | None:
    name = next((name for name in ("upstream", "origin") if name in remote_names(repo)), None)
    if name is None:
        return None
    url = repo.config(f"remote.{name}.url") or ""
    if url.startswith("."):
        url = os.path.normpath(repo.path / url)
    # A manifest gets shared, and a token must not go with it.
    return Remote(name, re.sub(r"^(https?://)[^/]*@", r"\1", url) or None)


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
                *(each for each in earlier if each.subject == wanted),
                *(each for each in earlier if each.oid == named),
                *(each for each in earlier if each.subject.startswith(wanted)),
            )
            targets[commit.oid] = (targets.get(found[0].oid) or found[0].oid) if found else None
    return targets
