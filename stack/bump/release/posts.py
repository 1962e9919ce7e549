"""Making the fork's pull request and issue match the run, however often that is asked."""

from dataclasses import dataclass, field
from urllib.parse import quote

from stack.bump.project import Project
from stack.bump.release.github import GitHub, Kind, Post
from stack.bump.release.pushing import PULL_REQUEST_BASES


@dataclass(frozen=True)
class Wanted:
    about: str  # a post about something else is closed
    title: str
    body: str
    fields: dict[str, object] = field(default_factory=dict)  # for a new one


def match_posts(project: Project, github: GitHub, kind: Kind, wanted: Wanted | None) -> Post | None:
    """Afterwards this stack has that one open post of the kind, or none."""
    ours = f"<!-- patchstack {quote(project.manifest.stack.name)} "
    posts = [post for post in github.open_posts(kind) if post.body.startswith(ours)]
    kept = None
    if wanted:
        mark = f"{ours}{quote(wanted.about)} -->\n"
        body = mark + wanted.body.strip()
        kept = next((post for post in posts if post.body.startswith(mark)), None)
        if kept is None:
            kept = github.create(kind, title=wanted.title, body=body, **wanted.fields)
        elif (kept.title, kept.body) != (wanted.title, body):
            kept = github.change(kept, title=wanted.title, body=body)
    for post in posts:
        if kept and post.number == kept.number:
            continue
        github.change(post, state="closed")
        if post.base and post.base.startswith(PULL_REQUEST_BASES) and not (kept and kept.base == post.base):
            github.delete_branch(post.base)
    return kept
