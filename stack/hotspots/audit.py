"""Ranking files, symbols, patches and causes by plain counts."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from stack.bump.records.step import Step
from stack.compare.upstream import between
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.hotspots import advice
from stack.hotspots.ahead import Ahead, look_ahead, upstream_head
from stack.hotspots.bumps import Bump, with_verdicts
from stack.hotspots.lineage import find_heirs, name_patches
from stack.hotspots.spots import Clash, Cost, cost, grouped
from stack.progress import Progress

_WORST = 3
_NOT_CARRIED_OVER = ("dropped", "empty", "pending")


@dataclass(frozen=True)
class Hotspot:
    kind: Literal["file", "symbol", "patch", "cause"]
    name: str  # a path, a dotted name, a patch's id or a commit
    detail: str  # a symbol's file, or the subject of a patch or cause
    spots: tuple[Clash, ...]
    cost: Cost
    advice: str


@dataclass(frozen=True)
class PatchLife:
    commit: Oid  # its latest
    subject: str
    survived: int  # bumps
    absorbed: tuple[str, ...]  # the patches that were folded into it, whose conflicts count as its own
    ending: str | None  # why the next bump will not have it


@dataclass(frozen=True)
class Audit:
    bumps: tuple[Bump, ...]
    spots: tuple[Clash, ...]
    # Each ranking is worst first.
    files: tuple[Hotspot, ...]
    symbols: tuple[Hotspot, ...]
    patches: tuple[Hotspot, ...]
    causes: tuple[Hotspot, ...]
    worst: tuple[Hotspot, ...]  # where to start
    lives: Mapping[str, PatchLife]
    ahead: Ahead | None
    subjects: Mapping[Oid, str]  # of the upstream commits named anywhere

    @property
    def cost(self) -> Cost:
        return cost(self.spots)

    def cost_by_bump(self, spots: Iterable[Clash]) -> list[Cost]:
        groups = grouped(spots, lambda spot: [spot.bump])
        return [cost(groups.get(number, [])) for number in range(len(self.bumps))]


def audit(
    repo: Repo, bumps: Sequence[Bump], stack: Range, patches: Sequence[Step], remote: str, progress: Progress
) -> Audit:
    """`stack` is the fork as it stands, with its `patches`, and `remote` is upstream's."""
    if bumps and bumps[-1].source.tip.commit == stack.tip.commit:
        bumps = [*bumps[:-1], with_verdicts(repo, bumps[-1], progress)]
    progress("Ranking", 0, 0)
    stacks = [*(bump.picks for bump in bumps), patches]
    names = name_patches(repo, stacks)
    subclasses = find_heirs(repo, stacks, names)
    owners = [{commit: subclasses.get(name, name) for commit, name in named.items()} for named in names]
    spots = _spots(repo, bumps, owners)
    lives = _lives(stacks, names, subclasses)
    carried = {name for name, life in lives.items() if not life.ending}

    progress("Looking ahead", 0, 0)
    recent = _recent(repo, bumps, stack, patches, remote)
    in_order = {pick.commit: owners[-1][pick.commit] for pick in patches if pick.outcome != "dropped"}
    ahead = look_ahead(repo, stack.base.commit, in_order, recent) if recent else None
    mentioned = {commit for spot in spots for commit in spot.causes}
    mentioned.update(commit for overlap in (ahead.overlaps if ahead else ()) for commit in overlap.commits)
    subjects = {commit: repo.commit(commit).subject for commit in mentioned}

    files, ranked = _rank_files(spots, carried), _rank_patches(spots, lives)
    return Audit(
        bumps=tuple(bumps),
        spots=tuple(spots),
        files=files,
        symbols=_rank_symbols(spots, carried),
        patches=ranked,
        causes=_rank_causes(spots, subjects),
        worst=_worst([*ranked, *files], carried),
        lives=lives,
        ahead=ahead,
        subjects=subjects,
    )


def _lives(
    stacks: Sequence[Sequence[Step]], names: Sequence[Mapping[Oid, str]], subclasses: Mapping[str, str]
) -> dict[str, PatchLife]:
    """Each patch that has been through a bump. The last of `stacks` is the one that stands today."""
    *past, standing = (
        {named[p.commit]: p for p in stack} for stack, named in zip(stacks, names, strict=True)
    )
    last = {name: pick for picks in past for name, pick in picks.items()}
    survivors = [
        {subclasses.get(name, name) for name, pick in picks.items() if pick.outcome not in _NOT_CARRIED_OVER}
        for picks in past
    ]
    lives = {}
    for name in dict.fromkeys(subclasses.get(name, name) for name in last):
        latest = standing.get(name) or last[name]
        lives[name] = PatchLife(
            commit=latest.commit,
            subject=latest.subject,
            survived=sum(name in names for names in survivors),
            absorbed=tuple(part for part, heir in subclasses.items() if heir == name),
            ending=_ending(last.get(name, latest), standing.get(name)),
        )
    return lives


