"""Giving each finding its repair."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Fix, Removal
from stack.checks.other_languages import OtherLanguages
from stack.checks.problems import Problem
from stack.checks.python.tree_check import TreeCheck
from stack.errors import GitFailed
from stack.git.file_log import Touch
from stack.git.objects import Oid
from stack.languages.known import language_of
from stack.languages.parsed.source import Parsed
from stack.languages.python.source import Python
from stack.languages.source import Source
from stack.progress import Progress
from stack.repairs.apply import apply_edits, line_edits
from stack.repairs.breakage import Breakage, DraftFix
from stack.repairs.gate import passes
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


def with_fixes(
    findings: Sequence[Finding],
    problems: Sequence[Problem],
    tree_check: TreeCheck,
    others: OtherLanguages,
    picks: Mapping[Oid, Sequence[Touch]],
    progress: Progress,
) -> tuple[Finding, ...]:
    """`problems[i]` belongs to `findings[i]`. The findings beyond them have no problem."""

    def upstreams(path: str) -> Sequence[Touch]:
        return tree_check.history.upstream_touches([path])[path]

    @functools.cache
    def own(path: str) -> Sequence[Touch]:
        return [
            touch for touches in reversed(list(picks.values())) for touch in touches if touch.path == path
        ]

    groups: dict[tuple[Finding, tuple[str, ...]], list[int]] = {}
    for at, finding in enumerate(findings):
        if finding.severity != "note" and finding.line and finding.symbol:
            subject = problems[at].subject if at < len(problems) else ()
            groups.setdefault((finding.without_place, subject), []).append(at)
    found = list(findings)
    for number, group in enumerate(groups.values()):
        progress("Finding repairs", number, len(groups))
        problem = problems[group[0]] if group[0] < len(problems) else None
        # History that a partial clone lacks, or that cannot be read, costs the repair and never the finding.
        with contextlib.suppress(GitFailed, RecursionError, UnicodeEncodeError):
            fix, candidates = _best(
                Breakage(tuple(findings[at] for at in group), problem, tree_check, others, upstreams, own)
            )
            for at in group:
                found[at] = replace(findings[at], fix=fix, candidates=candidates)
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
    if text is None or not passes(site, proposal.recipe, text):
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
