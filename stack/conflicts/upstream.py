"""Whether upstream already has a pick. The new base's tree decides; upstream's log gives the evidence."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stack.conflicts.records import Verdict
from stack.conflicts.upstream_lines import Bases, Piece, is_telling, worded
from stack.git.file_log import Touch, gained_lines, subjects, touches, touches_of
from stack.git.history import patch_ids
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.progress import Progress, silent
from stack.text import bare_subject, counted, pr_numbers, short

_NEARLY_ALL = 0.9
_WORTH_A_LOOK = 0.5
_FEWEST_ELSEWHERE = 3  # fewer lines than this in other files are chance
_CHERRY_PICK = re.compile(r"^(cherry[- ]?pick(ed)?|backport)( of)?\s*#\d+:?\s*")
_REVERT = re.compile(r"^\W*revert\b", re.IGNORECASE)

Likeness = Literal["patch-id", "subject", "PR number", "lines"]


@dataclass(frozen=True)
class _Match:
    """An upstream commit that looks like the pick."""

    commit: Oid
    subject: str
    likeness: Likeness
    stands: bool = True  # False where upstream has since taken it out


@dataclass(frozen=True)
class _Share:
    found: int
    total: int

    @property
    def ratio(self) -> float:
        return self.found / self.total if self.total else 0


def judge_picks(
    repo: Repo,
    old_base: Oid,
    new_base: Oid,
    commits: Sequence[Commit],
    empty: Collection[Oid] = (),
    progress: Progress = silent,
) -> dict[Oid, Verdict]:
    """A verdict for each commit. `empty` names the picks that came out empty."""
    progress("Looking for the picks upstream", 0, 0)
    bases = Bases(repo, old_base, new_base)
    changed = touches_of(repo, commits, lines=False)
    diffs = touches_of(repo, (commit for commit in commits if bases.may_have(changed[commit.oid])))
    pieces = {commit.oid: bases.pieces(commit, diffs.get(commit.oid, ())) for commit in commits}
    elsewhere = _search_other_files(repo, old_base, new_base, list(pieces.values()))
    moved = {oid: _lines_elsewhere(own, elsewhere) for oid, own in pieces.items()}
    # A pick can also be empty because of the picks before it, which says nothing about upstream.
    absorbed = {oid for oid in empty if any(bases.differ_at(touch.path) for touch in changed.get(oid, ()))}
    suspects = {oid for oid, own in pieces.items() if oid in absorbed or _worth_a_look(own, moved[oid])}

    log = subjects(repo, old_base, new_base)
    matches = _named_alike(repo, bases, commits, changed, log, suspects)
    for oid, source in _sources(repo, old_base, new_base, {oid: pieces[oid] for oid in suspects}).items():
        if all(match.commit != source for match in matches[oid]):
            matches[oid].append(_Match(source, log.get(source, ""), "lines"))
    _mark_same_patches(repo, matches)
    return {
        oid: _verdict(own, moved[oid], matches[oid], oid in absorbed, oid in suspects)
        for oid, own in pieces.items()
    }


def _deciding(pieces: Sequence[Piece]) -> list[Piece]:
    """Tests are often taken or left by themselves, so they decide only for a pick that has nothing else."""
    return [piece for piece in pieces if not piece.is_test and piece.lines] or list(pieces)


def _share(pieces: Sequence[Piece], moved: Collection[bytes]) -> _Share:
    """Of the distinct lines added; or of all lines changed, where upstream has more of those."""

    def among(chosen: Sequence[Piece]) -> _Share:
        lines = {(piece.path, line) for piece in chosen for line in piece.lines}
        found = {(piece.path, line) for piece in chosen for line in _found(piece, moved)}
        return _Share(len(found), len(lines))

    return max(among(pieces), among([piece for piece in pieces if piece.adds]), key=lambda share: share.ratio)


def _lacking(piece: Piece, moved: Collection[bytes]) -> list[bytes]:
    return [line for line in piece.missing if not (piece.displaced and line in moved)]


def _found(piece: Piece, moved: Collection[bytes]) -> set[bytes]:
    return set(piece.lines).difference(_lacking(piece, moved))


def _has_trace(pieces: Sequence[Piece], moved: Collection[bytes]) -> bool:
    """Whether the new base has anything of the pick that is not there by chance."""
    return any(piece.in_place or any(map(is_telling, _found(piece, moved))) for piece in _deciding(pieces))


def _worth_a_look(pieces: Sequence[Piece], moved: Collection[bytes]) -> bool:
    return _has_trace(pieces, moved) and _share(_deciding(pieces), moved).ratio >= _WORTH_A_LOOK


def _displaced_lines(pieces: Sequence[Piece]) -> set[bytes]:
    return {line for piece in pieces if piece.displaced for line in piece.missing}


def _search_other_files(
    repo: Repo, old_base: Oid, new_base: Oid, picks: Sequence[Sequence[Piece]]
) -> dict[bytes, str]:
    """This reads all that upstream changed, so it is done only for picks whose verdict it could change."""
    open_cases = [
        pieces for pieces in picks if (lines := _displaced_lines(pieces)) and _worth_a_look(pieces, lines)
    ]
    displaced = [piece for pieces in open_cases for piece in pieces if piece.displaced and piece.missing]
    if not displaced:
        return {}
    suffixes = {os.path.splitext(piece.path)[1] for piece in displaced}
    return gained_lines(repo, old_base, new_base, _displaced_lines(displaced), suffixes)


def _lines_elsewhere(pieces: Sequence[Piece], elsewhere: Mapping[bytes, str]) -> dict[bytes, str]:
    found = {line: elsewhere[line] for line in sorted(_displaced_lines(pieces)) if line in elsewhere}
    renamed = all(piece.file_gone for piece in pieces if piece.displaced and piece.missing)
    return found if sum(map(is_telling, found)) >= (1 if renamed else _FEWEST_ELSEWHERE) else {}


def _comparable(subject: str) -> str:
    return bare_subject(_CHERRY_PICK.sub("", bare_subject(subject)))


def _named_alike(
    repo: Repo,
    bases: Bases,
    commits: Sequence[Commit],
    changed: Mapping[Oid, Sequence[Touch]],
    log: Mapping[Oid, str],
    suspects: Collection[Oid],
) -> dict[Oid, list[_Match]]:
    """The upstream commits that share a file with a pick, and its subject or a PR number."""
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
    theirs = touches_of(repo, (repo.commit(oid) for found in alike.values() for oid in found))
    matches: dict[Oid, list[_Match]] = {pick: [] for pick in alike}
    for pick, found in alike.items():
        paths = {touch.path for touch in changed[pick]}
        for oid, likeness in found.items():
            if shared := [touch for touch in theirs[oid] if touch.path in paths]:
                stands = bases.keeps(shared) and (pick in suspects or not _is_reverted(oid, log))
                matches[pick].append(_Match(oid, log[oid], likeness, stands))
    return matches


def _is_reverted(commit: Oid, log: Mapping[Oid, str]) -> bool:
    """Whether the latest commit to quote this one's subject is its revert, and not the revert of that."""
    quoted = re.sub(r"\s*\(#\d+\)$", "", log[commit]).lower()
    latest = next(subject.lower() for subject in log.values() if quoted in subject.lower())
    return latest.partition(quoted)[0].count("revert") % 2 == 1 if quoted else False


