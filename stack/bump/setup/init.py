"""`init`: writing the manifest, for the first time or again."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from stack.bump.project import Project
from stack.bump.records.operations import perform, writing
from stack.bump.records.store import list_runs
from stack.bump.setup.discover import Discovery, Found
from stack.bump.setup.first_manifest import check_typed_stack, first_manifest, remarks_on, typed_stack
from stack.bump.setup.upstreams import described
from stack.errors import BadInput
from stack.files import replace_file
from stack.git.repo import Repo
from stack.git.revisions import Range, find_commit
from stack.manifest.model import Follow, Manifest, Remote, Upstream, label
from stack.manifest.read import parse_manifest
from stack.manifest.write import remote_text, with_command, with_setting
from stack.progress import Progress


@dataclass(frozen=True)
class Asked:
    stack_range: str | None = None  # or a branch
    name: str | None = None
    autosquash: bool = False
    upstream: str | None = None
    fork: str | None = None
    follow: str | None = None
    test: str | None = None

    @property
    def is_only_settings(self) -> bool:
        is_about_the_stack = self.stack_range or self.name or self.autosquash
        return not is_about_the_stack and any((self.upstream, self.fork, self.follow, self.test))


def initialise(
    repo: Repo,
    path: Path,
    existing: Manifest | None,
    asked: Asked,
    notify: Callable[[str], None],
    progress: Progress,
) -> tuple[Manifest, Found | None]:
    """Returns the manifest, and what was worked out for it."""
    old = existing if existing and existing.optional_stack else None
    found = None
    if old and asked.is_only_settings:
        manifest = old
    else:
        stack, upstream, found = _stack(repo, existing, asked, notify, progress)
        manifest = first_manifest(repo, path, existing, stack, asked.name, upstream, asked.autosquash)
        if old:
            _require_replaceable(Project(old, repo), manifest)
        for remark in remarks_on(repo, stack, manifest, asked.autosquash):
            notify(remark)
    manifest = _with_settings(repo, manifest, asked)
    if old:
        project = Project(old, repo, notify)
        with writing(project):
            perform(project, "init", manifest=manifest.content)
    else:
        replace_file(path.resolve(), manifest.content)
    return manifest, found


def _stack(
    repo: Repo, existing: Manifest | None, asked: Asked, notify: Callable[[str], None], progress: Progress
) -> tuple[Range, Upstream | None, Found | None]:
    if asked.stack_range and ".." in asked.stack_range:
        stack, upstream = typed_stack(repo, asked.stack_range)
        check_typed_stack(repo, stack, upstream, notify)
        return stack, upstream, None
    told = _upstream(repo, existing.upstream if existing else None, asked)
    branch = existing.optional_stack.branch if existing and existing.optional_stack else None
    found = Discovery(repo, told, notify, progress).stack(asked.stack_range or branch)
    return found.stack, found.upstream, found


def _require_replaceable(project: Project, new: Manifest) -> None:
    old, name = project.stack, project.manifest.path.name
    runs = list_runs(project)
    if runs and (new.stack.branch, new.stack.name) != (old.branch, old.name):
        raise BadInput(
            f"{name} already exists, with recorded bumps of {old.branch}",
            f"for another stack, use another file: patchstack -f {label(new.stack.branch)}.yaml init",
        )
    if any(run.stop for run in runs):
        raise BadInput("a replay is stopped at a conflict", "finish it, or end it with: patchstack abort")
    is_same_base = find_commit(project.repo, old.base.commit or old.base.ref) == new.stack.base.commit
    commits, new_commits = ({patch.commit for patch in stack.patches} for stack in (old, new.stack))
    if new.stack.branch == old.branch and is_same_base and commits != new_commits:
        raise BadInput(f"{name} already exists", "to take in new commits, run: patchstack sync")


def _upstream(repo: Repo, known: Upstream | None, asked: Asked) -> Upstream | None:
    if asked.upstream:
        known = described(repo, asked.upstream, known.follow if known else None)
    if asked.follow:
        is_pattern = any(char in asked.follow for char in "*?[")
        known = known or described(repo, "upstream")
        branch = asked.follow.removeprefix(f"{known.remote}/")
        known = replace(known, follow=Follow(tags=asked.follow) if is_pattern else Follow(branch=branch))
    return known


def _with_settings(repo: Repo, manifest: Manifest, asked: Asked) -> Manifest:
    upstream = _upstream(repo, manifest.upstream, asked)
    if upstream and upstream != manifest.upstream:
        manifest = with_setting(manifest, "upstream", remote_text(upstream))
    if asked.fork:
        fork = described(repo, asked.fork)
        manifest = with_setting(manifest, "fork", remote_text(Remote(fork.remote, fork.url)))
    if asked.test and all(command.run != asked.test for command in manifest.checks.commands):
        manifest = parse_manifest(with_command(manifest, asked.test), manifest.path)
    return manifest