def _spots(repo: Repo, bumps: Sequence[Bump], names: Sequence[Mapping[Oid, str]]) -> list[Clash]:
    paths: list[dict[str, str]] = []  # for each bump so far, what its conflicted files are called by now
    for number, bump in enumerate(bumps):
        if number:
            known = {path for earlier in paths for path in earlier.values()}
            renamed = between(repo, bumps[number - 1].onto.commit, bump.onto.commit).follow(known)
            paths = [{then: renamed[now] for then, now in earlier.items()} for earlier in paths]
        paths.append({conflict.path: conflict.path for pick in bump.picks for conflict in pick.conflicts})
    return [
        Clash(number, names[number][pick.commit], paths[number][conflict.path], pick, conflict, hunk)
        for number, bump in enumerate(bumps)
        for pick in bump.picks
        for conflict in pick.conflicts
        for hunk in conflict.hunks or [None]
    ]


def _ending(last: Step, standing: Step | None) -> str | None:
    """Why the next bump will not have a patch, given its last pick and its place in the stack today."""
    if last.upstream.verdict == "yes" or (last.outcome == "empty" and not last.conflicts):
        return "upstream has it now"
    if standing is None:
        return "it is no longer a patch of the stack"
    return "it is being dropped" if "dropped" in (last.outcome, standing.outcome) else None


def _recent(
    repo: Repo, bumps: Sequence[Bump], stack: Range, patches: Sequence[Step], remote: str
) -> Range | None:
    """What upstream has done since the stack's base; if this clone has none of that, what led up to it."""
    if not patches:
        return None
    head = upstream_head(repo, remote, stack, patches[0].commit)
    heads = [*(bump.onto for bump in bumps[-1:]), *([head] if head else [])]
    later = [head for head in heads if not is_ancestor(repo, head.commit, stack.base.commit)]
    if later:
        return Range(stack.base, max(reversed(later), key=lambda head: repo.commit(head.commit).committed_at))
    return Range(bumps[-1].source.base, stack.base) if bumps else None


def _rank_files(spots: Sequence[Clash], carried: Collection[str]) -> tuple[Hotspot, ...]:
    return _by_recurrence(
        Hotspot("file", path, "", tuple(own), cost(own), advice.for_place(own, carried))
        for path, own in grouped(spots, lambda spot: [spot.path]).items()
    )


def _rank_symbols(spots: Sequence[Clash], carried: Collection[str]) -> tuple[Hotspot, ...]:
    groups = grouped(spots, lambda spot: [(spot.symbol, spot.path)] if spot.symbol else [])
    return _by_recurrence(
        Hotspot("symbol", symbol, path, tuple(own), cost(own), advice.for_place(own, carried))
        for (symbol, path), own in groups.items()
    )


def _rank_patches(spots: Sequence[Clash], lives: Mapping[str, PatchLife]) -> tuple[Hotspot, ...]:
    whole = cost(spots)
    by_patch = grouped(spots, lambda spot: [spot.patch])
    patches = []
    for name, life in lives.items():
        own = tuple(by_patch.get(name, ()))
        patches.append(
            Hotspot("patch", name, life.subject, own, cost(own), advice.for_patch(own, whole, life.ending))
        )
    return tuple(
        sorted(patches, key=lambda h: (-h.cost.by_hand, -h.cost.hunks, -lives[h.name].survived, h.name))
    )


def _rank_causes(spots: Sequence[Clash], subjects: Mapping[Oid, str]) -> tuple[Hotspot, ...]:
    whole = cost(spots)
    causes = (
        Hotspot("cause", commit, subjects[commit], tuple(own), cost(own), advice.for_cause(own, whole))
        for commit, own in grouped(spots, lambda spot: spot.causes).items()
    )
    return tuple(sorted(causes, key=lambda h: (-len(h.spots), -h.cost.by_hand, h.name)))


def _by_recurrence(hotspots: Iterable[Hotspot]) -> tuple[Hotspot, ...]:
    return tuple(
        sorted(hotspots, key=lambda h: (-h.cost.bumps, -h.cost.picks, -h.cost.hunks, h.name, h.detail))
    )


def _worst(candidates: Sequence[Hotspot], carried: Collection[str]) -> tuple[Hotspot, ...]:
    """Each in turn saves most decisions by hand, beyond what those before it save."""
    saves = [{id(s) for s in hotspot.spots if s.by_hand and s.patch in carried} for hotspot in candidates]
    chosen: list[Hotspot] = []
    while len(chosen) < _WORST and any(saves):
        best = max(saves, key=len)
        chosen.append(candidates[saves.index(best)])
        saves = [own - best for own in saves]
    return tuple(chosen)
