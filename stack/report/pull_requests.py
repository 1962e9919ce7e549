"""Whose pull request a number is, where the fork and upstream are two repositories."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from stack.bump.records.run import Pick
from stack.git.repo import Repo
from stack.manifest.model import Manifest
from stack.report.links import Links, links_to
from stack.text import pr_numbers

_NAMED_AS_UPSTREAMS = re.compile(
    r"\b(?:cherry.?pick|backport|upstream)[^#()]{0,20}#(\d{1,9})\b", re.IGNORECASE
)


@dataclass(frozen=True)
class BumpLinks(Links):
    """Upstream's links, but for the numbers that are the fork's."""

    fork_home: str | None = None
    fork_numbers: frozenset[int] = frozenset()

    def pull_request(self, number: int) -> str | None:
        return Links(self.fork_home if number in self.fork_numbers else self.home).pull_request(number)


def bump_links(repo: Repo, manifest: Manifest, upstream: Links, picks: Iterable[Pick]) -> Links:
    """A number in a patch's subject is the fork's, unless something says that it came from upstream."""
    remote = manifest.fork
    if remote is None or (manifest.upstream and remote.remote == manifest.upstream.remote and not remote.url):
        return upstream
    fork = links_to(remote.url or repo.config(f"remote.{remote.remote}.url"))
    in_subjects, upstreams = set(), set()
    for pick in picks:
        in_subjects.update(pr_numbers(pick.subject))
        upstreams.update(pr_numbers(" ".join(pick.upstream.evidence)))
        for text in (pick.subject, pick.reason, pick.note):
            upstreams.update(map(int, _NAMED_AS_UPSTREAMS.findall(text or "")))
    return BumpLinks(upstream.home, fork.home, frozenset(in_subjects - upstreams)) if fork.home else upstream
