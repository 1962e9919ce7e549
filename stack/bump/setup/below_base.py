"""Commits of the fork's own that lie below the base, as when the base is one of the fork's tags.

No replay picks them, so a release would drop them.
"""

from collections.abc import Iterable, Mapping

from stack.bump.project import Project
from stack.bump.records.run import Run
from stack.bump.release.upstream import last_seen, peeled
from stack.compare.release_names import read_name
from stack.errors import BadInput, GitFailed
from stack.git import remotes
from stack.git.history import commits_made, first_parent_commits, rev_list
from stack.git.merge import Merger
from stack.git.objects import Commit, Oid
from stack.git.refs import BRANCHES, TAGS, list_refs
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, find_commit
from stack.text import short

_MOST_NAMED = 20


def dropped_by(project: Project, run: Run) -> list[Commit]:
    """The fork's commits below production's base whose change the candidate lacks, newest first."""
    repo, stack = project.repo, run.production
    below = rev_list(repo, "--no-merges", f"{run.onto.commit}..{stack.base.commit}")
    if not below:
        return []
    seen, upstream = last_seen(project), project.upstream
    theirs = None
    if seen and upstream:
        theirs = _upstreams_commits(repo, stack, upstream.remote, seen.withdrawn | seen.commits)
    own = set()
    if theirs is None:
        theirs = _presumed_upstreams(repo, stack, run.onto)
        own = _by_the_forks_people(repo, stack, run.onto, below)
    own.update(rev_list(repo, stack.base.commit, without=[run.onto.commit, *theirs]))
    tree = repo.commit(run.head).tree
    dropped = []
    with Merger(repo) as merger:
        for oid in below:
            if oid not in own:
                continue
            commit = repo.commit(oid)
            merge = merger.pick(commit, tree)
            if merge.unmerged or merge.tree != tree:
                dropped.append(commit)
            if len(dropped) == _MOST_NAMED:
                break
    return dropped


def require_upstreams_base(repo: Repo, stack: Range) -> None:
    """Refuse a first manifest whose base is the fork's own tip or tag."""
    base, tip = stack.base, stack.tip
    hint = f"give the release of upstream's that {tip.ref} was built on as BASE"
    # A fork that has yet to get its first patch loses nothing, where a later release shows that.
    if base.commit == tip.commit and not _has_later_tag(repo, base.commit):
        raise BadInput(f"{stack} has no patches: {base.ref} is {tip.ref} itself", hint)
    if find_commit(repo, TAGS + base.ref.removeprefix(TAGS)) and (why := _why_not_upstreams(repo, stack)):
        raise BadInput(
            f"{base.ref} is a tag that only the fork has ({why}), so a bump would drop the commits below it",
            f"{hint}; if upstream does have that commit, give its id: {short(base.commit)}..{tip.ref}",
        )


def _has_later_tag(repo: Repo, commit: Oid) -> bool:
    return bool(list_refs(repo, f"--contains={commit}", f"--no-merged={commit}", TAGS))


def _why_not_upstreams(repo: Repo, stack: Range) -> str | None:
    """The evidence that the base is the fork's own commit, if there is any."""
    base = stack.base
    fetched = list_refs(repo, "refs/remotes/upstream/")
    if fetched and not rev_list(repo, "-1", base.commit, without=fetched.values()):
        return None
    try:
        listing = peeled(remotes.remote_refs(repo, "upstream")[0]) if fetched else None
    except GitFailed:
        listing = None
    if listing and (theirs := _upstreams_commits(repo, stack, "upstream", listing)):
        if rev_list(repo, "-1", base.commit, without=theirs):
            return "the remote upstream lacks it"
        return None
    if not rev_list(repo, "-1", base.commit, without=_other_branches(repo, stack)):
        return None
    if base.commit in _made_on_its_branch(repo, stack):
        return f"its commit was made on {stack.tip.ref}"
    return _named_after_a_release(repo, stack)


