"""Checking a few lines of trees that are only being tried, many on one base."""

import functools
from collections.abc import Collection, Mapping

from stack.checks.findings import CheckResult, Finding, apply_ignores
from stack.checks.other_languages import OtherLanguages
from stack.checks.python.history import History
from stack.checks.python.judge import Suspect, judge
from stack.checks.python.library import open_library
from stack.checks.python.resolver import Resolver
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.tree_check import is_checked
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.progress import silent

Lines = Mapping[str, Collection[bytes]]  # by path, stripped


def numbers_of(text: bytes, lines: Collection[bytes]) -> set[int]:
    return {number for number, line in enumerate(text.split(b"\n"), 1) if line.strip() in lines}


class Trials:
    def __init__(self, repo: Repo, base: Oid, settings: CheckSettings) -> None:
        self._repo, self._base_commit, self._settings = repo, base, settings

    def new_errors(self, tree: Oid, lines: Lines, origin: Oid) -> tuple[Finding, ...]:
        """The errors in references on these lines that the commit `origin` does not have."""
        asked = {path: sorted(texts) for path, texts in sorted(lines.items())}
        question = ("trial", self._base_commit, tree, asked, origin, self._settings.digest)
        # A trial reads few files, and each worker would copy much of a replay's memory.
        with open_library(self._repo, may_fork=False) as self._library:
            found = self._library.cache.remembered(
                question, tuple[Finding, ...], lambda: self._check(tree, lines, origin)
            )
        return apply_ignores(CheckResult(found), self._settings.ignore).findings

    @functools.cached_property
    def _others(self) -> OtherLanguages:
        return OtherLanguages(self._repo, self._library.cache, self._base_commit, None, silent)

    @functools.cached_property
    def _base(self) -> Resolver:
        roots, commit = [root.folder for root in self._settings.roots], self._base_commit
        snapshot = Snapshot(self._library, commit, self._repo.files(commit), roots)
        self._library.texts.cover(snapshot.sources.values())
        return Resolver(snapshot, self._settings.decorators)

    def _at(self, treeish: Oid) -> Resolver:
        return Resolver(self._base.snapshot.at(treeish), self._settings.decorators)

    def _check(self, tree: Oid, lines: Lines, origin: Oid) -> tuple[Finding, ...]:
        in_python = self._check_python(tree, lines, origin) if any(p.endswith(".py") for p in lines) else ()
        return *in_python, *self._others.new_errors(tree, lines, origin)

    def _check_python(self, tree: Oid, lines: Lines, origin: Oid) -> tuple[Finding, ...]:
        tried = self._at(tree)
        snapshot, suspects = tried.snapshot, []
        paths = [path for path in lines if is_checked(snapshot, path)]
        snapshot.library.load_uses(snapshot.sources[path] for path in paths)
        for path in paths:
            numbers = numbers_of(snapshot.read(path), lines[path])
            for reference, places in snapshot.uses(path).references:
                if asked := [place for place in places if place in numbers]:
                    suspects.append(Suspect(path, reference, asked))
        # A name that has vanished from objects of unknown class takes a search of the whole project.
        history = History(self._base, kept={suspect.reference.chain[-1] for suspect in suspects})
        errors = [problem for problem in judge(tried, history, suspects) if problem.severity == "error"]
        if not errors:
            return ()
        before, faulty = self._at(origin), {(error.path, error.subject) for error in errors}
        earlier = [
            Suspect(path, reference, places)
            for path in {path for path, _ in faulty}
            for reference, places in before.snapshot.uses(path).references
            if (path, reference.chain) in faulty
        ]
        known = {problem.identity for problem in judge(before, history, earlier)}
        return tuple(error.finding() for error in errors if error.identity not in known)
