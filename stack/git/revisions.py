"""From the names that people type to commits."""

from dataclasses import dataclass

from stack.errors import BadInput, near_miss
from stack.git.objects import Oid
from stack.git.refs import list_refs
from stack.git.repo import Repo
from stack.text import short


@dataclass(frozen=True)
class Revision:
    """A commit, with the name by which the user knows it."""

    ref: str
    commit: Oid


@dataclass(frozen=True)
class Range:
    base: Revision
    tip: Revision

    def __str__(self) -> str:
        return f"{self.base.ref}..{self.tip.ref}"


def find_commit(repo: Repo, name: str) -> Oid | None:
    return repo.find(f"{name}^{{commit}}") if name else None


def resolve(repo: Repo, name: str) -> Revision:
    """The commit that a tag, branch or id names. A name that could mean two commits is refused."""
    stem = name.partition("~")[0].partition("^")[0]
    tag = find_commit(repo, f"refs/tags/{stem}")
    branch = find_commit(repo, f"refs/heads/{stem}")
    if tag and branch and tag != branch:
        raise BadInput(
            f'"{stem}" is both a tag (refs/tags/{stem}, {short(tag)}) '
            f"and a branch (refs/heads/{stem}, {short(branch)})",
            f"say refs/tags/{stem} or refs/heads/{stem}",
        )
    commit = find_commit(repo, name)
    if commit is None:
        known = [ref.split("/", 2)[2] for ref in list_refs(repo, "refs/tags", "refs/heads", "refs/remotes")]
        guess = near_miss(name, known, "")
        fetch = "if it is new, get it with: patchstack fetch"
        raise BadInput(f'"{name}" is no tag, branch or commit in {repo.path}', f"{guess} {fetch}".strip())
    return Revision(name, commit)


def resolve_range(repo: Repo, text: str) -> Range:
    base, dots, tip = text.partition("..")
    if not dots or not base or tip.startswith("."):
        raise BadInput(f'"{text}" is not a range', "write it as BASE..TIP, such as v1.2.0..my-fork")
    stack = Range(resolve(repo, base), resolve(repo, tip or "HEAD"))
    if not is_branch(repo, base):
        return stack
    # As for git rebase, a branch that has moved on stands for the commit where the two parted.
    parted = repo.git.line("merge-base", stack.base.commit, stack.tip.commit, ok=(0, 1))
    if parted in ("", stack.base.commit):
        return stack
    return Range(by_id(Oid(parted)), stack.tip)


def is_branch(repo: Repo, name: str) -> bool:
    return any(find_commit(repo, f"refs/{kind}/{name}") for kind in ("heads", "remotes"))


def by_id(commit: Oid) -> Revision:
    return Revision(commit[:12], commit)