def _sources(
    repo: Repo, old_base: Oid, new_base: Oid, picks: Mapping[Oid, Sequence[Piece]]
) -> dict[Oid, Oid]:
    """For each pick, the upstream commit that made most of its changes."""
    found = {oid: [p for p in pieces if len(p.missing) < len(p.lines)] for oid, pieces in picks.items()}
    log = touches(repo, old_base, new_base, {piece.path for pieces in found.values() for piece in pieces})
    sources = {}
    for pick, pieces in found.items():
        wanted: dict[str, set[bytes]] = defaultdict(set)
        for piece in pieces:
            wanted[piece.path].update(piece.lines)
        credit: Counter[Oid] = Counter()
        for touch in reversed(log):
            if lines := wanted.get(touch.path):
                changed = (line for _, removed, added in touch.rewrites for line in (*removed, *added))
                credit[touch.commit] += len(lines & {touch.new_blob.encode(), *worded(changed)})
        for commit, _ in (+credit).most_common(1):
            sources[pick] = commit
    return sources


def _mark_same_patches(repo: Repo, matches: dict[Oid, list[_Match]]) -> None:
    involved = {oid for pick, found in matches.items() for match in found for oid in (pick, match.commit)}
    ids = patch_ids(repo, sorted(involved))
    for pick, found in matches.items():
        found[:] = [
            replace(match, likeness="patch-id")
            if pick in ids and ids[pick] == ids.get(match.commit)
            else match
            for match in found
        ]


