"""Putting each file to the checker of its language, and saying which files none read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from stack.checks.findings import CheckResult, Finding, apply_ignores, not_checked
from stack.checks.language import LanguageChecker, Scope, Trial
from stack.checks.merged.bump import Bump
from stack.checks.merged.claims import claimed_twice, double_claims, same_counters, unparsable_data
from stack.checks.merged.habits import bypasses_of_the_fork, retired_upstream
from stack.checks.merged.twice import applied_twice
from stack.checks.python.checker import PythonChecker
from stack.checks.python.library import Library
from stack.git.diffs import Change, changes_with_renames
from stack.git.objects import Oid
from stack.languages.known import PARSED, language_of, read_source
from stack.languages.parsed.source import UNPARSED, Parsed
from stack.languages.text import Writing
from stack.manifest.checks import CheckSettings
from stack.rules import Rule
from stack.storage.workers import beside

_ABOUT_CLEAN_MERGES = (
    double_claims,
    same_counters,
    applied_twice,
    bypasses_of_the_fork,
    retired_upstream,
    unparsable_data,
)


class Checker:
    """Checks any number of tips and edits on one base, while its library is open."""

    def __init__(
        self, library: Library, base: Oid, previous: tuple[Oid, Oid] | None, settings: CheckSettings
    ) -> None:
        self.library, self._repo = library, library.repo
        self._base, self._previous, self._settings = base, previous, settings
        self.python = PythonChecker(library, base, previous, settings)
        self._parsed: dict[type[Parsed], LanguageChecker] = {}

    def check(self, tip: Oid, scope: Scope) -> CheckResult:
        changed = changes_with_renames(self._repo, self._base, tip)
        is_bump = self._previous is not None and self._previous[0] != self._base
        if not (is_bump and scope.is_whole and scope.wanted is None):
            return self._in_each_language(tip, changed, scope)
        with beside(self._repo, lambda: self._in_clean_merges(tip, changed)) as in_clean_merges:
            result = self._in_each_language(tip, changed, scope)
            self.library.progress("Looking at what merged cleanly", 0, 0)
            return replace(
                result, findings=(*result.findings, *_not_said(in_clean_merges(), result.findings))
            )

    def _in_each_language(self, tip: Oid, changed: Sequence[Change], scope: Scope) -> CheckResult:
        python = self.python.check(tip, changed, scope)
        findings, titles = list(python.findings), dict[str, str]()
        asked = [change for change in changed if scope.covers(change.path)]
        if scope.wanted is None:
            for language, own in _by_language(asked):
                checked = self._checker_of(language).check(tip, own, scope)
                findings += checked.findings
                titles |= dict.fromkeys(checked.read, language.title)
            findings += self._lacking(asked, {finding.path for finding in findings})
        read = {*python.read, *titles}
        others = [change for change in asked if change.new and change.path not in read]
        kinds = [_kind_of_source(change.path) for change in others if change.new and change.new.is_file]
        return CheckResult(
            tuple(findings),
            python_files=len(python.read),
            other_files=len(others),
            upstream_checks=python.upstream_checks,
            parsed_files=tuple(Counter(titles.values()).most_common()),
            unread_files=tuple(Counter(filter(None, kinds)).most_common()),
        )

    def new_errors(self, trial: Trial) -> list[Finding]:
        """The one gate for every edit, whoever makes it: it passes if this is empty."""
        found = list(self._new_flaws(trial))
        for checker in self._checkers([*trial.after.texts, *(trial.lines or ())]):
            found += checker.new_findings(trial)
        errors: dict[object, Finding] = {}
        for finding in found:
            if finding.severity == "error" or finding.rule.stops_edits:
                errors.setdefault((finding.identity, finding.line), replace(finding, homes=(), chain=()))
        return list(apply_ignores(CheckResult(tuple(errors.values())), self._settings.ignore).findings)

    def is_repaired(self, tip: Oid, findings: Sequence[Finding], text: bytes) -> bool:
        return any(checker.is_repaired(tip, findings, text) for checker in self._checkers([findings[0].path]))

    def _in_clean_merges(self, tip: Oid, changed: Sequence[Change]) -> list[Finding]:
        assert self._previous
        bump = Bump(self._repo, *self._previous, self._base, tip, changed)
        found: list[Finding] = []
        for rule in _ABOUT_CLEAN_MERGES:
            found += rule(bump)
        return found

    def _new_flaws(self, trial: Trial) -> Iterator[Finding]:
        """Data that does not parse, code outside Python whose brackets do not match, and double claims."""
        for path, text in trial.after.texts.items():
            flaw = None if self.python.covers(path) else read_source(path, text).flaw()
            earlier = (read_source(path, version.read(self._repo, path)).flaw() for version in trial.before)
            if flaw and (flaw != UNPARSED or trial.is_mechanical) and flaw not in earlier:
                yield Finding.of(Rule.SYNTAX, path, 0, "", flaw)
            elif trial.before[1:]:
                sides = [version.read(self._repo, path) for version in trial.before]
                yield from claimed_twice(self._repo, path, text, sides)

    def _lacking(self, changed: Iterable[Change], named: set[str]) -> Iterator[Finding]:
        for change in changed:
            is_lacking = change.new and change.new.is_file and not self._repo.has(change.new.oid)
            if is_lacking and change.path not in named:
                yield not_checked(change.path, "the repository lacks its object")

    def _checkers(self, paths: Sequence[str]) -> Iterator[LanguageChecker]:
        if any(map(self.python.covers, paths)):
            yield self.python
        for language in PARSED:
            if any(path.endswith(language.suffixes) for path in paths):
                yield self._checker_of(language)

    def _checker_of(self, language: type[Parsed]) -> LanguageChecker:
        # A fork in Python alone does not pay for loading these.
        from stack.checks.parsed.checker import ParsedChecker
        from stack.checks.parsed.library import Library as ParsedLibrary
        from stack.checks.parsed.trees import Trees

        if language not in self._parsed:
            trees = Trees(ParsedLibrary(self._repo, language), self._base, self._previous)
            self._parsed[language] = ParsedChecker(trees, self.library.progress)
        return self._parsed[language]


def _not_said(findings: Iterable[Finding], known: Sequence[Finding]) -> Iterator[Finding]:
    """Each thing is said once: not where another rule has named it."""
    named = {(finding.path, finding.symbol) for finding in known if finding.severity != "note"}
    marked = {finding.path for finding in known if finding.rule is Rule.CONFLICT_MARKER}
    for finding in findings:
        if finding.rule is Rule.SYNTAX:
            is_said = finding.path in marked
        else:
            is_said = (finding.path, finding.symbol) in named
        if not is_said:
            yield finding


def _by_language(changed: Sequence[Change]) -> Iterator[tuple[type[Parsed], list[Change]]]:
    for language in PARSED:
        ends = language.suffixes
        if own := [
            change for change in changed if change.path.endswith(ends) or change.old_path.endswith(ends)
        ]:
            yield language, own


def _kind_of_source(path: str) -> str | None:
    """Its suffix, or its name where that says more. None for Python and for prose."""
    name, language = path.rpartition("/")[2], language_of(path)
    if name.endswith(".py") or issubclass(language, Writing):
        return None
    return name if name in language.suffixes else name[max(name.rfind("."), 0) :]
