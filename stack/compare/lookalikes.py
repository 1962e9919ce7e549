"""The upstream commits that look like a pick. They are evidence, and prove nothing."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

from stack.compare.lines import DiffLine, has_words, line_counts, normalized
from stack.compare.upstream import Upstream
from stack.git.file_log import Touch, touches_of
from stack.git.history import patch_ids, rev_list
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.git.revisions import find_commit
from stack.text import bare_subject, pr_numbers, short

_CHERRY_PICK = re.compile(r"^(cherry[- ]?pick(ed)?|backport)( of)?\s*#\d+:?\s*")
_CITATION = re.compile(
    r"(?:cherry.?pick(?:ed)?|back.?port(?:ed)?|upstream)(?: from| of)?(?: upstream)?(?:[ -]commit)?:? "
    r"([0-9a-f]{7,64})\b"
    r"|^commit ([0-9a-f]{7,64}) upstream|^Upstream-Status: Backport.*\b([0-9a-f]{7,64})\b",
    re.IGNORECASE | re.MULTILINE,
)
_CHANGE_ID = re.compile(r"^Change-Id: (I[0-9a-f]{8,})\s*$", re.MULTILINE)
_REVERT = re.compile(r"^\W*revert\b", re.IGNORECASE)
_UNDOING = re.compile(r"\b(?:revert|undo|back(?:ed)? ?out|roll ?back)", re.IGNORECASE)
_REDOING = re.compile(r"\W*re-?(?:land|apply)", re.IGNORECASE)

Likeness = Literal["patch-id", "citation", "subject", "PR number", "lines"]


@dataclass(frozen=True)
class Lookalike:
    commit: Oid
    subject: str
    likeness: Likeness
    stands: bool = True  # False where upstream has since taken it out

    @property
    def description(self) -> str:
        commit = f"{short(self.commit)} {self.subject}"
        if not self.stands:
            return f"upstream took it and has since reverted it: {commit}"
        if self.likeness == "lines":
            return f"lines come from {commit}"
        if self.likeness == "citation":
            return f"its message cites {commit}"
        return f"same {self.likeness} as {commit}"


def find_lookalikes(
    upstream: Upstream,
    commits: Sequence[Commit],
    changed: Mapping[Oid, Sequence[Touch]],
    suspects: Mapping[Oid, Sequence[DiffLine]],
) -> dict[Oid, list[Lookalike]]:
    """`changed` has each commit's files. `suspects` has the lines found upstream, where they are many."""
    repo, log = upstream.repo, upstream.subjects
    alike = named_alike(upstream, commits)
    theirs = touches_of(repo, map(repo.commit, chain.from_iterable(alike.values())))
    found: dict[Oid, list[Lookalike]] = {}
    for pick, named in alike.items():
        found[pick] = []
        paths = {touch.path for touch in changed[pick]}
        for oid, likeness in named.items():
            if shared := [touch for touch in theirs[oid] if touch.path in paths]:
                stands = lives_on(upstream, shared) and (pick in suspects or not is_reverted(oid, log))
                found[pick].append(Lookalike(oid, log[oid], likeness, stands))
    for pick, source in _sources(upstream, suspects).items():
        if all(lookalike.commit != source for lookalike in found[pick]):
            found[pick].append(Lookalike(source, log.get(source, ""), "lines"))
    _mark_same_patch_ids(repo, found)
    return found


def _mark_same_patch_ids(repo: Repo, found: Mapping[Oid, list[Lookalike]]) -> None:
    oids: set[Oid] = set()
    for pick, lookalikes in found.items():
        for lookalike in lookalikes:
            oids.update((pick, lookalike.commit))
    ids = patch_ids(repo, sorted(oids))
    for pick, lookalikes in found.items():
        for at, lookalike in enumerate(lookalikes):
            if pick in ids and ids[pick] == ids.get(lookalike.commit):
                lookalikes[at] = replace(lookalike, likeness="patch-id")


def _comparable(subject: str) -> str:
    return bare_subject(_CHERRY_PICK.sub("", bare_subject(subject)))


