"""Whether the downstream still has to build the fork from source, or can use upstream's wheel."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import Literal

from stack.downstream.formats.declared import Declared, VcsSource
from stack.downstream.target import Target
from stack.git.diffs import changes
from stack.git.objects import FOLDER, Entry, Oid
from stack.git.repo import Repo

# Outside the package, these are part of no install, whether from a wheel or from source.
_NEVER_INSTALLED = re.compile(
    r"(.*/)?(tests?|docs?|examples?|benchmarks?)/.*|\.(github|gitlab)/.*|.*\.(md|rst)", re.DOTALL
)


@dataclass(frozen=True)
class PatchFiles:
    id: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Install:
    needs: Literal["wheel", "wheel-and-patches", "source-build"]
    forcing: tuple[PatchFiles, ...]  # what only a source build delivers
    never_installed: tuple[PatchFiles, ...]
    sources: tuple[VcsSource, ...]  # the entries that can go


def judge_install(repo: Repo, target: Target, folder: str, upstream: Declared, ours: Declared) -> Install:
    """`folder` is the one that upstream's wheel is built from."""
    name = target.package or upstream.project
    packages = _packages(repo, target.new.commit, folder, name)
    forcing, never_installed = [], []
    for patch in target.patches:
        commit = repo.commit(patch.commit)
        unshipped, not_installed = [], []
        for change in changes(repo, repo.parent_tree(commit), commit.tree):
            package = _package_of(change.path, packages)
            if package is None and _NEVER_INSTALLED.fullmatch(change.path):
                not_installed.append(change.path)
            elif package is None or not _is_shipped_python(change.path, package, upstream.unpackaged):
                unshipped.append(change.path)
        if unshipped:
            forcing.append(PatchFiles(patch.id, tuple(unshipped)))
        if not_installed:
            never_installed.append(PatchFiles(patch.id, tuple(not_installed)))
    if forcing:
        return Install("source-build", tuple(forcing), tuple(never_installed), ())
    sources = _fork_sources(ours.sources, upstream.project or target.package, target.urls)
    return Install("wheel-and-patches" if target.patches else "wheel", (), tuple(never_installed), sources)


def _packages(repo: Repo, commit: Oid, folder: str, name: str | None) -> list[str]:
    """The paths that the wheel holds: the one with the project's name, else each package that is no test."""
    module = (name or "").replace("-", "_").lower()
    found = []
    folder = "/".join(PurePosixPath(folder).parts)
    for parent in (folder, posixpath.join(folder, "src")):
        top = repo.entry(commit, parent) if parent else Entry(FOLDER, commit)
        if not top or top.mode != FOLDER:
            continue
        for child, entry in repo.tree(top.oid).items():
            path = posixpath.join(parent, child)
            if child.lower() in (module, f"{module}.py"):
                return [path]
            is_package = entry.mode == FOLDER and "__init__.py" in repo.tree(entry.oid)
            if is_package and not _NEVER_INSTALLED.fullmatch(f"{child}/"):
                found.append(path)
    return found


def _package_of(path: str, packages: Sequence[str]) -> str | None:
    for package in packages:
        if f"{path}/".startswith(f"{package}/"):
            return package
    return None


def _is_shipped_python(path: str, package: str, unpackaged: Sequence[str]) -> bool:
    inside = posixpath.dirname(path).removeprefix(posixpath.dirname(package)).strip("/").replace("/", ".")
    return path.endswith((".py", ".pyi")) and not any(fnmatchcase(inside, pattern) for pattern in unpackaged)


def _fork_sources(
    sources: Sequence[VcsSource], name: str | None, urls: Sequence[str]
) -> tuple[VcsSource, ...]:
    """The entries for upstream's package, and for other packages out of the same repositories."""
    package_urls = [source.url for source in sources if name and source.name == name]
    repositories = {_repository(url) for url in (*urls, *package_urls)}
    return tuple(dict.fromkeys(source for source in sources if _repository(source.url) in repositories))


def _repository(url: str) -> str:
    """Host and path, which the https and ssh forms of a URL share."""
    bare = re.sub(r"^([\w+]+://)?([^/@]*@)?", "", url.lower()).replace(":", "/")
    return re.split(r"[@#?]", bare)[0].rstrip("/").removesuffix(".git")
