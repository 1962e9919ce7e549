"""Working out the stack from a clone alone: the branch, the upstream remote and the base."""

import functools
import re
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from stack.bump.release.newest import ADD_UPSTREAM
from stack.bump.setup import upstreams
from stack.bump.setup.upstreams import Theirs
from stack.compare.merges.squashed import find_import
from stack.compare.release_names import is_newer, read_name
from stack.errors import BadInput, Undecided
from stack.git.history import adopt_hint, first_parent_commits, is_ancestor, latest_release, reflog, rev_list
from stack.git.objects import Oid
from stack.git.refs import BRANCHES, current_branch, list_refs
from stack.git.remotes import remote_names
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, by_id, find_commit, resolve
from stack.manifest.model import Follow, Upstream
from stack.progress import Progress
from stack.text import counted, short

_MOST_PATCHES = 300  # more is usually a sign of the wrong upstream
_MOST_CHOICES = 5
_MOST_EDGES = 20
_RELEASE_LINE = re.compile(r"\d+[._-](\d+|x)|^v?\d+$|(release|stable|branch|maint)\W?v?\d")


@dataclass(frozen=True)
class Found:
    stack: Range  # its tip is named by the branch
    upstream: Upstream | None
    why_branch: str
    why_upstream: str
    why_base: str
    has_merges: bool  # of topic branches, each of which is carried as one patch


