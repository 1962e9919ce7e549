"""Whether upstream already has a pick. The new base's tree decides; upstream's log only gives evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from stack.compare.backports import find_original, share_made_by
from stack.compare.lines import DiffHunk, Line, deciding, essence_of
from stack.compare.lookalikes import Lookalike, find_lookalikes
from stack.compare.presence import Judge, Presence
from stack.compare.records import Verdict
from stack.compare.stacks import read_commit
from stack.compare.upstream import Upstream
from stack.git.file_log import gained_lines, touches_of
from stack.git.objects import Commit, Oid
from stack.languages.known import kindred_suffixes
from stack.progress import Progress, silent
from stack.text import counted, short

SMALL = 8  # lines
_WORTH_A_LOOK = 0.5
_VERBATIM = 1 / 3
_FEWEST_BEYOND_CHANCE = 3  # distinctive lines


@dataclass
class _Evidence:
    """What the new base has of one commit."""

    judge: Judge
    hunks: Sequence[DiffHunk]
    presence: Presence
    elsewhere: dict[Line, str] = field(default_factory=dict)  # lines found in another file
    files_gone: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.proof = essence_of(self.hunks)
        self.deciding = deciding(self.proof)
        self.displaced = [line for line in self.proof if line in self.presence.displaced and not line.is_fact]

    def found(self, lines: Iterable[Line], supposing: Iterable[Line] = ()) -> list[Line]:
        also = {*self.elsewhere, *supposing}
        return [line for line in lines if line in self.presence.made or line in also]

    def has_trace(self, supposing: Iterable[Line] = ()) -> bool:
        """Whether the new base has anything of the pick that is not there by chance."""
        found = self.found(self.deciding, supposing)
        return any(
            line in self.presence.in_place or (line.distinctive and line.sign == "+") for line in found
        )

    def is_worth_a_look(self, supposing: Sequence[Line] = ()) -> bool:
        """Whether upstream has half of its distinct lines in some place or form, and a third as they are."""
        verbatim = [*supposing, *self.presence.nearby]

        def share(also: Sequence[Line]) -> float:
            sides = (self.deciding, [line for line in self.deciding if line.sign == "+"])
            return max(
                len({line.key for line in self.found(lines, also)}) / (len({line.key for line in lines}) or 1)
                for lines in sides
            )

        if share(verbatim) < _VERBATIM or not self.has_trace(verbatim):
            return False
        reworded = (line for line in self.deciding if line.sign == "+" and self.judge.has_reworded(line))
        return share(verbatim) >= _WORTH_A_LOOK or share([*verbatim, *reworded]) >= _WORTH_A_LOOK

    def is_mostly_there(self) -> bool:
        """Never for a small pick, in which each line counts."""
        return len(self.found(self.deciding)) > max(SMALL, len(self.deciding) // 2)

    def lacking(self) -> list[DiffHunk]:
        """The hunks that the new base does not wholly have."""
        absent = set(self.proof).difference(self.found(self.proof))
        standing = {line for line in self.presence.standing if line.is_code}
        return [hunk for hunk in self.hunks if any(line in absent or line in standing for line in hunk.lines)]

    def doubtful(self) -> list[DiffHunk]:
        """The hunks whose lines may be there by chance, or as a like fix to a sibling file."""
        by_hunk = defaultdict(list)
        for line in self.proof:
            by_hunk[line.hunk].append(line)
        return [hunk for hunk, lines in by_hunk.items() if not self._is_beyond_chance(lines)]

    def _is_beyond_chance(self, lines: Sequence[Line]) -> bool:
        here = [line for line in lines if line in self.presence.made]
        if len(here) < len(lines):
            return lines[0].file in self.files_gone
        placed = (line in self.presence.in_place or (line.distinctive and line.place.scope) for line in here)
        return any(placed) or sum(line.distinctive for line in here) >= _FEWEST_BEYOND_CHANCE


def judge_picks(
    upstream: Upstream, commits: Sequence[Commit], progress: Progress = silent
) -> dict[Oid, Verdict]:
    """A verdict for each commit."""
    if not commits:
        return {}
    repo, judge = upstream.repo, Judge(upstream)
    changed = touches_of(repo, commits, lines=False)
    adds_files = "A" in upstream.statuses.values()
    evidence = {}
    for done, commit in enumerate(commits):
        progress("Looking for the picks upstream", done, len(commits))
        # Where upstream changed none of its files, it can only have a new one under another name.
        may_have = any(
            t.path in upstream.statuses or (t.status == "A" and adds_files) for t in changed[commit.oid]
        )
        hunks = read_commit(repo, commit, upstream.new_path) if may_have else []
        evidence[commit.oid] = _Evidence(judge, hunks, judge.presence(hunks))
    _search_other_files(upstream, list(evidence.values()))
    suspects = {
        oid: found.found(found.proof, found.presence.nearby)
        for oid, found in evidence.items()
        if found.is_worth_a_look()
        and not judge.shares_only_boilerplate(
            found.deciding, found.found(found.deciding, found.presence.nearby)
        )
    }
    lookalikes = find_lookalikes(upstream, commits, changed, suspects)
    verdicts = {oid: _verdict(found, lookalikes[oid], oid in suspects) for oid, found in evidence.items()}
    for commit in commits:
        is_named = any(each.likeness in ("patch-id", "subject") for each in lookalikes[commit.oid])
        if is_named and verdicts[commit.oid].verdict == "partly" and evidence[commit.oid].is_mostly_there():
            verdicts[commit.oid] = _as_a_backport(upstream, commit, verdicts[commit.oid])
    return verdicts


def _as_a_backport(upstream: Upstream, commit: Commit, verdict: Verdict) -> Verdict:
    """What upstream made of its own commit afterwards is no part of the fork's that it lacks."""
    original = find_original(upstream, commit)
    if original is None or share_made_by(upstream.repo, original.commit, commit) < 1:
        return verdict
    said = f"{short(original.commit)} made all of this change, and upstream has worked on it since"
    return Verdict("yes", (*verdict.evidence, said), verdict.commits)


