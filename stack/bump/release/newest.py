"""What to bump to: the newest release, or what the manifest says to follow."""

import fnmatch
import functools
import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from stack.bump.project import Project
from stack.compare.release_names import ReleaseName, is_newer, read_name
from stack.errors import BadInput, Undecided
from stack.git.history import drift, first_parent_commits, is_ancestor, merge_base
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, TAGS, list_refs
from stack.git.remotes import remote_names
from stack.git.revisions import Revision, by_id, find_commit, is_branch
from stack.manifest.model import Follow
from stack.text import some

ADD_UPSTREAM = "git remote add upstream URL"


class Newest(NamedTuple):
    name: str | None  # None where the base is the newest
    why: str


class _Tag(NamedTuple):
    ref: str
    commit: Oid
    name: ReleaseName
    date: int


def newest_release(project: Project, upstream_refs: Mapping[str, Oid] | None) -> Newest:
    """`upstream_refs` are all that upstream has now, where it was asked."""
    upstream = project.upstream
    follow = upstream.follow if upstream else Follow()
    if upstream and follow.branch:
        return _tip_of_branch(project, upstream.remote, follow.branch, upstream_refs)
    tag = _Releases(project, upstream_refs, follow.tags).newest()
    if tag is None and upstream is None and remote_names(project.repo):
        raise Undecided(
            f"no tag here is newer than {project.stack.base.ref}, and there is no upstream to ask",
            (ADD_UPSTREAM, "with the address of the project that you forked"),
            ("patchstack init --upstream REMOTE", "if one of this clone's remotes is upstream"),
        )
    source = upstream.remote if upstream and upstream_refs is not None else "this clone"
    like = f" like {follow.tags}" if follow.tags else ""
    if tag is None:
        return Newest(None, f"{source} has no later release{like}")
    if find_commit(project.repo, TAGS + tag.ref) != tag.commit:
        return Newest(by_id(tag.commit).ref, f"{source}'s {tag.ref}; the tag of that name here is the fork's")
    return Newest(tag.ref, f"the newest release{like} that {source} has")


def is_early_warning(project: Project, onto: Revision) -> bool:
    """Whether a fork on releases was replayed onto a branch."""
    repo, upstream = project.repo, project.manifest.upstream
    if (upstream and upstream.follow.branch) or not find_commit(repo, TAGS + project.stack.base.ref):
        return False
    return is_branch(repo, onto.ref)


def _tip_of_branch(project: Project, remote: str, branch: str, there: Mapping[str, Oid] | None) -> Newest:
    repo = project.repo
    tip = find_commit(repo, f"refs/remotes/{remote}/{branch}")
    if tip is None or (there is not None and BRANCHES + branch not in there):
        raise BadInput(
            f'{remote} has no branch "{branch}" to follow', "name another: patchstack init --follow BRANCH"
        )
    if is_ancestor(repo, tip, project.base().commit):
        return Newest(None, f"{remote}/{branch} has no later commit")
    return Newest(by_id(tip).ref, f"the tip of {remote}/{branch}")