class Discovery:
    """`told` is the upstream that the user or the manifest names."""

    def __init__(
        self, repo: Repo, told: Upstream | None, notify: Callable[[str], None], progress: Progress
    ) -> None:
        repo.require_history()
        self._repo, self._told, self._notify, self._progress = repo, told, notify, progress
        self._asked: dict[str | None, Theirs] = {}
        self._parting = functools.cache(self._walk)

    def stack(self, branch: str | None = None) -> Found:
        """Of that branch, or else of the one that is checked out."""
        name = branch or current_branch(self._repo)
        upstream, why_upstream = self._upstream(name or "")
        theirs = self._theirs(upstream)
        why_branch = "you named it" if branch else "it is checked out"
        if branch is None and not (
            name and self._has_own_commits(resolve(self._repo, name), upstream, theirs)
        ):
            name, why_branch = self._only_branch(name, upstream, theirs), "no other has commits of its own"
        assert name
        tip = resolve(self._repo, name)
        self._tell_of_other_commits(tip, is_named=branch is not None)
        self._progress("Finding the base", 0, 0)
        stack = Range(self._base(tip, upstream, theirs), tip)
        has_merges = self._require_a_stack(stack, theirs)
        whose = upstream.remote if upstream else "an upstream branch or tag"
        if upstream and upstream.follow == Follow() and stack.base.ref not in theirs.tags:
            upstream = replace(upstream, follow=Follow(branch=self._branch_with(stack.base.commit, theirs)))
        why_base = f"the newest commit of {tip.ref} that {whose} has"
        return Found(stack, upstream, why_branch, why_upstream, why_base, has_merges)

    def range_of(self, name: str) -> Range:
        """For commands that read any history, linear or not."""
        upstream, _ = self._upstream(name)
        tip = resolve(self._repo, name)
        return Range(self._base(tip, upstream, self._theirs(upstream)), tip)

    def before_and_after_a_rebase(self) -> tuple[Range, Range]:
        """The branch that is checked out, and its latest earlier state on another base."""
        repo, now = self._repo, self.stack().stack
        name = now.tip.ref
        remote = upstreams.fork_remote_of(repo, name)
        earlier = [f"{remote}/{name}"] if remote else []
        earlier += [by_id(Oid(row.split()[0])).ref for row in reflog(repo.git, BRANCHES + name) if row]
        for state in dict.fromkeys(earlier):
            commit = resolve(repo, state).commit
            if not is_ancestor(repo, commit, now.tip.commit):
                before = self.range_of(state)
                if before.base.commit not in (now.base.commit, commit):
                    return before, now
        raise BadInput(
            f"{name} has been on no other base, as far as this clone knows",
            f"name the old stack: patchstack verify OLD {shlex.quote(name)}",
        )

    def _tell_of_other_commits(self, tip: Revision, is_named: bool) -> None:
        repo, remote = self._repo, upstreams.fork_remote_of(self._repo, tip.ref)
        others = [f"{remote}/{tip.ref}"] if remote else []
        if not is_named and current_branch(repo) is None:
            others.append("HEAD")
        for other in others:
            commit = find_commit(repo, other)
            if commit and commit != tip.commit and is_ancestor(repo, tip.commit, commit):
                self._notify(
                    f"{other} is ahead of {tip.ref}; its later commits are left out until you merge them"
                )

    def _upstream(self, branch: str) -> tuple[Upstream | None, str]:
        if self._told:
            return self._told, "you named it"
        names, others = remote_names(self._repo), upstreams.other_remotes(self._repo, branch)
        if not names:
            return None, f"this clone has no remote; to get new releases: {ADD_UPSTREAM}"
        if len(others) == 1:
            why = "by its name" if others == ["upstream"] else "the only remote besides the fork's"
            return upstreams.described(self._repo, others[0]), why
        choices = [
            (f"patchstack init --upstream {shlex.quote(name)}", f"if {name} is upstream")
            for name in others or names
        ]
        raise Undecided(
            "this clone has no remote named upstream, so the fork's commits cannot be told from upstream's",
            (ADD_UPSTREAM, "with the address of the project that you forked"),
            *choices[:_MOST_CHOICES],
        )

    def _theirs(self, upstream: Upstream | None) -> Theirs:
        remote = upstream.remote if upstream else None
        if remote not in self._asked and remote:
            self._asked[remote] = upstreams.ask_upstream(self._repo, remote, self._notify, self._progress)
        elif remote is None:
            self._asked[remote] = upstreams.as_known_here(self._repo, None)
        return self._asked[remote]

    def _released(self, branch: str, upstream: Upstream | None, theirs: Theirs) -> frozenset[Oid]:
        """What is surely upstream's.

        Any other branch or tag there may be a pull request, or the fork's own.
        """
        is_shared = upstream is not None and upstreams.holds_the_fork_too(self._repo, upstream.remote, branch)
        commits = set()
        for name, commit in theirs.tags.items() if theirs.is_asked else ():
            parsed = read_name(name)
            if parsed and parsed.is_plain and not name.startswith(f"{branch}-"):
                commits.add(commit)
        for name, commit in theirs.branches.items():
            is_a_copy = upstream is None or (is_shared and name not in upstreams.MAINLINES)
            is_ours = name.startswith(f"{branch}-") or (name == branch and is_a_copy)
            is_followed = upstream is not None and name == upstream.follow.branch
            is_release_line = _RELEASE_LINE.search(name) and not is_shared
            if not is_ours and (name == theirs.default or is_followed or is_release_line):
                commits.add(commit)
        return frozenset(commits)

    def _has_own_commits(self, tip: Revision, upstream: Upstream | None, theirs: Theirs) -> bool:
        if upstream is None and tip.ref == theirs.default:
            return len(list_refs(self._repo, BRANCHES)) == 1
        own, _ = self._parting(tip.commit, self._released(tip.ref, upstream, theirs))
        return bool(own)

    def _only_branch(self, current: str | None, upstream: Upstream | None, theirs: Theirs) -> str:
        repo = self._repo
        refs = list_refs(repo, "--sort=-committerdate", BRANCHES, "refs/remotes/origin/")
        own = set(rev_list(repo, *set(refs.values()), without=[*self._released("", upstream, theirs)]))
        names: dict[str, bool] = {}  # with whether it is local
        for ref, oid in refs.items():
            name = ref.removeprefix(BRANCHES).removeprefix("refs/remotes/origin/")
            if oid in own and name != "HEAD":
                names[name] = BRANCHES + name in refs
        if list(names.values()) == [True]:
            return next(iter(names))
        problem = f"{current} has no commit that upstream lacks" if current else "HEAD is on no branch"
        if not names:
            raise BadInput(
                f"{problem}, and no other branch has one",
                "check that upstream is not the fork itself, or give the range: patchstack init BASE..TIP",
            )
        choices = [
            (f"git switch {shlex.quote(name)}", "if it has your patches; then try again") for name in names
        ]
        raise Undecided(problem, *choices[:_MOST_CHOICES])

    def _base(self, tip: Revision, upstream: Upstream | None, theirs: Theirs) -> Revision:
        repo, released = self._repo, self._released(tip.ref, upstream, theirs)
        own, base = self._parting(tip.commit, released)
        if release := latest_release(repo, tip.commit, *filter(None, [base])):
            return release.base
        tags = [commit for commit in theirs.tags.values() if commit not in own]
        mainline = theirs.mainline if theirs.mainline in released else None
        if brought := own and find_import(repo, base, tip.commit, tags, mainline):
            named = theirs.named(repo, brought.brought)
            raise Undecided(
                f"{tip.ref} took in upstream's {named.ref} as one commit, "
                f'{short(brought.commit.oid)} "{brought.commit.subject}"',
                (
                    adopt_hint(Range(named, tip)),
                    "make a stack of the fork's own changes, with the same files",
                ),
                *self._init_choices([base] if base else [], tip, theirs, "to carry that commit as a patch"),
            )
        rivals = self._rivals(tip, own, upstream, theirs)
        if base is None and len(rivals) == 1 and upstream is None:
            base, rivals = rivals[0], []
        if base is None and not rivals:
            raise BadInput(
                f"{tip.ref} shares no history with upstream, and is no copy of any of its commits",
                f"check the upstream remote, or give the range: patchstack init BASE..{shlex.quote(tip.ref)}",
            )
        if base is None or rivals:
            bases = [*rivals, *filter(None, [base])]
            raise Undecided(
                f"more than one commit may be the base of {tip.ref}",
                *self._init_choices(bases, tip, theirs, "if that is upstream's"),
            )
        return theirs.named(repo, self._below_merged_patches(base, released))

    def _below_merged_patches(self, base: Oid, released: frozenset[Oid]) -> Oid:
        """A patch that upstream merged as it is stays a patch: the next release may lack it."""
        if base in released:
            return base
        lines = set(rev_list(self._repo, "--first-parent", *released))
        below = rev_list(self._repo, "--first-parent", f"-{_MOST_PATCHES}", base)
        return next((commit for commit in below if commit in lines), base)

    def _walk(self, tip: Oid, theirs: frozenset[Oid]) -> tuple[set[Oid], Oid | None]:
        """The commits that only `tip` has, and the newest of the others."""
        repo = self._repo
        listed = rev_list(repo, "--boundary", tip, without=theirs)
        own = {oid for oid in listed if not oid.startswith("-")}
        edges = [oid[1:] for oid in listed if oid.startswith("-")] if own else [tip]
        if edges[1:]:
            # Git compares them in pairs, and a long history of merges has thousands.
            edges.sort(key=lambda edge: repo.commit(Oid(edge)).committed_at, reverse=True)
            edges = repo.git.line("merge-base", "--independent", *edges[:_MOST_EDGES]).split()
        newest = None
        for edge in map(Oid, edges):
            if newest is None or is_newer(repo, Revision("", edge), Revision("", newest)):
                newest = edge
        return own, newest

    def _rivals(self, tip: Revision, own: set[Oid], upstream: Upstream | None, theirs: Theirs) -> list[Oid]:
        """Later commits of the branch that may be upstream's too, newest first."""
        repo, rivals = self._repo, set()
        for tag, commit in () if theirs.is_asked else theirs.tags.items():
            name = read_name(tag)
            if commit in own and commit != tip.commit and name and name.is_plain:
                rivals.add(commit)
        others = frozenset([*theirs.branches.values(), *(theirs.tags.values() if theirs.is_asked else ())])
        others -= self._released(tip.ref, upstream, theirs)
        if others and upstream and not upstreams.holds_the_fork_too(repo, upstream.remote, tip.ref):
            _, newest = self._parting(tip.commit, others)
            if newest in own and newest != tip.commit:
                rivals.add(newest)
        line = [oid for oid in rev_list(repo, tip.commit) if oid in rivals] if rivals else []
        return line[: _MOST_CHOICES - 1]

    def _init_choices(
        self, bases: Iterable[Oid], tip: Revision, theirs: Theirs, when: str
    ) -> list[tuple[str, str]]:
        choices = []
        for base in bases:
            stack = Range(theirs.named(self._repo, base), tip)
            size = counted(len(first_parent_commits(self._repo, base, tip.commit)), "patch", "patches")
            choices.append((f"patchstack init {shlex.quote(str(stack))}", f"{size}, {when}"))
        return choices

    def _require_a_stack(self, stack: Range, theirs: Theirs) -> bool:
        """Returns whether it has merges all the same."""
        repo, base, tip = self._repo, stack.base, stack.tip
        commits = first_parent_commits(repo, base.commit, tip.commit)
        if not commits:
            raise BadInput(
                f"{tip.ref} has no commit that upstream lacks", "name the branch with your patches"
            )
        if commits[0].parents[:1] != (base.commit,):
            raise Undecided(
                f"{tip.ref} has merged upstream in, up to {base.ref}, so its commits are no stack yet",
                (adopt_hint(stack), "make one of the fork's own changes, with the same files"),
            )
        if len(commits) > _MOST_PATCHES:
            raise Undecided(
                f"{tip.ref} has {len(commits):,} commits that upstream lacks, which looks wrong",
                ("git remote set-url upstream URL", "if it was forked from another repository"),
                *self._init_choices([base.commit], tip, theirs, "if they are all the fork's"),
            )
        return any(len(commit.parents) > 1 for commit in commits)

    def _branch_with(self, base: Oid, theirs: Theirs) -> str | None:
        names = [name for name in theirs.branches if _RELEASE_LINE.search(name)]
        for name in filter(None, [theirs.default, *names]):
            if is_ancestor(self._repo, base, theirs.branches[name]):
                return name
        return None
