"""Giving each finding its repair."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from stack.checks.checker import Checker
from stack.checks.findings import Finding, Fix, Removal
from stack.checks.language import Overlay, Trial
from stack.errors import GitFailed
from stack.git.file_log import Touch
from stack.languages.parsed.source import Parsed
from stack.languages.python.source import Python
from stack.languages.source import Source
from stack.repairs.apply import apply_edits, line_edits
from stack.repairs.broken import BrokenReference, DraftRepair, RepairKind
from stack.repairs.parsed.calls import rewritten_call
from stack.repairs.parsed.places import moved_export, moved_file, qualified
from stack.repairs.python.commits import forget_changed_files
from stack.repairs.python.effects import guarded
from stack.repairs.python.followed import moved, moved_module, new_way, renamed
from stack.repairs.python.keywords import renamed_keyword
from stack.repairs.python.owners import new_owner
from stack.repairs.words import renamed_word

_MOST_GUESSES = 4
_WORTH_A_HELPER = 3  # causes
_FOLLOWING: tuple[RepairKind, ...] = tuple(
    map(guarded, (moved, moved_module, renamed, renamed_keyword, new_way))
)

_Group = dict[int, Finding]  # the findings about one reference in one file, by their position


def _forks_own_change(broken: BrokenReference) -> Iterator[DraftRepair]:
    """The reverse: the stack changed a name, and upstream has added a use of the old one."""
    reverse = replace(broken, touches=broken.own_touches)
    for kind in _FOLLOWING:
        for draft in kind(reverse):
            if draft.grounds.commit:
                yield replace(draft, kind="reverse", grounds=replace(draft.grounds, commit=None))


# The first sure draft that passes the gate is the repair, or else the first likely one.
_KINDS: dict[type[Source], tuple[RepairKind, ...]] = {
    Python: (_forks_own_change, *_FOLLOWING, guarded(new_owner)),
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

    def repaired(groups: Sequence[_Group]) -> _Group:
        found = {}
        for group in groups:
            broken = BrokenReference(tuple(group.values()), checker, upstream_touches, own_touches)
            # History that a partial clone lacks, or that cannot be read, costs only the repair.
            with contextlib.suppress(GitFailed, RecursionError, UnicodeEncodeError):
                repair, guesses = _best(broken)
                for index, finding in group.items():
                    found[index] = replace(finding, fix=repair, candidates=guesses)
        forget_changed_files(checker.library.repo)
        return found

    result = dict(enumerate(findings))
    for part in checker.library.for_each("Finding repairs", repaired, _by_cause(findings), _WORTH_A_HELPER):
        result |= part
    return tuple(result.values())


def _by_cause(findings: Sequence[Finding]) -> list[list[_Group]]:
    """What is learned from one commit serves all its groups. The causes with most groups come first."""
    groups: dict[Finding, _Group] = {}
    for index, finding in enumerate(findings):
        if finding.severity != "note" and finding.line and finding.symbol:
            groups.setdefault(replace(finding.without_place, homes=()), {})[index] = finding
    by_cause: dict[object, list[_Group]] = {}
    for finding, group in groups.items():
        by_cause.setdefault(finding.removed_by or finding.path, []).append(group)
    return sorted(by_cause.values(), key=len, reverse=True)


def _best(broken: BrokenReference) -> tuple[Fix | None, tuple[Fix, ...]]:
    """A sure or likely repair; or else none, and some guesses."""
    unsure = []
    for draft in _drafts(broken):
        if draft.grounds.confidence != "sure":
            unsure.append(draft)
        elif repair := _gated(broken, draft):
            return repair, ()
    for draft in unsure:
        if draft.grounds.confidence == "likely" and (repair := _gated(broken, draft)):
            return repair, ()
    guesses: dict[str, Fix] = {}
    for draft in unsure:
        is_wanted = draft.summary not in guesses and len(guesses) < _MOST_GUESSES
        if draft.grounds.confidence == "guess" and is_wanted and (repair := _gated(broken, draft)):
            guesses[draft.summary] = repair
    return None, tuple(guesses.values())


def _drafts(broken: BrokenReference) -> Iterator[DraftRepair]:
    for family, kinds in _KINDS.items():
        if issubclass(broken.language, family):
            for kind in kinds:
                yield from kind(broken)


def _gated(broken: BrokenReference, draft: DraftRepair) -> Fix | None:
    text = apply_edits(broken.text, [draft.recipe])
    if text is None or not _passes(broken, text):
        return None
    grounds = draft.grounds
    broken_by = None
    if grounds.commit:
        broken_by = Removal(grounds.commit, broken.repo.commit(grounds.commit).subject)
    return Fix(
        grounds.confidence,
        line_edits(broken.path, broken.text, text),
        grounds.evidence,
        draft.kind,
        draft.summary,
        grounds.reason,
        broken_by,
        broken.snapshot.files[broken.path].oid,
        draft.recipe,
    )


def _passes(broken: BrokenReference, text: bytes) -> bool:
    """A repair must end its findings, and pass the edit gate."""
    tip = broken.snapshot.commit
    if text == broken.text or not broken.checker.is_repaired(tip, broken.findings, text):
        return False
    return not broken.checker.new_errors(Trial(Overlay(tip, {broken.path: text}), (Overlay(tip),)))
