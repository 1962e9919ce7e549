"""What a check does with the files that are not Python: it reads them, or says that it did not."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from stack.checks.columns import with_columns
from stack.checks.findings import CheckResult, Finding
from stack.checks.problems import not_checked
from stack.git.diffs import Change
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.known import PARSED, language_of
from stack.languages.parsed.source import Parsed
from stack.languages.text import Writing
from stack.progress import Progress
from stack.storage.cache import Cache

if TYPE_CHECKING:
    from stack.checks.parsed.trees import Trees


class OtherLanguages:
    def __init__(
        self, repo: Repo, cache: Cache, base: Oid, previous: tuple[Oid, Oid] | None, progress: Progress
    ) -> None:
        self._repo, self._cache, self._base, self._previous = repo, cache, base, previous
        self._progress = progress
        self._known: dict[type[Parsed], Trees] = {}

    def added_to(
        self, result: CheckResult, tip: Oid, changed: Sequence[Change], is_whole: bool
    ) -> CheckResult:
        """Unless the stack `is_whole`, files that it does not change are left alone."""
        findings, read = [], dict[str, str]()
        for language in PARSED:
            if own := [
                c for c in changed if any(p.endswith(language.suffixes) for p in (c.path, c.old_path))
            ]:
                from stack.checks.parsed.checker import check

                found, paths = check(self._trees(language), tip, own, self._progress)
                asked = {change.path for change in own}
                findings += [finding for finding in found if is_whole or finding.path in asked]
                read |= dict.fromkeys(paths, language.title)
        lacking = (c.path for c in changed if c.new and c.new.is_file and not self._repo.find(c.new.oid))
        named = {finding.path for finding in findings}
        findings += [
            not_checked(path, "the repository lacks its object") for path in lacking if path not in named
        ]
        placed = with_columns(findings, lambda path: self._repo.file(tip, path) or b"")
        unread = (c.path for c in changed if c.new and c.new.is_file and c.path not in read)
        return replace(
            result,
            findings=(*result.findings, *placed),
            other_files=result.other_files - len(read),
            parsed_files=tuple(Counter(read.values()).most_common()),
            unread_files=tuple(Counter(filter(None, map(_kind_of_source, unread))).most_common()),
        )

    def new_errors(self, tree: Oid, lines: Mapping[str, Collection[bytes]], origin: Oid) -> Iterator[Finding]:
        """On the lines with these stripped texts, what held at `origin` and does not in `tree`."""
        for language in PARSED:
            if own := {
                path: texts for path, texts in lines.items() if texts and path.endswith(language.suffixes)
            }:
                from stack.checks.parsed.trials import new_errors

                yield from new_errors(self._trees(language), tree, own, origin)

    def is_mended(self, tip: Oid, finding: Finding, text: bytes) -> bool:
        """Whether this text for its file ends the finding, and uses nothing new that is not there."""
        from stack.checks.parsed.trials import is_mended

        languages = (each for each in PARSED if finding.path.endswith(each.suffixes))
        return any(is_mended(self._trees(language), tip, finding, text) for language in languages)

    def _trees(self, language: type[Parsed]) -> "Trees":
        from stack.checks.parsed.library import Library
        from stack.checks.parsed.trees import Trees

        if language not in self._known:
            self._known[language] = Trees(
                Library(self._repo, self._cache, language), self._base, self._previous
            )
        return self._known[language]


def _kind_of_source(path: str) -> str | None:
    """Its suffix, or its name where that says more. None for Python and for prose."""
    name, language = path.rpartition("/")[2], language_of(path)
    if name.endswith(".py") or issubclass(language, Writing):
        return None
    return name if name in language.suffixes else name[max(name.rfind("."), 0) :]
