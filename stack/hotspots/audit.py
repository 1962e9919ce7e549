"""Ranking files, symbols, patches and causes by plain counts."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from stack.bump.current import Current
from stack.bump.records.step import Step
from stack.compare.upstream import between
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.hotspots.advice import Advice, Facts, advise
from stack.hotspots.ahead import Ahead, look_ahead, upstream_head
from stack.hotspots.bumps import Bump, with_verdicts
from stack.hotspots.carried import Carried
from stack.hotspots.growth import Size, growth
from stack.hotspots.lineage import find_folds, name_patches
from stack.hotspots.spots import Clash, Cost, cost, decisions, grouped
from stack.progress import Progress
from stack.text import counted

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
    advice: tuple[Advice, ...]
    sizes: tuple[Size, ...]
    lives: Mapping[str, PatchLife]
    ahead: Ahead | None
    subjects: Mapping[Oid, str]  # of the upstream commits named anywhere

    @property
    def cost(self) -> Cost:
        return cost(self.spots)

    @property
    def decisions(self) -> int:
        return decisions(self.spots)

    def cost_by_bump(self, spots: Iterable[Clash]) -> list[Cost]:
        groups = grouped(spots, lambda spot: [spot.bump])
        return [cost(groups.get(number, [])) for number in range(len(self.bumps))]


def audit(
    repo: Repo,
    bumps: Sequence[Bump],
    now: Current,
    obsolete: Collection[str],
    remote: str,
    progress: Progress,
) -> Audit:
    """`remote` is upstream's, and `obsolete` are the patches whose tests pass without them."""
    stack, patches = now.stack, now.patches
    if bumps and bumps[-1].source.tip.commit == stack.tip.commit:
        bumps = [*bumps[:-1], with_verdicts(repo, bumps[-1], progress)]
    progress("Ranking", 0, 0)
    stacks = [*(bump.picks for bump in bumps), patches]
    names = name_patches(repo, stacks)
    folded_into = find_folds(repo, stacks, names)
    owners = []
    for named in names:
        owners.append({commit: folded_into.get(name, name) for commit, name in named.items()})
    spots = _spots(repo, bumps, owners)
    lives = _lives(stacks, names, folded_into)

    progress("Looking ahead", 0, 0)
    latest, ahead = _latest_release(repo, bumps, stack), None
    main = upstream_head(repo, remote, Range(latest, stack.tip), patches[0].commit) if patches else None
    if main:
        in_order = {pick.commit: owners[-1][pick.commit] for pick in patches if pick.outcome != "dropped"}
        ahead = look_ahead(repo, stack.base.commit, in_order, Range(latest, main))
    subjects = _subjects(repo, spots, ahead)

    progress("Weighing each patch", 0, 0)
    since, carried = between(repo, stack.base.commit, latest.commit), []
    for pick in patches:
        carried.append(Carried(repo, names[-1][pick.commit], pick, repo.commit(pick.commit), since))
    taken = _taken_upstream(bumps, names)
    # A patch that only upstream's main branch has is still needed on the next release.
    is_released = latest == stack.base or bool(repo.git.line("tag", "--points-at", latest.commit))
    facts = Facts(repo, stack, carried, bumps, main or latest, now.standings, taken, is_released, obsolete)
    advice = advise(facts, spots)
    return Audit(
        bumps=tuple(bumps),
        spots=tuple(spots),
        files=_rank_files(spots, advice),
        symbols=_rank_symbols(spots, advice),
        patches=_rank_patches(spots, lives, advice),
        causes=_rank_causes(spots, subjects),
        advice=tuple(advice),
        sizes=growth(repo, [*(bump.source for bump in bumps), stack]),
        lives=lives,
        ahead=ahead,
        subjects=subjects,
    )


def _subjects(repo: Repo, spots: Sequence[Clash], ahead: Ahead | None) -> dict[Oid, str]:
    commits: set[Oid] = set()
    for spot in spots:
        commits.update(spot.causes)
    if ahead:
        for overlap in ahead.overlaps:
            commits.update(overlap.commits)
    return {commit: repo.commit(commit).subject for commit in commits}


def _lives(
    stacks: Sequence[Sequence[Step]], names: Sequence[Mapping[Oid, str]], folded_into: Mapping[str, str]
) -> dict[str, PatchLife]:
    """Each patch that has been through a bump. The last of `stacks` is the one that stands today."""
    by_name = []
    for stack, named in zip(stacks, names, strict=True):
        by_name.append({named[pick.commit]: pick for pick in stack})
    *past, standing = by_name
    last_picks: dict[str, Step] = {}
    survived: Counter[str] = Counter()
    for picks in past:
        last_picks.update(picks)
        survivors = [name for name, pick in picks.items() if pick.outcome not in _NOT_CARRIED_OVER]
        survived.update({folded_into.get(name, name) for name in survivors})
    lives = {}
    for name in dict.fromkeys(folded_into.get(name, name) for name in last_picks):
        latest = standing.get(name) or last_picks[name]
        lives[name] = PatchLife(
            commit=latest.commit,
            subject=latest.subject,
            survived=survived[name],
            absorbed=tuple(folded for folded, owner in folded_into.items() if owner == name),
            ending=_ending(last_picks.get(name, latest), standing.get(name)),
        )
    return lives


