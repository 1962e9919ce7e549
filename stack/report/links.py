"""Links to pull requests and commits in the repository that they belong to."""

import re
from dataclasses import dataclass

from stack.git.repo import Repo
from stack.manifest.model import Manifest
from stack.text import pr_numbers

_REMOTE_URL = re.compile(
    r"(?:(?:https?|ssh|git)://(?:[^@/]+@)?(?P<host>[\w.-]+)(?::\d+)?/|[\w.-]+@(?P<scp_host>[\w.-]+):)"
    r"(?P<path>[\w.-]+/[\w./-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Links:
    home: str | None = None  # the repository's web page; None for a local path

    def pull_request(self, number: int) -> str | None:
        page = "-/merge_requests" if "gitlab" in (self.home or "") else "pull"
        return self.home and f"{self.home}/{page}/{number}"

    def pull_request_of(self, subject: str) -> str | None:
        """A squash merge ends its subject with its own number."""
        numbers = pr_numbers(subject)
        return self.pull_request(numbers[-1]) if numbers else None

    def commit(self, oid: str) -> str | None:
        return self.home and f"{self.home}/commit/{oid}"

    def change(self, oid: str, subject: str) -> str | None:
        """The best page for a commit: its pull request, where it names one."""
        return self.pull_request_of(subject) or self.commit(oid)


def links_to(url: str | None) -> Links:
    """Credentials in the URL are left out."""
    match = _REMOTE_URL.fullmatch(url or "")
    return Links(f"https://{match['host'] or match['scp_host']}/{match['path']}" if match else None)


def upstream_links(repo: Repo, manifest: Manifest | None) -> Links:
    upstream = manifest.upstream if manifest else None
    if upstream:
        return links_to(upstream.url or repo.config(f"remote.{upstream.remote}.url"))
    return links_to(repo.config("remote.upstream.url") or repo.config("remote.origin.url"))
