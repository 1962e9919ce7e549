"""Whether a range has commits of upstream's, because its base is older than what the branch is built on."""

from collections.abc import Callable

from stack.compare.release_names import is_newer, read_name
from stack.errors import BadInput
from stack.git.history import (
    adopt_hint,
    first_parent_commits,
    latest_release,
    merge_base,
    pulled_release,
    rev_list,
)
from stack.git.objects import Oid
from stack.git.refs import TAGS, list_refs
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, find_commit
from stack.text import short


def _later_tags(repo: Repo, stack: Range, prefixes: tuple[str, ...]) -> list[Revision]:
    """The tags that are named like a release, and that the base does not have."""
    later = []
    for name in _tags(repo, f"--no-merged={stack.base.commit}"):
        read = read_name(name)
        if not (read and read.is_plain and read.prefix in prefixes):
            continue
        commit = find_commit(repo, TAGS + name)
        if commit and commit != stack.tip.commit:
            later.append(Revision(name, commit))
    return later


def _merged_past_the_base(repo: Repo, stack: Range, merged: set[Oid], tags: list[Revision]) -> str | None:
    """What to say if the tip has merged newer commits from one of the tags, or a branch of upstream's."""
    base, tip = stack.base, stack.tip
    branches = [Revision(*row) for row in list_refs(repo, "refs/remotes/upstream/").items()]
    for other in (*tags, *branches[:20]):
        shared = merge_base(repo, other.commit, tip.commit)
        if shared and shared in merged and is_newer(repo, Revision("", shared), base):
            hint = adopt_hint(Range(Revision(short(shared), shared), tip))
            name = other.ref.removeprefix("refs/remotes/")
            return f"{tip.ref} has merged commits of {name} that {base.ref} lacks; start from them: {hint}"
    return None


def check_base(repo: Repo, stack: Range, notify: Callable[[str], None]) -> None:
    """Refuses where a release named like the base was merged in. Any weaker sign is only told."""
    base, tip = stack.base, stack.tip
    commits = first_parent_commits(repo, base.commit, tip.commit)
    line = [commit.oid for commit in commits]
    release = latest_release(repo, tip.commit, base.commit)
    # Whoever reads such a stack has a better error.
    if (release and release.base.commit != base.commit) or any(pulled_release(repo, c) for c in commits):
        return
    replaced = repo.commit(release.merge).parents[:1] if release else ()
    merged = set(rev_list(repo, tip.commit, "--not", base.commit, *replaced)).difference(line)
    own_name = read_name(base.ref.removeprefix(TAGS))
    named = own_name if own_name and own_name.is_plain else None
    later = _later_tags(repo, stack, (named.prefix,) if named else ("", "v"))
    # What has the first commit of the fork's own line is no release of upstream's.
    own = set(_tags(repo, f"--contains={line[0]}")) if merged and line and later else set()
    theirs = [tag for tag in later if tag.ref not in own]
    for tag in theirs:
        if tag.commit in merged and is_newer(repo, tag, base):
            said = f"{tip.ref} has merged {tag.ref}, which is newer than {base.ref}"
            hint = adopt_hint(Range(tag, tip))
            if named:
                raise BadInput(f"{said}: upstream's commits would be taken for the fork's", hint)
            notify(f"{said}; if that is upstream's release, start from it: {hint}")
            return
    if merged and (sign := _merged_past_the_base(repo, stack, merged, theirs[:1])):
        notify(sign)
        return
    if named and (tag_on_line := next((tag for tag in later if tag.commit in line), None)):
        notify(f"{tip.ref} has {tag_on_line.ref} in it; if that is upstream's release, give it as BASE")


def _tags(repo: Repo, condition: str) -> list[str]:
    """The highest version first."""
    listing = ("for-each-ref", "--sort=-version:refname", "--format=%(refname:strip=2)", condition, TAGS)
    return repo.git.line(*listing).split()
