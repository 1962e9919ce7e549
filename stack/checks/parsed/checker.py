"""Checking one language's files in a stack, against its base and what came before."""

import functools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Removal, Severity
from stack.checks.markers import marker_problems
from stack.checks.parsed.causes import breaking_commit
from stack.checks.parsed.impact import Impact, Placed, sites_in
from stack.checks.parsed.library import MAX_BYTES, Library
from stack.checks.parsed.lookup import holds
from stack.checks.parsed.rules import Fault, Judge, search_word
from stack.checks.parsed.tree import Tree
from stack.checks.parsed.wording import describe
from stack.checks.problems import Problem, not_checked
from stack.compare.upstream import between
from stack.git.blame import blame
from stack.git.diffs import Change, deltas
from stack.git.history import rev_list
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.languages.parsed.source import Parsed
from stack.progress import Progress
from stack.storage.cache import Cache

# Upstream as it was so many commits ago stands in for what no previous stack shows.
_LOOKS_BACK = (1, 30, 300, 3000)

Lines = Mapping[str, set[int]]


class LanguageChecker:
    """Checks any number of tips on one base."""

    def __init__(
        self, repo: Repo, cache: Cache, language: type[Parsed], base: Oid, previous: tuple[Oid, Oid] | None
    ) -> None:
        self._repo, self._library = repo, Library(repo, cache, language)
        self._base_commit, self._previous = base, previous
        self._trees: dict[Oid, Tree] = {}
        self._blamed: dict[tuple[Oid, str], dict[int, Oid]] = {}

    def tree(self, commit: Oid) -> Tree:
        if commit not in self._trees:
            self._trees[commit] = Tree(self._library, commit, self._repo.files(commit))
        return self._trees[commit]

    def check(
        self, tip: Oid, changed: Sequence[Change], progress: Progress
    ) -> tuple[list[Finding], list[str]]:
        """The findings, and the changed files that were read."""
        self._trees = {
            commit: tree for commit, tree in self._trees.items() if commit in self._earlier_commits
        }
        tree, base = self.tree(tip), self.tree(self._base_commit)
        paths = [c.path for c in changed if tree.is_readable(c.path) and tree.is_compiled(c.path)]
        old_paths = {change.path: change.old_path for change in changed}
        own = {path: _new_lines(base.read(old_paths[path]), tree.read(path)) for path in paths}
        findings = [*self._unreadable(tree, old_paths), *self._unparsed(tree, own, old_paths)]
        for fault, lines in self.faults(tree, changed, own, progress):
            findings += self._explain(tree, fault, lines)
        return findings, paths

    def faults(
        self, tree: Tree, changed: Sequence[Change], own: Lines, progress: Progress
    ) -> Iterator[tuple[Fault, list[int]]]:
        """Of the fork's lines, and of any line that uses what the stack changes."""
        base, label = self.tree(self._base_commit), f"Reading {tree.language.title}"
        sites: list[Placed] = []
        for number, path in enumerate(own):
            progress(label, number, len(own))
            sites += sites_in(tree, path, tree.facts(path).used, own[path])
        impact = Impact(base, tree, changed)
        self._want(sites, impact.words())
        forks = Judge(tree, base, self._earlier, lambda path, line: line not in own.get(path, ()))
        found = set()
        for number, (site, lines) in enumerate(sites):
            progress("Following references", number, len(sites))
            if fault := forks.fault(site):
                found |= {(site, line) for line in lines}
                yield fault, lines
        # Upstream's lines cannot speak for what the stack itself took away.
        stacks = Judge(tree, base, lambda: [base], lambda path, line: False)
        for site, lines in impact.sites():
            left = [line for line in lines if (site, line) not in found]
            if left and (fault := stacks.fault(site)):
                yield replace(fault, is_doubtful=impact.is_doubtful(fault)), left

    def faults_on(self, tried: Oid, texts: Mapping[str, Collection[bytes]], origin: Oid) -> list[Finding]:
        """What held at `origin`, and does not on these lines of a tree that is only being tried."""
        tree = Tree(self._library, tried, self._repo.files(tried))
        lines = {
            path: {
                number for number, text in enumerate(tree.read(path).split(b"\n")) if text.strip() in asked
            }
            for path, asked in texts.items()
        }
        sites = [each for path in lines for each in sites_in(tree, path, tree.facts(path).used, lines[path])]
        self._want(sites, ())
        judge = Judge(
            tree,
            self.tree(self._base_commit),
            lambda: [self.tree(origin)],
            lambda path, line: line not in lines.get(path, ()),
        )
        faults = ((judge.fault(site), placed) for site, placed in sites)
        return [_problem(tree, fault, line).finding() for fault, placed in faults if fault for line in placed]

    def is_mended(self, tip: Oid, findings: Sequence[Finding], text: bytes) -> bool:
        tree, path = self.tree(tip), findings[0].path
        entry = tree.files[path]._replace(oid=self._library.adopt(text))
        tried = Tree(self._library, tip, {**tree.files, path: entry})
        lines = _new_lines(tree.read(path), text)
        sites = sites_in(tried, path, tried.facts(path).used, lines)
        before = {use for uses in tree.facts(path).used.values() for use, _ in uses}
        fresh = [
            each for each in sites if each[0].use not in before or each[0].use.name == findings[0].symbol
        ]
        self._want(fresh, ())
        return all(holds(tried, site) for site, _ in fresh if site.use.way != "unclear")

    def _want(self, sites: Sequence[Placed], more: Iterable[str]) -> None:
        self._library.want(
            {*more, *(word for site, _ in sites for word in (search_word(site.use), site.use.via))}
        )

    def _earlier(self) -> Iterator[Tree]:
        return map(self.tree, dict.fromkeys(self._earlier_commits))

    @functools.cached_property
    def _earlier_commits(self) -> list[Oid]:
        if self._previous:
            return [self._previous[1], self._base_commit, self._previous[0]]
        line = rev_list(self._repo, "--first-parent", f"--max-count={_LOOKS_BACK[-1]}", self._base_commit)
        return [line[min(back, len(line)) - 1] for back in _LOOKS_BACK]

    def _explain(self, tree: Tree, fault: Fault, lines: Sequence[int]) -> Iterator[Finding]:
        site, library, base = fault.site, self._library, self._base_commit
        place = describe(tree, fault)[1]
        pick = breaking_commit(library, fault, base, tree.commit)
        is_previous = self._previous and fault.then.commit == self._previous[1]
        since = self._previous[0] if self._previous and is_previous else fault.then.commit
        cause = None if pick else breaking_commit(library, fault, since, base)
        removal = Removal(cause, self._repo.commit(cause).subject) if cause else None
        old = self._times_in_previous(fault)
        for number, line in enumerate(lines):
            # The previous stack was presumably built, so what was broken in it is in code that is not.
            severity: Severity = "warning" if fault.is_doubtful or old else "error"
            yield replace(
                _problem(tree, fault, line).finding(),
                severity=severity,
                commit=self._later(pick, self._author(tree.commit, site.path, line), tree.commit),
                inherited=number < old,
                removed_by=removal,
                moved_to=place,
            )

    def _times_in_previous(self, fault: Fault) -> int:
        """How many such uses the previous stack had, broken already."""
        if not self._previous or fault.then.commit == self._previous[1]:
            return 0
        previous, site = self.tree(self._previous[1]), fault.site
        path = site.path
        if path not in previous.files:
            path = between(self._repo, self._previous[0], self._base_commit).former_paths.get(path, path)
        return sum(
            len(lines) for use, lines in previous.facts(path).used.get(site.use.name, ()) if use == site.use
        )

    def _author(self, tip: Oid, path: str, line: int) -> Oid | None:
        if (tip, path) not in self._blamed:
            self._blamed[tip, path] = blame(self._repo, self._base_commit, tip, path)
        return self._blamed[tip, path].get(line + 1)

    def _later(self, one: Oid | None, other: Oid | None, tip: Oid) -> Oid | None:
        if (tip, "") not in self._blamed:
            self._blamed[tip, ""] = dict(
                enumerate(rev_list(self._repo, "--first-parent", f"{self._base_commit}..{tip}"))
            )
        return next((pick for pick in self._blamed[tip, ""].values() if pick in (one, other)), None)

    def _unreadable(self, tree: Tree, changed: Collection[str]) -> Iterator[Finding]:
        for path, oid in tree.sources.items():
            if oid not in self._library.sizes:
                yield not_checked(path, "the repository lacks its object")
            elif path in changed and not tree.is_readable(path):
                yield not_checked(path, f"it is larger than {MAX_BYTES:,} bytes")

    def _unparsed(self, tree: Tree, own: Lines, old_paths: Mapping[str, str]) -> Iterator[Finding]:
        """What the stack leaves unreadable would otherwise pass in silence."""
        for path, lines in own.items():
            unparsed, text = tree.facts(path).unparsed, tree.read(path)
            if not unparsed or marker_problems(path, text):
                continue
            line = min(lines.intersection(unparsed) or unparsed) + 1
            flaw = read_source(path, text).flaw()
            if (
                not flaw
                or flaw == read_source(path, self.tree(self._base_commit).read(old_paths[path])).flaw()
            ):
                continue
            # The branches of an `#if` may each open a block, and a grammar may lag behind its language.
            has_branches = any(
                row.lstrip().startswith(b"#") and n in lines for n, row in enumerate(text.split(b"\n"))
            )
            if "brackets" in flaw and (tree.language.is_well_parsed or not has_branches):
                finding = Problem("error", "syntax", path, line, "", "its brackets do not match").finding()
            else:
                finding = not_checked(path, "the parser gives up here", line)
            before = self.tree(self._previous[1]).read(path) if self._previous else b""
            author = self._author(tree.commit, path, line - 1)
            yield replace(
                finding,
                commit=self._later(author, None, tree.commit),
                inherited=read_source(path, before).flaw() == flaw,
            )


def _problem(tree: Tree, fault: Fault, line: int) -> Problem:
    use = fault.site.use
    scope = "::".join(filter(None, (*use.owners[-1:], use.function)))
    return Problem("error", fault.rule, fault.site.path, line + 1, use.name, describe(tree, fault)[0], scope)


def _new_lines(old: bytes, new: bytes) -> set[int]:
    return {line for delta in deltas(old, new) for line in range(delta.new_start, delta.new_end)}