def _spots(repo: Repo, bumps: Sequence[Bump], names: Sequence[Mapping[Oid, str]]) -> list[Clash]:
    latest_paths = _latest_paths(repo, bumps)
    spots = []
    first_seen: dict[object, int] = {}
    for number, bump in enumerate(bumps):
        for pick in bump.picks:
            for conflict in pick.conflicts:
                patch, path = names[number][pick.commit], latest_paths[number][conflict.path]
                for hunk in conflict.hunks or [None]:
                    same = (path, hunk.sides if hunk else (conflict.base, conflict.upstream, conflict.fork))
                    is_repeat = first_seen.setdefault(same, number) != number
                    spots.append(Clash(number, patch, path, pick, conflict, hunk, is_repeat))
    return spots


def _latest_paths(repo: Repo, bumps: Sequence[Bump]) -> list[dict[str, str]]:
    """For each bump, what its conflicted files are called after the last bump."""
    paths: list[dict[str, str]] = []
    for number, bump in enumerate(bumps):
        if number:
            known: set[str] = set()
            for earlier in paths:
                known.update(earlier.values())
            renamed = between(repo, bumps[number - 1].onto.commit, bump.onto.commit).follow(known)
            for earlier in paths:
                for original, current in earlier.items():
                    earlier[original] = renamed[current]
        own = {}
        for pick in bump.picks:
            for conflict in pick.conflicts:
                own[conflict.path] = conflict.path
        paths.append(own)
    return paths


def _ending(last: Step, standing: Step | None) -> str | None:
    """Why the next bump will not have a patch, given its last pick and its place in the stack today."""
    if last.upstream.verdict == "yes" or (last.outcome == "empty" and not last.conflicts):
        return "upstream has it now"
    if standing is None:
        return "it is no longer a patch of the stack"
    if "dropped" in (last.outcome, standing.outcome):
        return "it is being dropped"
    return None


def _latest_release(repo: Repo, bumps: Sequence[Bump], stack: Range) -> Revision:
    if bumps and not is_ancestor(repo, bumps[-1].onto.commit, stack.base.commit):
        return bumps[-1].onto
    return stack.base


def _taken_upstream(bumps: Sequence[Bump], names: Sequence[Mapping[Oid, str]]) -> dict[str, str]:
    taken = {}
    for pick in bumps[-1].picks if bumps else ():
        if pick.upstream.verdict == "yes":
            taken[names[-2][pick.commit]] = "; ".join(pick.upstream.evidence[:1])
    return taken


def _advice_on(spots: Sequence[Clash], advice: Sequence[Advice]) -> str:
    own = set(map(id, spots))
    for one in advice:
        if not own.isdisjoint(map(id, one.spots)):
            return one.text
    return "Nothing to do."


def _rank_files(spots: Sequence[Clash], advice: Sequence[Advice]) -> tuple[Hotspot, ...]:
    files = []
    for path, own in grouped(spots, lambda spot: [spot.path]).items():
        files.append(Hotspot("file", path, "", tuple(own), cost(own), _advice_on(own, advice)))
    return tuple(sorted(files, key=_most_recurrent_first))


def _rank_symbols(spots: Sequence[Clash], advice: Sequence[Advice]) -> tuple[Hotspot, ...]:
    symbols = []
    for (symbol, path), own in grouped(spots, lambda spot: [(spot.symbol, spot.path)]).items():
        if symbol:
            symbols.append(Hotspot("symbol", symbol, path, tuple(own), cost(own), _advice_on(own, advice)))
    return tuple(sorted(symbols, key=_most_recurrent_first))


def _rank_patches(
    spots: Sequence[Clash], lives: Mapping[str, PatchLife], advice: Sequence[Advice]
) -> tuple[Hotspot, ...]:
    by_patch = grouped(spots, lambda spot: [spot.patch])
    patches = []
    for name, life in lives.items():
        own = tuple(by_patch.get(name, ()))
        advised = f"Nothing to do: {life.ending}." if life.ending else _advice_on(own, advice)
        patches.append(Hotspot("patch", name, life.subject, own, cost(own), advised))

    def worst_first(patch: Hotspot) -> tuple[int, int, int, str]:
        return -patch.cost.by_hand, -patch.cost.hunks, -lives[patch.name].survived, patch.name

    return tuple(sorted(patches, key=worst_first))


def _rank_causes(spots: Sequence[Clash], subjects: Mapping[Oid, str]) -> tuple[Hotspot, ...]:
    causes = []
    for commit, own in grouped(spots, lambda spot: spot.causes).items():
        advised = (
            f"It caused {counted(len(own), 'hunk')}, in {counted(len({spot.path for spot in own}), 'file')}."
        )
        causes.append(Hotspot("cause", commit, subjects[commit], tuple(own), cost(own), advised))
    return tuple(sorted(causes, key=lambda cause: (-len(cause.spots), -cause.cost.by_hand, cause.name)))


def _most_recurrent_first(hotspot: Hotspot) -> tuple[int, int, int, str, str]:
    return -hotspot.cost.bumps, -hotspot.cost.picks, -hotspot.cost.hunks, hotspot.name, hotspot.detail