def _named_after_a_release(repo: Repo, stack: Range) -> str | None:
    """As in v1.2-acme.3, where no tag like it lies outside the fork's history."""
    name = stack.base.ref.removeprefix(TAGS)
    own = read_name(name)
    if not (own and own.flavour) or rev_list(repo, "-1", *_tags_like(repo, name), without=[stack.tip.commit]):
        return None
    releases = []
    for ref in list_refs(repo, f"--merged={stack.base.commit}", TAGS):
        tag = ref.removeprefix(TAGS)
        parsed = read_name(tag)
        if parsed and parsed.is_plain and name.startswith(tag):
            releases.append(tag)
    if not releases:
        return None
    return f"it is named after {max(releases, key=len)}"


def _upstreams_commits(repo: Repo, stack: Range, remote: str, listing: Mapping[str, Oid]) -> list[Oid] | None:
    """None where that remote has the fork's own patches too, and so proves nothing."""
    refs = [*listing.values(), *list_refs(repo, f"refs/remotes/{remote}/").values()]
    commits = _present(repo, refs)
    return None if _has_the_stack(repo, stack, commits) else commits


def _presumed_upstreams(repo: Repo, stack: Range, onto: Revision) -> list[Oid]:
    """With no upstream to ask: other branches, and tags named like the release that were not made on ours."""
    made_here = _made_on_its_branch(repo, stack)
    tags = _tags_like(repo, onto.ref.removeprefix(TAGS))
    merged = _present(repo, list_refs(repo, f"--merged={stack.base.commit}", TAGS).values())
    # A branch that ends on production's own line may as well be a leftover of the fork's.
    leftovers = set(list_refs(repo, f"--merged={stack.tip.commit}", BRANCHES, "refs/remotes/").values())
    leftovers -= set(list_refs(repo, "refs/remotes/upstream/").values())
    branches = set(_other_branches(repo, stack)) - leftovers
    return list((set(tags).intersection(merged) | branches) - made_here)


def _by_the_forks_people(repo: Repo, stack: Range, onto: Revision, below: Iterable[Oid]) -> set[Oid]:
    """Committed by somebody who committed a patch, and who never committed to the new release."""
    patches = first_parent_commits(repo, stack.base.commit, stack.tip.commit)
    people = {commit.committer_name for commit in patches}
    suspects = [commit for commit in map(repo.commit, below) if commit.committer_name in people]
    for name in {commit.committer_name for commit in suspects}:
        if rev_list(repo, "-1", "--fixed-strings", f"--committer={name} <", onto.commit):
            people.remove(name)
    return {commit.oid for commit in suspects if commit.committer_name in people}


def _made_on_its_branch(repo: Repo, stack: Range) -> set[Oid]:
    """By the reflog. That tells nothing where the project itself began on this branch."""
    made = commits_made(repo.path, BRANCHES + stack.tip.ref.removeprefix(BRANCHES))
    return set(made) if made and repo.commit(made[-1]).parents else set()


def _other_branches(repo: Repo, stack: Range) -> list[Oid]:
    """Those that have none of the stack's patches, and are no earlier state of the fork's branch."""
    first = first_parent_commits(repo, stack.base.commit, stack.tip.commit)[:1]
    bottom = first[0].oid if first else stack.tip.commit
    made_here = _made_on_its_branch(repo, stack)
    branches = list_refs(repo, f"--no-contains={bottom}", BRANCHES, "refs/remotes/")
    tips = []
    for ref, oid in branches.items():
        if oid not in made_here and not ref.endswith(f"/{stack.tip.ref}"):
            tips.append(oid)
    return tips


def _tags_like(repo: Repo, release: str) -> list[Oid]:
    """The commits of the tags that are named like this release, or of all tags if it has no release name."""
    model = read_name(release) if find_commit(repo, TAGS + release) else None
    alike = []
    for ref, oid in list_refs(repo, TAGS).items():
        name = read_name(ref.removeprefix(TAGS))
        if model is None or (name and (name.prefix, name.flavour) == (model.prefix, model.flavour)):
            alike.append(oid)
    return _present(repo, alike)


def _has_the_stack(repo: Repo, stack: Range, commits: Iterable[Oid]) -> bool:
    own = rev_list(repo, f"{stack.base.commit}..{stack.tip.commit}")
    return len(rev_list(repo, stack.tip.commit, without=[stack.base.commit, *commits])) < len(own)


def _present(repo: Repo, oids: Iterable[Oid]) -> list[Oid]:
    return [commit for oid in set(oids) if (commit := find_commit(repo, oid))]