def _verdict(
    pieces: Sequence[Piece], moved: Mapping[bytes, str], matches: Sequence[_Match], empty: bool, suspect: bool
) -> Verdict:
    standing = {match.likeness for match in matches if match.stands}
    evidence = ["nothing is left of it on the new base"] if empty else []
    evidence += map(_describe_match, matches)
    commits = tuple(match.commit for match in matches)
    if empty:
        return Verdict("yes", tuple(evidence), commits)
    named = standing & {"patch-id", "subject"} or ("PR number" in standing and _has_trace(pieces, moved))
    if not (suspect or named):
        return Verdict("no", tuple(evidence), commits)
    evidence += _describe_shares(pieces, moved)
    remaining = [piece for piece in pieces if _remains(piece, moved)]
    same_patch = "patch-id" in standing and _share(pieces, moved).ratio >= _NEARLY_ALL
    # Lines that turn up in another file may be a like fix to a sibling, unless the pick's file is gone.
    all_here = all(piece.in_place or piece.file_gone or _is_distinctive(piece) for piece in pieces)
    if not remaining and (all_here or named):
        return Verdict("yes", tuple(evidence), commits)
    if same_patch and not any(piece.undone for piece in pieces):
        return Verdict("yes", tuple(evidence), commits)
    unsure = remaining or [piece for piece in pieces if not (piece.in_place or _is_distinctive(piece))]
    return Verdict("partly", tuple(evidence), commits, tuple((piece.path, piece.text) for piece in unsure))


def _remains(piece: Piece, moved: Collection[bytes]) -> bool:
    return not piece.in_place and (piece.undone or not piece.lines or bool(_lacking(piece, moved)))


def _is_distinctive(piece: Piece) -> bool:
    """Whether its own file has enough of the hunk's lines that they cannot be there by chance."""
    return not piece.missing and sum(map(is_telling, piece.lines)) >= _FEWEST_ELSEWHERE


def _describe_match(match: _Match) -> str:
    commit = f"{short(match.commit)} {match.subject}"
    if not match.stands:
        return f"upstream took it and has since reverted it: {commit}"
    return f"lines come from {commit}" if match.likeness == "lines" else f"same {match.likeness} as {commit}"


def _describe_shares(pieces: Sequence[Piece], moved: Mapping[bytes, str]) -> list[str]:
    said = []
    for noun, tests in (("changed line", False), ("test line", True)):
        share = _share([piece for piece in pieces if piece.is_test == tests], moved)
        if share.total:
            said.append(f"{share.found} of {counted(share.total, noun)} ({int(100 * share.ratio)}%)")
    evidence = [f"upstream has {' and '.join(said)}"] if said else []
    for path, number in Counter(moved.values()).most_common(1):
        evidence.append(f"{counted(number, 'line')} found in {path}")
    return evidence
