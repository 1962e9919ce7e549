"""Links to pull requests and commits in the repository that they belong to."""

import functools
import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from stack.bump.records.step import Step
from stack.git.repo import Repo
from stack.manifest.model import Manifest
from stack.text import decode, pr_numbers

_REMOTE_URL = re.compile(
    r"(?:(?P<scheme>https?|ssh|git)://)?(?:[^@/]+@)?(?P<host>\w[\w.-]*)(?(scheme)(?P<port>:\d+)?/|:)"
    r"(?P<path>[\w.-]+/[\w./-]+?)(?:\.git)?/?"
)
_DOMAIN = re.compile(r"(?:[\w-]+\.)+(?:[a-z]+|xn--[\w-]+)", re.IGNORECASE)
_ADDRESS = re.compile(r"\d+(?:\.\d+){3}")
_NAMED_AS_UPSTREAMS = re.compile(
    r"\b(?:cherry.?pick|backport|upstream)[^#()]{0,20}#(\d{1,9})\b", re.IGNORECASE
)


@dataclass(frozen=True)
class Links:
    home: str | None = None  # the repository's web page; None for a local path

    def pull_request(self, number: int) -> str | None:
        page = "-/merge_requests" if "gitlab" in urlsplit(self.home or "").netloc else "pull"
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
    if not match:
        return Links()
    scheme, host, port, path = match.groups("")
    if scheme.startswith("http"):
        return Links(f"{scheme}://{host}{port}/{path}")
    site = host if scheme == "git" else _site_of(host, Path.home() / ".ssh/config")
    return Links(site and f"https://{site}/{path}")


@functools.cache
def _site_of(host: str, ssh_config: Path) -> str | None:
    """The web host behind a name that ssh is given. None for an alias that leads to none."""
    names = [*_configured_hostnames(host, ssh_config), host]
    for form in (_DOMAIN, _ADDRESS):
        for name in names:
            if form.fullmatch(name):
                # GitHub, GitLab and Bitbucket serve ssh on port 443 under such a name.
                return re.sub(r"^(?:alt)?ssh\.(?=.+\.)", "", name)
    return None


def _configured_hostnames(host: str, ssh_config: Path) -> list[str]:
    if not ssh_config.is_file() or not shutil.which("ssh"):
        return []
    # With -G, ssh prints its settings and connects to nothing.
    command = ["ssh", "-G", "-F", str(ssh_config), "-o", "CanonicalizeHostname=no", host]
    settings = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).stdout
    return re.findall(r"^hostname (\S+)$", decode(settings), re.MULTILINE)


def upstream_links(repo: Repo, manifest: Manifest | None) -> Links:
    upstream = manifest.upstream if manifest else None
    if upstream:
        return links_to(upstream.url or repo.config(f"remote.{upstream.remote}.url"))
    return links_to(repo.config("remote.upstream.url") or repo.config("remote.origin.url"))


@dataclass(frozen=True)
class BumpLinks(Links):
    """Upstream's links, except that the fork's own pull requests lead to the fork."""

    fork_home: str | None = None
    fork_numbers: frozenset[int] = frozenset()

    def pull_request(self, number: int) -> str | None:
        home = self.fork_home if number in self.fork_numbers else self.home
        return Links(home).pull_request(number)


def bump_links(repo: Repo, manifest: Manifest, upstream: Links, picks: Iterable[Step]) -> Links:
    """A number in a patch's subject is the fork's, unless something says that it came from upstream."""
    remote = manifest.fork
    if remote is None:
        return upstream
    if manifest.upstream and remote.remote == manifest.upstream.remote and not remote.url:
        return upstream
    fork = links_to(remote.url or repo.config(f"remote.{remote.remote}.url"))
    if not fork.home:
        return upstream
    in_subjects, from_upstream = set(), set()
    for pick in picks:
        in_subjects.update(pr_numbers(pick.subject))
        from_upstream.update(pr_numbers(" ".join(pick.upstream.evidence)))
        for text in (pick.subject, pick.reason, pick.note):
            from_upstream.update(map(int, _NAMED_AS_UPSTREAMS.findall(text or "")))
    return BumpLinks(upstream.home, fork.home, frozenset(in_subjects - from_upstream))
