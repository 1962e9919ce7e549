"""Checking the Python files of a stack, against its base and the previous stack."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from stack.checks.columns import with_columns
from stack.checks.findings import Finding
from stack.checks.language import Checked, Lines, Scope, Trial, line_numbers
from stack.checks.python.culprits import Culprits
from stack.checks.python.definitions import members
from stack.checks.python.history import History
from stack.checks.python.impact import Affected, Impact, find_impact
from stack.checks.python.judge import Suspect, judge
from stack.checks.python.library import Library
from stack.checks.python.lint import Linter
from stack.checks.python.lost import lost_definitions
from stack.checks.python.removals import explain_removals
from stack.checks.python.resolver import Resolver
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.step import Known, Step, step_from
from stack.checks.python.suspects import changed_subclasses, select, spread
from stack.checks.python.tree_check import TreeCheck, is_checked, moved, without_injected_names
from stack.checks.python.trials import new_in_references, new_within_files
from stack.checks.python.upstream_checks import added_checks
from stack.compare.upstream import between
from stack.git.diffs import Change
from stack.git.file_log import Touch, touches_of
from stack.git.history import first_parent_commits
from stack.git.objects import Oid
from stack.git.remotes import prefetch
from stack.languages.known import read_source
from stack.languages.python.layout import SUFFIXES
from stack.manifest.checks import CheckSettings
from stack.rules import Rule
from stack.storage.workers import beside, is_helper

_FINDINGS_WORTH_A_HELPER = 10
_FILES_WORTH_A_HELPER = 30


class PythonChecker:
    """Checks any number of tips on one base, and shares what it has read between them."""

    def __init__(
        self, library: Library, base: Oid, previous: tuple[Oid, Oid] | None, settings: CheckSettings
    ) -> None:
        self._library, self._repo = library, library.repo
        self._base_commit, self._previous_range, self._settings = base, previous, settings
        self._linter = Linter(library.repo, library.cache)
        # Of the tip that was checked last. Repairs are learned from these.
        self.tree_check: TreeCheck | None = None
        self.picks: dict[Oid, list[Touch]] = {}
        self.known: Known | None = None  # if set beforehand, the next whole check may be a step from it
        self.step: Step | None = None

    def covers(self, path: str) -> bool:
        return path.endswith(".py")

    def check(self, tip: Oid, changed: Sequence[Change], scope: Scope) -> Checked:
        base, tree = self._base, self._base.at(tip)
        self.step = step = step_from(self.known, tree) if self.known and scope.is_whole else None
        old_paths = {change.path: change.old_path for change in changed if change.old and change.new}
        asked = [change for change in changed if scope.covers(change.path)]
        touched = [change.path for change in asked if change.new]
        own = [path for path in touched if not step or path in step.paths]
        impact = self._impact(tree, asked)
        is_long = sum(map(self.covers, own)) >= _FILES_WORTH_A_HELPER and scope.paths is None
        if is_long and impact != Impact():
            tree.snapshot.index()  # the search for what is affected needs it, and no core is taken yet
        with beside(self._repo, lambda: self._within_files(tree, own, old_paths), is_long) as within_files:
            paths = self._reach(tree, own, impact, scope)
            affected = step.affected if step else impact.affected()
            self._library.progress("Following references", 0, 0)
            commits = first_parent_commits(self._repo, self._base_commit, tip)
            self.picks = touches_of(self._repo, commits, lines=False)
            history = self._history(tree.snapshot, touched, impact)
            self.tree_check = tree_check = TreeCheck(tree, history, self._linter)
            suspects = self._suspects(tree, paths, impact, affected, scope)
            in_references = self._in_references(tree_check, own, suspects)
            found = [*within_files(), *in_references]
        found = self._explained(tree_check, self._new_among(found, tree_check, old_paths, scope), touched)
        findings = list(with_columns(found, tree.snapshot.read))
        if step and self.known:
            findings = [*self._with_present_picks(tree_check, step.kept), *findings]
            paths = sorted({*paths, *self.known.paths})
        self.known = Known(tip, tuple(findings), affected, tuple(paths)) if scope.is_whole else None

        if not (self._previous and scope.is_whole):
            return Checked(findings, paths)
        old_base = self._previous_base.snapshot
        reported = {finding.symbol for finding in findings}
        findings += lost_definitions(old_base, self._previous.snapshot, tree.snapshot, reported)
        return Checked(findings, paths, added_checks(old_base, base.snapshot, touched))

    def _within_files(self, tree: Resolver, paths: list[str], old_paths: Mapping[str, str]) -> list[Finding]:
        if is_helper() and not self._previous_range:
            # Into the cache, before each process that judges would ask git for it.
            self._library.history(None, self._base_commit)
        alone = TreeCheck(tree, History(self._base), self._linter)
        found = alone.file_findings(paths)
        found = [finding for finding in found if self._is_worth_reporting(finding, old_paths)]
        return without_injected_names(alone.of(self._base), found)

    def _in_references(
        self, tree_check: TreeCheck, touched: Sequence[str], suspects: Sequence[Suspect]
    ) -> list[Finding]:
        """Also says which other files they lead to and cannot be read."""
        snapshot = tree_check.snapshot
        snapshot.unread.clear()
        found = judge(tree_check.tree, tree_check.history, suspects)
        told = {finding.path for finding in self.step.kept} if self.step else ()
        return [*found, *map(tree_check.not_checked, sorted(snapshot.unread.difference(touched, told)))]

    def _new_among(
        self, findings: Sequence[Finding], tree_check: TreeCheck, old_paths: Mapping[str, str], scope: Scope
    ) -> list[Finding]:
        """Those that the base does not have too."""
        self._library.progress("Comparing with the base", 0, 0)
        found, unread = _split_off_unread(findings)
        found = _on_lines(filter(scope.wanted, found), scope.lines or {}, tree_check.snapshot)
        found = tree_check.beyond(tree_check.of(self._base), found, old_paths) + unread
        if guarded := [finding for finding in found if finding.is_guarded]:
            found = [finding for finding in found if not finding.is_guarded]
            found += self._not_in_previous(tree_check, guarded) if self._previous else ()
        return sorted(found, key=lambda finding: (finding.path, finding.line))

    def new_findings(self, trial: Trial) -> list[Finding]:
        found = new_within_files(self._repo, self._linter, trial)
        if trial.lines != {}:
            found = without_injected_names(TreeCheck(self._base, History(self._base), self._linter), found)
        if trial.lines is not None and not any(map(self.covers, trial.lines)):
            return found
        if self.tree_check and self.tree_check.snapshot.commit == trial.after.tree:
            return found + new_in_references(self.tree_check.tree, self.tree_check.history, trial)
        return found + new_in_references(self._base, None, trial)

    def is_repaired(self, tip: Oid, findings: Sequence[Finding], text: bytes) -> bool:
        before = self.tree_check
        assert before and before.snapshot.commit == tip
        after = before.of(before.tree.edited(findings[0].path, text))
        ended = len(before.findings_like(findings)) - len(after.findings_like(findings))
        return ended >= len(findings)

    def read_ahead(self, paths: Iterable[str]) -> None:
        """Parse the base's version of these files, and what they refer to."""
        base = self._base
        for path in paths:
            for reference, _ in base.snapshot.uses(path).references:
                base.value(path, reference.chain)

    def _impact(self, tree: Resolver, changed: Sequence[Change]) -> Impact:
        old, new = self._base.snapshot, tree.snapshot
        replaced = [change.old_path for change in changed if change.old_path in old.sources]
        blobs = [new.sources[change.path] for change in changed if change.path in new.sources]
        blobs += [old.sources[path] for path in replaced]
        if self.step:
            self._library.load_outlines(blobs)
        else:
            self._library.load_uses(blobs)
        return find_impact(self._base, tree, replaced)

    def _reach(self, tree: Resolver, touched: Sequence[str], impact: Impact, scope: Scope) -> list[str]:
        """The files to look at for what the changes could break."""
        if self.step:
            reached = self.step.paths
        elif scope.paths is None:
            reached = {*touched, *spread(impact, self._base, tree.snapshot)}
        else:
            reached = {*touched, *scope.paths}
        paths = [path for path in sorted(reached) if is_checked(tree.snapshot, path)]
        tree.snapshot.load_uses(paths)
        return paths

    def _history(self, tip: Snapshot, touched: Sequence[str], impact: Impact) -> History:
        kept: set[str] = set()
        for path in touched:
            if path in tip.sources:
                kept.update(members(tip.outline(path)))
        previous_base = self._previous_range[0] if self._previous_range else None
        drafts = _drafts(self.picks.values(), tip)
        return History(self._base, self._previous, previous_base, drafts, impact.removed_members, kept)

    def _suspects(
        self, tree: Resolver, paths: Sequence[str], impact: Impact, affected: Affected, scope: Scope
    ) -> list[Suspect]:
        suspects = list(select(tree.snapshot, self._base.snapshot, paths, affected))
        if scope.paths is None:
            suspects += changed_subclasses(impact, tree, paths if self.step else None)
        lines = scope.lines or {}
        numbers = {path: line_numbers(tree.snapshot.read(path), lines[path]) for path in lines}
        distinct = {}
        for suspect in suspects:
            if suspect.path not in numbers or not numbers[suspect.path].isdisjoint(suspect.lines):
                distinct[suspect.path, suspect.reference] = suspect
        return list(distinct.values())

    def _is_worth_reporting(self, finding: Finding, old_paths: Mapping[str, str]) -> bool:
        """An unused import is worth a note only if the file used to need it."""
        if finding.rule is not Rule.UNUSED_IMPORT:
            return True
        path = old_paths.get(finding.path, finding.path)
        if path.endswith("__init__.py"):
            return False
        for tree in (self._base, self._previous):
            if tree and read_source(path, tree.snapshot.read(path)).uses(finding.symbol):
                return True
        return False

    def _explained(
        self, tree_check: TreeCheck, findings: Sequence[Finding], touched: Sequence[str]
    ) -> list[Finding]:
        """Each finding with its pick, its cause, and whether the previous stack had it."""
        self._library.progress("Tracing causes", 0, 0)
        is_long = len(self.picks) > 1 and len(findings) >= _FINDINGS_WORTH_A_HELPER
        with beside(self._repo, lambda: Culprits(tree_check, self.picks).find(findings), is_long) as traced:
            with_causes = explain_removals(tree_check, findings)
            new = Counter(self._not_in_previous(tree_check, findings))
            culprits = traced()
        explained = []
        for finding in findings:
            # What a file of the fork's needs may have gone with any release.
            is_unread = finding.rule is Rule.NOT_CHECKED and finding.path in touched
            is_inherited = new[finding] <= 0 and not is_unread
            explained.append(replace(with_causes[finding], commit=culprits[finding], inherited=is_inherited))
            new[finding] -= 1
        return explained

    def _with_present_picks(self, tree_check: TreeCheck, findings: Sequence[Finding]) -> list[Finding]:
        """A pick that was made again has another id."""
        orphans = [finding for finding in findings if finding.commit not in self.picks]
        culprits = Culprits(tree_check, self.picks).find(orphans)
        return [replace(finding, commit=culprits.get(finding, finding.commit)) for finding in findings]

    def _not_in_previous(self, tree_check: TreeCheck, findings: Sequence[Finding]) -> Sequence[Finding]:
        if not self._previous or not findings:
            return findings
        previous = TreeCheck(self._previous, History(self._previous_base), self._linter)
        old_paths = {}
        if any(_may_have_moved(finding, previous.snapshot, tree_check.snapshot) for finding in findings):
            old_paths = between(self._repo, previous.snapshot.commit, tree_check.snapshot.commit).former_paths
        theirs, unread = _split_off_unread(previous.findings_like(moved(findings, old_paths)))
        # A finding of the previous base was upstream's, so it cannot make one of the fork's inherited.
        theirs = previous.beyond(previous.of(self._previous_base), theirs, {})
        return tree_check.without(findings, previous, theirs + unread, old_paths)

    @cached_property
    def _base(self) -> Resolver:
        return self._listed(self._base_commit)

    @cached_property
    def _previous(self) -> Resolver | None:
        return self._listed(self._previous_range[1]) if self._previous_range else None

    @cached_property
    def _previous_base(self) -> Resolver:
        assert self._previous and self._previous_range
        return self._previous.at(self._previous_range[0])

    def _listed(self, commit: Oid) -> Resolver:
        roots = [root.folder for root in self._settings.roots]
        snapshot = Snapshot(self._library, commit, self._repo.files(commit), roots)
        prefetch(self._repo, commit, snapshot.sources.values(), SUFFIXES)
        return Resolver(snapshot, self._settings.decorators)


