"""Whether upstream already has a pick. The new base's tree decides; upstream's log only gives evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from stack.compare.backports import find_original, share_made_by
from stack.compare.lines import DiffHunk, DiffLine, added_lines, code_lines, deciding, significant_lines_of
from stack.compare.lookalikes import Lookalike, find_lookalikes
from stack.compare.presence import Presence, PresenceJudge
from stack.compare.records import Verdict
from stack.compare.stacks import read_commit
from stack.compare.upstream import Upstream
from stack.git.file_log import Touch, gained_lines, touches_of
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

    judge: PresenceJudge
    hunks: Sequence[DiffHunk]
    presence: Presence
    elsewhere: dict[DiffLine, str] = field(default_factory=dict)  # lines found in another file
    files_gone: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        self.proof = significant_lines_of(self.hunks)
        self.deciding = deciding(self.proof)
        self.displaced = [line for line in self.proof if line in self.presence.displaced and not line.is_fact]

    def found(self, lines: Iterable[DiffLine], supposing: Iterable[DiffLine] = ()) -> list[DiffLine]:
        """Those of `lines` that the new base has, if it is taken to have the `supposing` lines too."""
        also = {*self.elsewhere, *supposing}
        return [line for line in lines if line in self.presence.made or line in also]

    def has_trace(self, supposing: Iterable[DiffLine] = ()) -> bool:
        """Whether the new base has anything of the pick that is not there by chance."""
        for line in self.found(self.deciding, supposing):
            if line in self.presence.in_place or (line.distinctive and line.sign == "+"):
                return True
        return False

    def is_worth_a_look(self, supposing: Sequence[DiffLine] = ()) -> bool:
        """Whether upstream has half of its distinct lines in some place or form, and a third as they are."""
        verbatim = [*supposing, *self.presence.nearby]
        share = self._share(verbatim)
        if share < _VERBATIM or not self.has_trace(verbatim):
            return False
        if share >= _WORTH_A_LOOK:
            return True
        reworded = filter(self.judge.has_reworded, added_lines(self.deciding))
        return self._share([*verbatim, *reworded]) >= _WORTH_A_LOOK

    def _share(self, supposing: Sequence[DiffLine]) -> float:
        """The share that is found of the deciding lines, or of the added ones if that is greater."""
        shares = []
        for lines in (self.deciding, added_lines(self.deciding)):
            found = {line.key for line in self.found(lines, supposing)}
            distinct = {line.key for line in lines}
            shares.append(len(found) / (len(distinct) or 1))
        return max(shares)

    def is_suspect(self) -> bool:
        """Whether upstream has much of the pick, and more than its boilerplate."""
        if not self.is_worth_a_look():
            return False
        found = self.found(self.deciding, self.presence.nearby)
        return not self.judge.shares_only_boilerplate(self.deciding, found)

    def is_mostly_there(self) -> bool:
        """Never for a small pick, in which each line counts."""
        return len(self.found(self.deciding)) > max(SMALL, len(self.deciding) // 2)

    def lacking(self) -> list[DiffHunk]:
        """The hunks that the new base does not wholly have."""
        absent = set(self.proof).difference(self.found(self.proof))
        absent.update(code_lines(self.presence.standing))
        return [hunk for hunk in self.hunks if not absent.isdisjoint(hunk.lines)]

    def doubtful(self) -> list[DiffHunk]:
        """The hunks whose lines may be there by chance, or from a similar change to a sibling file."""
        by_hunk = defaultdict(list)
        for line in self.proof:
            by_hunk[line.hunk].append(line)
        return [hunk for hunk, lines in by_hunk.items() if not self._is_beyond_chance(lines)]

    def _is_beyond_chance(self, lines: Sequence[DiffLine]) -> bool:
        here = [line for line in lines if line in self.presence.made]
        if len(here) < len(lines):
            return lines[0].file in self.files_gone
        for line in here:
            if line in self.presence.in_place or (line.distinctive and line.place.scope):
                return True
        return sum(line.distinctive for line in here) >= _FEWEST_BEYOND_CHANCE


def judge_picks(
    upstream: Upstream, commits: Sequence[Commit], progress: Progress = silent
) -> dict[Oid, Verdict]:
    """A verdict for each commit."""
    if not commits:
        return {}
    changed = touches_of(upstream.repo, commits, lines=False)
    evidence = _gather_evidence(upstream, commits, changed, progress)
    _search_other_files(upstream, list(evidence.values()))
    suspects = {}
    for oid, pick in evidence.items():
        if pick.is_suspect():
            suspects[oid] = pick.found(pick.proof, pick.presence.nearby)
    lookalikes = find_lookalikes(upstream, commits, changed, suspects)
    verdicts = {}
    for commit in commits:
        pick, alike = evidence[commit.oid], lookalikes[commit.oid]
        verdict = _verdict(pick, alike, commit.oid in suspects)
        is_named = any(lookalike.likeness in ("patch-id", "citation", "subject") for lookalike in alike)
        if is_named and verdict.verdict == "partly" and pick.is_mostly_there():
            verdict = _as_a_backport(upstream, commit, verdict)
        verdicts[commit.oid] = verdict
    return verdicts


def _gather_evidence(
    upstream: Upstream, commits: Sequence[Commit], changed: Mapping[Oid, Sequence[Touch]], progress: Progress
) -> dict[Oid, _Evidence]:
    judge = PresenceJudge(upstream)
    adds_files = "A" in upstream.statuses.values()

    def may_be_upstream(touch: Touch) -> bool:
        # If upstream left the path alone, it can only have a new file under another name.
        return touch.path in upstream.statuses or (touch.status == "A" and adds_files)

    evidence = {}
    for done, commit in enumerate(commits):
        progress("Looking for the picks upstream", done, len(commits))
        hunks = []
        if any(map(may_be_upstream, changed[commit.oid])):
            hunks = read_commit(upstream.repo, commit, upstream.new_path)
        evidence[commit.oid] = _Evidence(judge, hunks, judge.presence(hunks))
    return evidence


def _as_a_backport(upstream: Upstream, commit: Commit, verdict: Verdict) -> Verdict:
    """Upstream has a pick that one of its commits made in full, even if it changed those lines later."""
    original = find_original(upstream, commit)
    if original is None or share_made_by(upstream.repo, original.commit, commit) < 1:
        return verdict
    said = f"{short(original.commit)} made all of this change, and upstream has worked on it since"
    return Verdict("yes", (*verdict.evidence, said), verdict.commits)


def _search_other_files(upstream: Upstream, picks: Sequence[_Evidence]) -> None:
    """This reads the whole release, so it is done only for picks whose verdict it could change."""
    open_cases = [pick for pick in picks if pick.displaced and pick.is_worth_a_look(pick.displaced)]
    if not open_cases:
        return
    wanted = set()
    suffixes: set[str] = set()
    for pick in open_cases:
        for line in pick.displaced:
            wanted.add(line.shown.strip())
            suffixes.update(kindred_suffixes(line.file))
    gained = gained_lines(upstream.repo, upstream.old, upstream.new, wanted, suffixes)
    for pick in open_cases:
        _note_lines_elsewhere(upstream, pick, gained)


def _note_lines_elsewhere(upstream: Upstream, pick: _Evidence, gained: Mapping[bytes, str]) -> None:
    elsewhere = {}
    for line in pick.displaced:
        path = gained.get(line.shown.strip(), line.file)
        if path != line.file:
            elsewhere[line] = path
    files = {line.file for line in pick.displaced}
    pick.files_gone = frozenset(filter(upstream.is_gone, files))
    enough = 1 if pick.files_gone == files else _FEWEST_BEYOND_CHANCE
    if len({line.text for line in elsewhere if line.distinctive}) >= enough:
        pick.elsewhere = elsewhere


def _verdict(pick: _Evidence, lookalikes: Sequence[Lookalike], is_suspect: bool) -> Verdict:
    standing = {lookalike.likeness for lookalike in lookalikes if lookalike.stands}
    said = tuple(lookalike.description for lookalike in lookalikes)
    commits = tuple(lookalike.commit for lookalike in lookalikes)
    is_named = bool(standing & {"patch-id", "citation", "subject"}) or (
        "PR number" in standing and pick.has_trace()
    )
    if not (is_suspect or is_named):
        return Verdict("no", said, commits)
    said += tuple(_describe_shares(pick))
    remaining = pick.lacking()
    if not remaining and not is_named:
        remaining = pick.doubtful()
    if pick.proof and not remaining:
        return Verdict("yes", said, commits)
    return Verdict("partly", said, commits, tuple((hunk.path, hunk.diff) for hunk in remaining))


def _describe_shares(pick: _Evidence) -> Iterator[str]:
    shares = []
    for noun, is_test in (("changed line", False), ("test line", True)):
        if lines := [line for line in pick.proof if line.is_test == is_test]:
            found = len(pick.found(lines))
            shares.append(f"{found} of {counted(len(lines), noun)} ({100 * found // len(lines)}%)")
    if shares:
        yield f"upstream has {' and '.join(shares)}"
    if misplaced := set(pick.found(pick.proof, pick.presence.nearby)).difference(pick.found(pick.proof)):
        yield f"it has {counted(len(misplaced), 'more line')} in another scope, block or order"
    if standing := code_lines(pick.presence.standing):
        yield f"it still has {counted(len(standing), 'line')} that the pick removes"
    for path, number in Counter(pick.elsewhere.values()).most_common(1):
        yield f"{counted(number, 'line')} found in {path}"