def named_alike(upstream: Upstream, commits: Sequence[Commit]) -> dict[Oid, dict[Oid, Likeness]]:
    """For each commit, those of upstream's that have its subject or its PR number, or that it cites."""
    memo, key = upstream.repo.memo, (named_alike, upstream)
    if key not in memo:  # each pick that conflicts asks again
        memo[key] = _by_subject_and_number(upstream.subjects)
    index: dict[str | int, list[Oid]] = memo[key]
    alike: dict[Oid, dict[Oid, Likeness]] = {}
    for commit in commits:
        alike[commit.oid] = dict.fromkeys(index.get(_comparable(commit.subject), ()), "subject")
        for number in pr_numbers(commit.subject):
            for oid in index.get(number, ()):
                alike[commit.oid].setdefault(oid, "PR number")
        alike[commit.oid] |= dict.fromkeys(_cited(upstream, commit), "citation")
    return alike


def _by_subject_and_number(log: Mapping[Oid, str]) -> dict[str | int, list[Oid]]:
    index: dict[str | int, list[Oid]] = defaultdict(list)
    for oid, subject in log.items():
        if not _REVERT.match(subject):
            for number in pr_numbers(subject)[-1:]:
                index[number].append(oid)
        index[_comparable(subject)].append(oid)
    return index


def _cited(upstream: Upstream, commit: Commit) -> list[Oid]:
    """As the origin of a backport: by its id, or by Gerrit's."""
    cited = []
    for found in _CITATION.finditer(commit.text):
        cited.append(find_commit(upstream.repo, found[found.lastindex or 0]))
    for change_id in _CHANGE_ID.findall(commit.text):
        cited += rev_list(
            upstream.repo, "--grep", f"^Change-Id: {change_id}", f"{upstream.old}..{upstream.new}"
        )
    return [oid for oid in cited if oid and oid in upstream.subjects]


def is_reverted(commit: Oid, log: Mapping[Oid, str]) -> bool:
    """Whether the last commit to cite its subject, number or id is a revert. A revert of a revert is none."""
    quoted = re.sub(r"\s*\(#\d+\)$", "", log[commit])
    marks = [re.escape(quoted), commit[:7]]
    if numbers := pr_numbers(log[commit]):
        marks.append(rf"#{numbers[-1]}\b")
    citing = re.compile("|".join(filter(None, marks)), re.IGNORECASE)
    for oid, subject in log.items():
        if oid == commit:
            break
        if found := citing.search(subject):
            if undoings := len(_UNDOING.findall(subject, 0, found.start())):
                return undoings % 2 == 1
            # A follow-up cites the number too, and says nothing of a revert.
            if quoted.lower() in subject.lower() or _REDOING.match(subject):
                break
    return False


def changed_line_counts(touch: Touch) -> tuple[Counter[bytes], Counter[bytes]]:
    """The normalized lines with words that a change adds, and those that it removes."""
    added: Counter[bytes] = Counter()
    removed: Counter[bytes] = Counter()
    for rewrite in touch.rewrites:
        added.update(map(normalized, filter(has_words, rewrite.added)))
        removed.update(map(normalized, filter(has_words, rewrite.removed)))
    return added, removed


def lives_on(upstream: Upstream, touches: Iterable[Touch]) -> bool:
    """Whether an upstream commit's change lives on in the new base, if only reworked."""
    for touch in touches:
        old = line_counts(upstream.repo.file(upstream.old, touch.path))
        new = line_counts(upstream.repo.file(upstream.new, touch.path))
        added, removed = changed_line_counts(touch)
        if any(new[line] > old[line] for line in added - removed):
            return True
        if any(new[line] < old[line] for line in removed - added):
            return True
        if added == removed and touch.path in upstream.statuses:
            return True
    return False


def _sources(upstream: Upstream, picks: Mapping[Oid, Sequence[DiffLine]]) -> dict[Oid, Oid]:
    """For each pick, the upstream commit that made most of these lines."""
    logs = upstream.histories({line.file for line in chain.from_iterable(picks.values())})
    sources = {}
    for pick, lines in picks.items():
        wanted: dict[str, set[bytes]] = defaultdict(set)
        for line in lines:
            wanted[line.file].add(line.text)
        credit: Counter[Oid] = Counter()
        for path, texts in wanted.items():
            for touch in reversed(logs[path]):
                credit[touch.commit] += _credit_for(touch, texts)
        if credit.total():
            sources[pick] = max(credit, key=credit.__getitem__)
    return sources


def _credit_for(touch: Touch, texts: set[bytes]) -> int:
    """How many of these lines a change adds or removes. A change without lines counts as one."""
    if not touch.rewrites:
        return 1
    changed: set[bytes] = set()
    for rewrite in touch.rewrites:
        changed.update(map(normalized, rewrite.removed + rewrite.added))
    return len(texts & changed)
