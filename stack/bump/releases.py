"""Upstream's releases, as the base's name tells them apart from other tags."""

from stack.bump.project import Project
from stack.compare.release_names import read_name
from stack.git.history import rev_list
from stack.git.refs import TAGS, list_refs
from stack.git.revisions import find_commit


def has_release_name(project: Project) -> bool:
    ref = project.stack.base.ref
    return bool(read_name(ref) and find_commit(project.repo, TAGS + ref))


def newest_release(project: Project) -> str | None:
    """None unless it is newer than the base. Pre-releases, and tags on the fork's own commits, are none."""
    repo, base = project.repo, read_name(project.stack.base.ref)
    if base is None or not has_release_name(project):
        return None
    newer = sorted(
        (name.order, tag)
        for tag in (ref.removeprefix(TAGS) for ref in list_refs(repo, TAGS))
        if (name := read_name(tag)) and name.is_final and name.order > base.order
        if (name.prefix, name.flavour) == (base.prefix, base.flavour) and name.is_dotted >= base.is_dotted
    )
    stack = project.production()
    own = {
        None,
        stack.base.commit,
        *(rev_list(repo, f"{stack.base.commit}..{stack.tip.commit}") if newer else ()),
    }
    return next((tag for _, tag in reversed(newer) if find_commit(repo, TAGS + tag) not in own), None)
