"""Giving each finding its repair."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from stack.checks.checker import Checker
from stack.checks.findings import Finding, Fix, Removal
from stack.checks.language import Overlay, Trial
from stack.errors import GitFailed
from stack.git.file_log import Touch
from stack.languages.known import language_of
from stack.languages.parsed.source import Parsed
from stack.languages.python.source import Python
from stack.languages.source import Source
from stack.repairs.apply import apply_edits, line_edits
from stack.repairs.breakage import Breakage, DraftFix
from stack.repairs.parsed.calls import rewritten_call
from stack.repairs.parsed.places import moved_export, moved_file, qualified
from stack.repairs.python.effects import guarded
from stack.repairs.python.followed import moved, moved_module, new_way, renamed
from stack.repairs.python.keywords import renamed_keyword
from stack.repairs.python.owners import new_owner
from stack.repairs.words import renamed_word

Kind = Callable[[Breakage], Iterator[DraftFix]]

_MOST_CANDIDATES = 4
_FOLLOWING: tuple[Kind, ...] = tuple(map(guarded, (moved, moved_module, renamed, renamed_keyword, new_way)))


def forks_own_change(site: Breakage) -> Iterator[DraftFix]:
    """The reverse: the stack changed a name, and upstream has added a use of the old one."""
    reverse = replace(site, touches=site.own_touches)
    for kind in _FOLLOWING:
        for proposal in kind(reverse):
            if proposal.grounds.commit:
                yield replace(proposal, kind="reverse", grounds=replace(proposal.grounds, commit=None))


# The first sure proposal that passes the gate is the fix, or else the first likely one.
KINDS: dict[type[Source], tuple[Kind, ...]] = {
    Python: (forks_own_change, *_FOLLOWING, guarded(new_owner)),
    Parsed: (renamed_word, rewritten_call, qualified, moved_file, moved_export),
}


def with_repairs(checker: Checker, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The findings of the checker's last check, each with its repair where one is known."""
    tree_check = checker.python.tree_check
    assert tree_check

    def upstream_touches(path: str) -> Sequence[Touch]:
        return tree_check.history.upstream_touches([path])[path]

    @functools.cache
    def own_touches(path: str) -> Sequence[Touch]:
        newest_first = reversed(checker.python.picks.values())
        return [touch for touch in chain.from_iterable(newest_first) if touch.path == path]

    groups: dict[Finding, list[int]] = {}
    for index, finding in enumerate(findings):
        if finding.severity != "note" and finding.line and finding.symbol:
            groups.setdefault(replace(finding.without_place, homes=()), []).append(index)
    found = list(findings)
    for number, group in enumerate(groups.values()):
        checker.library.progress("Finding repairs", number, len(groups))
        site = Breakage(tuple(findings[index] for index in group), checker, upstream_touches, own_touches)
        # History that a partial clone lacks, or that cannot be read, costs the repair and never the finding.
        with contextlib.suppress(GitFailed, RecursionError, UnicodeEncodeError):
            fix, candidates = _best(site)
            for index in group:
                found[index] = replace(findings[index], fix=fix, candidates=candidates)
    return tuple(found)


def _best(site: Breakage) -> tuple[Fix | None, tuple[Fix, ...]]:
    proposals = []
    language = language_of(site.path)
    for kind in (kind for family, kinds in KINDS.items() if issubclass(language, family) for kind in kinds):
        for proposal in kind(site):
            if proposal.grounds.confidence != "sure":
                proposals.append(proposal)
            elif fix := _gated(site, proposal):
                return fix, ()
    likely = (_gated(site, each) for each in proposals if each.grounds.confidence == "likely")
    if fix := next(filter(None, likely), None):
        return fix, ()
    guesses: dict[str, Fix] = {}
    for each in proposals:
        is_wanted = each.summary not in guesses and len(guesses) < _MOST_CANDIDATES
        if each.grounds.confidence == "guess" and is_wanted and (fix := _gated(site, each)):
            guesses[each.summary] = fix
    return None, tuple(guesses.values())


def _gated(site: Breakage, proposal: DraftFix) -> Fix | None:
    text, grounds = apply_edits(site.text, [proposal.recipe]), proposal.grounds
    if text is None or not _passes(site, text):
        return None
    return Fix(
        grounds.confidence,
        line_edits(site.path, site.text, text),
        grounds.evidence,
        proposal.kind,
        proposal.summary,
        grounds.reason,
        Removal(grounds.commit, site.repo.commit(grounds.commit).subject) if grounds.commit else None,
        site.tree_check.snapshot.files[site.path].oid,
        proposal.recipe,
    )


def _passes(site: Breakage, text: bytes) -> bool:
    """A repair must end its findings, and pass the edit gate."""
    tip = site.tree_check.snapshot.commit
    if text == site.text or not site.checker.is_repaired(tip, site.findings, text):
        return False
    return not site.checker.new_errors(Trial(Overlay(tip, {site.path: text}), (Overlay(tip),)))