def _split_off_unread(findings: Iterable[Finding]) -> tuple[list[Finding], list[Finding]]:
    """The findings about code, and those that only say that a file was not checked."""
    about_code, unread = [], []
    for finding in findings:
        if finding.rule is Rule.NOT_CHECKED:
            unread.append(finding)
        else:
            about_code.append(finding)
    return about_code, unread


def _on_lines(findings: Iterable[Finding], lines: Lines, snapshot: Snapshot) -> list[Finding]:
    numbers = {path: line_numbers(snapshot.read(path), texts) for path, texts in lines.items()}
    kept = []
    for finding in findings:
        if (
            finding.path not in numbers
            or finding.line in numbers[finding.path]
            or finding.rule is Rule.SYNTAX
        ):
            kept.append(finding)
    return kept


def _drafts(picks: Iterable[Sequence[Touch]], tip: Snapshot) -> list[tuple[str, Oid]]:
    """The versions of Python files that a pick made and a later pick replaced."""
    drafts = []
    for touches in picks:
        for touch in touches:
            is_source = touch.path.endswith(SUFFIXES) and touch.status in "AM"
            if is_source and touch.new_blob != tip.sources.get(touch.path):
                drafts.append((touch.path, touch.new_blob))
    return drafts


def _may_have_moved(finding: Finding, previous: Snapshot, tip: Snapshot) -> bool:
    """Whether the previous stack may have had the finding in another file. Looking for renames is slow."""
    if finding.path in previous.files:
        return False
    word = finding.symbol.rpartition(".")[2]
    is_spelt = word.isidentifier() and word in finding.chain
    return not is_spelt or any(path not in tip.files for path in previous.mentioning(word))