def _search_other_files(upstream: Upstream, picks: Sequence[_Evidence]) -> None:
    """This reads the whole release, so it is done only for picks whose verdict it could change."""
    open_cases = [pick for pick in picks if pick.displaced and pick.is_worth_a_look(pick.displaced)]
    lines = [line for pick in open_cases for line in pick.displaced]
    if not lines:
        return
    suffixes = {suffix for line in lines for suffix in kindred_suffixes(line.file)}
    wanted = {line.shown.strip() for line in lines}
    gained = gained_lines(upstream.repo, upstream.old, upstream.new, wanted, suffixes)
    for pick in open_cases:
        found = {
            line: gained[text]
            for line in pick.displaced
            if gained.get(text := line.shown.strip(), line.file) != line.file
        }
        pick.files_gone = frozenset(
            file
            for file in {line.file for line in pick.displaced}
            if (sides := upstream.entries(file))[0] and not sides[1]
        )
        enough = 1 if all(line.file in pick.files_gone for line in pick.displaced) else _FEWEST_BEYOND_CHANCE
        if len({line.text for line in found if line.distinctive}) >= enough:
            pick.elsewhere = found


def _verdict(found: _Evidence, lookalikes: Sequence[Lookalike], suspect: bool) -> Verdict:
    standing = {each.likeness for each in lookalikes if each.stands}
    said, commits = [each.description for each in lookalikes], tuple(each.commit for each in lookalikes)
    named = bool(standing & {"patch-id", "subject"}) or ("PR number" in standing and found.has_trace())
    if not (suspect or named):
        return Verdict("no", tuple(said), commits)
    said += _describe_shares(found)
    remaining = found.lacking() or ([] if named else found.doubtful())
    if found.proof and not remaining:
        return Verdict("yes", tuple(said), commits)
    return Verdict("partly", tuple(said), commits, tuple((hunk.path, hunk.diff) for hunk in remaining))


def _describe_shares(found: _Evidence) -> list[str]:
    said = [
        f"{(have := len(found.found(lines)))} of {counted(len(lines), noun)} ({100 * have // len(lines)}%)"
        for noun, is_test in (("changed line", False), ("test line", True))
        if (lines := [line for line in found.proof if line.is_test == is_test])
    ]
    evidence = [f"upstream has {' and '.join(said)}"] if said else []
    if astray := set(found.found(found.proof, found.presence.nearby)).difference(found.found(found.proof)):
        evidence.append(f"it has {counted(len(astray), 'more line')} in another scope, block or order")
    if standing := [line for line in found.presence.standing if line.is_code]:
        evidence.append(f"it still has {counted(len(standing), 'line')} that the pick removes")
    for path, number in Counter(found.elsewhere.values()).most_common(1):
        evidence.append(f"{counted(number, 'line')} found in {path}")
    return evidence
