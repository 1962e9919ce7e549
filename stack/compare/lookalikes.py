"""The upstream commits that look like a pick. They are evidence, and prove nothing."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stack.compare.lines import Line, has_words, normalized
from stack.compare.upstream import Upstream
from stack.git.file_log import Touch, touches_of
from stack.git.history import patch_ids
from stack.git.objects import Commit, Oid
from stack.text import bare_subject, pr_numbers, short

_CHERRY_PICK = re.compile(r"^(cherry[- ]?pick(ed)?|backport)( of)?\s*#\d+:?\s*")
_REVERT = re.compile(r"^\W*revert\b", re.IGNORECASE)
_UNDOING = re.compile(r"\b(?:revert|undo|back(?:ed)? ?out|roll ?back)", re.IGNORECASE)
_REDOING = re.compile(r"\W*re-?(?:land|apply)", re.IGNORECASE)

Likeness = Literal["patch-id", "subject", "PR number", "lines"]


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
        return (
            f"lines come from {commit}" if self.likeness == "lines" else f"same {self.likeness} as {commit}"
        )


def find_lookalikes(
    upstream: Upstream,
    commits: Sequence[Commit],
    changed: Mapping[Oid, Sequence[Touch]],
    suspects: Mapping[Oid, Sequence[Line]],
) -> dict[Oid, list[Lookalike]]:
    """`changed` has each commit's files. `suspects` has the lines found upstream, where they are many."""
    repo, log = upstream.repo, upstream.subjects
    alike = named_alike(commits, log)
    theirs = touches_of(repo, (repo.commit(oid) for found in alike.values() for oid in found))
    found: dict[Oid, list[Lookalike]] = {pick: [] for pick in alike}
    for pick, named in alike.items():
        paths = {touch.path for touch in changed[pick]}
        for oid, likeness in named.items():
            if shared := [touch for touch in theirs[oid] if touch.path in paths]:
                stands = lives_on(upstream, shared) and (pick in suspects or not is_reverted(oid, log))
                found[pick].append(Lookalike(oid, log[oid], likeness, stands))
    for pick, source in _sources(upstream, suspects).items():
        if all(each.commit != source for each in found[pick]):
            found[pick].append(Lookalike(source, log.get(source, ""), "lines"))
    ids = patch_ids(
        repo, sorted({oid for pick, own in found.items() for each in own for oid in (pick, each.commit)})
    )
    return {
        pick: [
            replace(each, likeness="patch-id") if pick in ids and ids[pick] == ids.get(each.commit) else each
            for each in own
        ]
        for pick, own in found.items()
    }


@functools.lru_cache(maxsize=65536)
def _comparable(subject: str) -> str:
    return bare_subject(_CHERRY_PICK.sub("", bare_subject(subject)))


def named_alike(commits: Sequence[Commit], log: Mapping[Oid, str]) -> dict[Oid, dict[Oid, Likeness]]:
    index: dict[str | int, list[Oid]] = defaultdict(list)
    for oid, subject in log.items():
        if not _REVERT.match(subject):
            for number in pr_numbers(subject)[-1:]:
                index[number].append(oid)
        index[_comparable(subject)].append(oid)
    alike: dict[Oid, dict[Oid, Likeness]] = {}
    for commit in commits:
        alike[commit.oid] = dict.fromkeys(index.get(_comparable(commit.subject), ()), "subject")
        for number in pr_numbers(commit.subject):
            for oid in index.get(number, ()):
                alike[commit.oid].setdefault(oid, "PR number")
    return alike


def is_reverted(commit: Oid, log: Mapping[Oid, str]) -> bool:
    """Whether the last commit to cite its subject, number or id reverts it, and not its revert."""
    quoted = re.sub(r"\s*\(#\d+\)$", "", log[commit])
    marks = [re.escape(quoted), commit[:7], *(rf"#{number}\b" for number in pr_numbers(log[commit])[-1:])]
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


def _counted(lines: Iterable[bytes]) -> Counter[bytes]:
    return Counter(map(normalized, filter(has_words, lines)))


def lives_on(upstream: Upstream, touches: Iterable[Touch]) -> bool:
    """Whether an upstream commit's change lives on in the new base, if only reworked."""
    for touch in touches:
        old, new = (
            _counted((upstream.repo.file(base, touch.path) or b"").split(b"\n"))
            for base in (upstream.old, upstream.new)
        )
        added = _counted(line for rewrite in touch.rewrites for line in rewrite.added)
        removed = _counted(line for rewrite in touch.rewrites for line in rewrite.removed)
        if (
            any(new[line] > old[line] for line in added - removed)
            or any(new[line] < old[line] for line in removed - added)
            or (added == removed and touch.path in upstream.statuses)
        ):
            return True
    return False


def _sources(upstream: Upstream, picks: Mapping[Oid, Sequence[Line]]) -> dict[Oid, Oid]:
    """For each pick, the upstream commit that made most of these lines."""
    logs = upstream.histories({line.file for lines in picks.values() for line in lines})
    sources = {}
    for pick, lines in picks.items():
        wanted: dict[str, set[bytes]] = defaultdict(set)
        for line in lines:
            wanted[line.file].add(line.text)
        credit: Counter[Oid] = Counter()
        for path, texts in wanted.items():
            for touch in reversed(logs[path]):
                changed = {
                    normalized(line) for _, removed, added in touch.rewrites for line in (*removed, *added)
                }
                credit[touch.commit] += len(texts & changed) or not touch.rewrites
        for commit, _ in (+credit).most_common(1):
            sources[pick] = commit
    return sources