class _Releases:
    """Pre-releases, tags that upstream does not have, and tags of the fork's own are no releases."""

    def __init__(
        self, project: Project, upstream_refs: Mapping[str, Oid] | None, pattern: str | None
    ) -> None:
        self._project, self._repo, self._pattern = project, project.repo, pattern
        self._base = project.base()
        self._base_date = self._repo.commit(self._base.commit).committed_at
        self._all = self._read_tags(upstream_refs or {})
        self._upstreams = [
            tag for tag in self._all if upstream_refs is None or TAGS + tag.ref in upstream_refs
        ]
        self._model = self._model_name()

    def newest(self) -> _Tag | None:
        releases = [tag for tag in self._upstreams if self._is_followed(tag)]
        if self._pattern and not releases:
            raise BadInput(
                f'no release of upstream\'s matches "{self._pattern}"',
                "give another pattern: patchstack init --follow PATTERN",
            )
        newest = next(filter(self._has_a_higher_number, releases), None)
        newest = self._after_renumbering(newest, releases) or newest
        if newest is None and not self._pattern:
            self._require_no_new_names()
        if passed := self._passed_over(newest):
            self._project.notify(f"not taken for releases of upstream's: {some(passed)}; bump NEW takes any")
        return newest

    def _read_tags(self, there: Mapping[str, Oid]) -> list[_Tag]:
        """The highest version first."""
        repo, stack = self._repo, self._project.production()
        own = {commit.oid for commit in first_parent_commits(repo, stack.base.commit, stack.tip.commit)}
        rollbacks = self._project.stack.names.rollback.format(name=self._project.stack.name, base="*")
        tags = []
        for ref in list_refs(repo, TAGS):
            tag = ref.removeprefix(TAGS)
            name = read_name(tag)
            if name is None or fnmatch.fnmatchcase(tag, f"{rollbacks}*") or tag.endswith("-checked"):
                continue
            commit = find_commit(repo, ref)
            if commit in own and ref in there:
                commit = find_commit(repo, there[ref])  # the fork has given its own release that name too
            if commit and commit not in own:
                tags.append(_Tag(tag, commit, name, repo.commit(commit).committed_at))
        return sorted(tags, key=lambda tag: (tag.name.order, tag.ref), reverse=True)

    def _model_name(self) -> ReleaseName | None:
        """The base's name; or, for a commit between releases, that of the last release before it."""
        ref = self._base.ref.removeprefix(TAGS)
        if find_commit(self._repo, TAGS + ref) and (name := read_name(ref)):
            return name
        earlier = [tag for tag in self._upstreams if tag.date <= self._base_date and tag.name.is_plain]
        if merged := list_refs(self._repo, f"--merged={self._base.commit}", TAGS):
            earlier = [tag for tag in earlier if TAGS + tag.ref in merged]
        else:
            earlier = [tag for tag in earlier if tag.date < self._base_date]
        return max(earlier, key=lambda tag: tag.date).name if earlier else None

    def _is_followed(self, tag: _Tag) -> bool:
        if self._pattern and not fnmatch.fnmatchcase(tag.ref, self._pattern):
            return False
        # A pattern that the base does not match leads to another kind of name.
        if self._pattern is None or fnmatch.fnmatchcase(self._base.ref, self._pattern):
            model = self._model
            if model is None or tag.name.series != model.series or tag.name.is_dotted < model.is_dotted:
                return False
        return self._takes_pre_releases or self._is_final(tag)

    @functools.cached_property
    def _takes_pre_releases(self) -> bool:
        """Where the pattern asks for them, or the project makes nothing else."""
        asked = read_name((self._pattern or "").replace("*", "1"))
        if asked and not asked.is_final:
            return True
        model = self._model
        if model is None or model.is_final:
            return False
        return not any(tag.name.is_final and tag.name.series == model.series for tag in self._upstreams)

    def _is_final(self, tag: _Tag) -> bool:
        if not tag.name.is_lettered:
            return tag.name.is_final
        for plain in self._all:
            if plain.name.series == tag.name.series and plain.name.order == (tag.name.order[0], True, ()):
                return is_newer(self._repo, Revision("", tag.commit), Revision("", plain.commit))
        return False

    def _is_had(self, tag: _Tag) -> bool:
        return is_ancestor(self._repo, tag.commit, self._base.commit)

    def _has_a_higher_number(self, tag: _Tag) -> bool:
        if self._model and tag.name.order <= self._model.order:
            return False
        return not self._is_had(tag) and not self._goes_back(tag)

    def _after_renumbering(self, newest: _Tag | None, releases: Sequence[_Tag]) -> _Tag | None:
        """A release that builds on the highest one is newer, unless it is a late tag of an earlier minor."""
        commit, date = (newest.commit, newest.date) if newest else (self._base.commit, self._base_date)
        highest = newest.name if newest else self._model
        for tag in releases:
            version = tag.name.order[0]
            if highest and version[0] == highest.order[0][0] and version != highest.order[0]:
                continue
            if tag.date >= date and tag.commit != commit and is_ancestor(self._repo, commit, tag.commit):
                return tag
        return None

    def _goes_back(self, tag: _Tag) -> bool:
        """Whether a tag with a larger number is on an older line of history, as after a renumbering."""
        repo, base = self._repo, self._base.commit
        if is_ancestor(repo, base, tag.commit):
            return False
        if mainline := self._mainline():
            ours, theirs = merge_base(repo, mainline, base), merge_base(repo, mainline, tag.commit)
            if ours and theirs and ours != theirs and is_ancestor(repo, theirs, ours):
                return True
        for old in self._all:
            # A tag below the base with a larger number than the base's shows that the numbering began anew.
            is_larger = self._model is not None and self._model.order[0] < old.name.order[0]
            is_between = is_larger and old.name.order <= tag.name.order and old.date <= self._base_date
            if is_between and old.name.series == tag.name.series and self._is_had(old):
                return True
        return tag.date < self._base_date and drift(repo, base, tag.commit) <= drift(repo, tag.commit, base)

    def _mainline(self) -> Oid | None:
        upstream = self._project.upstream
        for branch in ("HEAD", "main", "master"):
            if upstream and (commit := find_commit(self._repo, f"refs/remotes/{upstream.remote}/{branch}")):
                return commit
        return None

    def _require_no_new_names(self) -> None:
        """A kind of name that began after the base may be the project's new one, or another product's."""
        by_kind: dict[object, list[_Tag]] = {}
        for tag in self._upstreams:
            if tag.name.is_final and not tag.name.is_lettered:
                by_kind.setdefault((tag.name.series, tag.name.is_dotted), []).append(tag)
        choices = []
        for tags in by_kind.values():
            if self._is_followed(tags[0]) or any(tag.date < self._base_date for tag in tags):
                continue
            if not any(map(self._is_had, tags)) and not self._goes_back(tags[0]):
                choices.append((f"patchstack bump {shlex.quote(tags[0].ref)}", "if that is the next release"))
        if self._model is None:
            raise Undecided(
                f"the base {self._base.ref} is no release tag, so the newest release cannot be told",
                *(choices[:3] or [("patchstack bump NEW", "name it")]),
                ("patchstack init --follow BRANCH", "to follow a branch of upstream's"),
            )
        if choices:
            keep = shlex.quote(f"{self._model.prefix}[0-9]*")
            raise Undecided(
                f"upstream has tags that are newer than {self._base.ref}, and named differently",
                *choices[:3],
                (f"patchstack init --follow {keep}", "if they are no releases of this project"),
            )

    def _passed_over(self, newest: _Tag | None) -> list[str]:
        """Tags that look newer still."""
        least = newest.name if newest else self._model
        if least is None:
            return []
        passed = []
        for tag in self._all:
            if not fnmatch.fnmatchcase(tag.ref, self._pattern or "*"):
                continue
            is_higher = tag.name.order[0] >= least.order[0] and tag.name.order >= least.order
            if is_higher and tag.name.prefix == least.prefix and tag != newest and not self._is_had(tag):
                passed.append(tag.ref)
        return passed
