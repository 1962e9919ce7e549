"""What would make the next bump smaller: drop, fold, send or reshape a patch.

A saving is what the audited bumps would have been spared, on lines that are still carried. It is no promise.
"""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from stack.bump.curate.needs import picked_together
from stack.bump.curate.owners import Owners
from stack.bump.setup.first_manifest import asks_to_be_dropped
from stack.checks.merged.habits import names_in
from stack.compare.lines import DiffLine, added_lines, code_lines, lines_in, removed_lines, word_counts
from stack.compare.occurrences import holders, occurrences
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.hotspots.bumps import Bump
from stack.hotspots.carried import Carried
from stack.hotspots.spots import Clash, cost, decisions, grouped
from stack.languages.known import kindred_suffixes, language_of
from stack.languages.source import as_name
from stack.manifest.model import Standing
from stack.storage.cache import cache_of
from stack.text import counted, short, some

_MANY_FILES = 5
_MOSTLY = 0.75  # of a patch's hunks
_FEW_LINES = 10
_LARGEST_SENT = 300  # lines outside tests; upstream would ask for a larger patch to be split
_ALWAYS_LOCAL = (".github/", ".gitlab-ci", ".ci/", ".circleci/", "CODEOWNERS")


@dataclass(frozen=True)
class Advice:
    action: Literal["drop", "fold", "send", "reshape"]
    patch: str
    evidence: str
    command: str
    spots: tuple[Clash, ...]  # what it would have saved

    @property
    def decisions(self) -> int:
        return decisions(self.spots)

    @property
    def saving(self) -> str:
        if not self.spots:
            return "It has caused no conflict yet; the stack would be one patch shorter."
        by_hand = f", {self.decisions} of them by hand" if self.decisions else ", which resolvers cleared"
        own = cost(self.spots)
        conflicts, bumps = counted(own.conflicts, "conflict"), counted(own.bumps, "bump")
        return f"It would have spared {conflicts} in {bumps}{by_hand}."

    @property
    def text(self) -> str:
        return f"{self.action.title()} {self.patch}: {self.evidence}. {self.saving}"


@dataclass(frozen=True)
class Facts:
    repo: Repo
    stack: Range
    patches: Sequence[Carried]
    bumps: Sequence[Bump]
    main: Revision  # upstream's newest commit that this clone has
    standings: Mapping[str, Standing]
    taken: Mapping[str, str]  # by patch, the evidence that upstream has it
    is_released: bool  # whether what has those patches is a release, or else the stack's own base
    obsolete: Collection[str]


def advise(facts: Facts, spots: Sequence[Clash]) -> list[Advice]:
    """At most one action for each patch, but for reshaping.

    Drops and folds come first, since each takes one command. Then comes what saves most.
    """
    by_patch = grouped(spots, lambda spot: [spot.patch])
    found: list[Advice] = []
    with Merger(facts.repo) as merger:
        for number, patch in enumerate(facts.patches):
            if patch.step.reason or patch.step.fold:
                continue
            live = tuple(filter(patch.still_has, by_patch.get(patch.name, ())))
            if drop := _drop(facts, patch, live):
                found.append(drop)
            elif patch.name not in facts.taken:
                one = _fold(facts, number, live) or _send(facts, merger, patch, live)
                found += [one] if one else _reshapes(facts, patch, live)
    return sorted(found, key=_best_first)


def _best_first(advice: Advice) -> tuple[bool, bool, int]:
    """A conflict that takes a person counts twice."""
    return advice.action != "drop", advice.action != "fold", -advice.decisions - cost(advice.spots).conflicts


def _drop(facts: Facts, patch: Carried, live: tuple[Clash, ...]) -> Advice | None:
    if patch.name in facts.taken and facts.is_released:
        evidence, reason = f"upstream has it ({facts.taken[patch.name]})", "upstream has it"
    elif patch.name in facts.obsolete:
        reason = "its tests pass without it"
        evidence = f"{reason}; first see that upstream also has what they do not cover"
    elif unused := _no_longer_called(facts, patch):
        evidence = reason = f"it only adds {some(unused)}, which nothing calls any more"
    else:
        return None
    command = shlex.join(["patchstack", "drop", patch.name, "--reason", reason])
    return Advice("drop", patch.name, evidence, command, live)


def _only_definitions(lines: Sequence[DiffLine]) -> set[bytes]:
    """The names that these lines define, if they do nothing else."""
    if removed_lines(lines) or not all(language_of(line.file).is_code for line in lines):
        return set()
    scopes = {(line.file, line.place.scope) for line in lines if line.place.scope and not line.place.depth}
    opened = {
        (line.file, line.place.scope) for line in lines if _opens_its_scope(line.code, line.place.scope)
    }
    new = {scope for file, scope in scopes & opened if (file, scope[:-1]) not in opened}
    for line in lines:
        if not any(line.place.scope[: len(scope)] == scope for scope in new):
            return set()
    return {scope[-1].encode() for scope in new}


def _no_longer_called(facts: Facts, patch: Carried) -> list[str]:
    """The definitions of a patch that adds nothing else, if each had a user in the first audited stack."""
    lines = [line for line in code_lines(lines_in(patch.hunks)) if not (line.is_test or line.is_incidental)]
    names = _only_definitions(lines)
    if not (facts.bumps and names):
        return []
    suffixes = {suffix for line in lines for suffix in kindred_suffixes(line.file)}
    now, then = (
        occurrences(facts.repo, stack.tip.commit, names, suffixes=suffixes)
        for stack in (facts.stack, facts.bumps[0].source)
    )
    own = word_counts(b"\n".join(line.text for line in lines_in(patch.hunks)))
    if all(now[name].total() == own[name] < then[name].total() for name in names):
        return sorted(map(as_name, names))
    return []


def _opens_its_scope(code: bytes, scope: tuple[str, ...]) -> bool:
    return bool(scope) and scope[-1].encode() in code.partition(b"(")[0]


def _fold(facts: Facts, number: int, live: tuple[Clash, ...]) -> Advice | None:
    patch, earlier = facts.patches[number], facts.patches[:number]
    lines = code_lines(lines_in(patch.hunks))
    # A patch that mostly adds is a feature of its own, wherever it stands.
    if not earlier or len(added_lines(lines)) > 2 * len(removed_lines(lines)) + _FEW_LINES:
        return None
    owned = _owners(facts.repo, [other.commit.oid for other in earlier], patch)
    if not owned or sum(map(bool, owned)) < _MOSTLY * len(owned):
        return None
    # What is local must not go upstream inside another patch, nor be dropped with it.
    for other in earlier:
        if other.commit.oid in owned and _fate_upstream(facts, other) != _fate_upstream(facts, patch):
            return None
    names = {other.commit.oid: other.name for other in earlier}
    owners = [names[oid] for oid, _ in Counter(filter(None, owned)).most_common()]
    evidence = f"it {'only' if all(owned) else 'mostly'} mends lines of {some(owners)}"
    into = f" --into {owners[0]}" if len(owners) == 1 else ""
    return Advice("fold", patch.name, evidence, f"patchstack fold {patch.name}{into}", live)


def _fate_upstream(facts: Facts, patch: Carried) -> Standing | None:
    standing = facts.standings.get(patch.step.id)
    return standing if standing and standing.status != "pending" else None


def _owners(repo: Repo, earlier: Sequence[Oid], patch: Carried) -> list[Oid | None]:
    """For each hunk, the latest earlier patch that wrote its lines."""

    def find() -> list[Oid | None]:
        parts = Owners(repo, list(map(repo.commit, earlier))).parts(
            repo.parent_tree(patch.commit), patch.commit.tree
        )
        return [next(iter(part.owners), None) for part in parts]

    return cache_of(repo).remembered(("owners", earlier[0], patch.commit.oid), list[Oid | None], find)


def _send(facts: Facts, merger: Merger, patch: Carried, live: tuple[Clash, ...]) -> Advice | None:
    size = len([line for line in lines_in(patch.hunks) if not line.is_test])
    keeps_conflicting = live and cost(live).bumps >= min(2, len(facts.bumps))
    if not keeps_conflicting or size > _LARGEST_SENT or _is_local_or_sent(facts, patch):
        return None
    for onto in {facts.stack.base.commit, facts.main.commit}:
        if not picked_together(merger, [patch.commit], onto):
            return None
    main = facts.main.ref
    evidence = f"it keeps conflicting, changes {counted(size, 'line')}, and applies by itself to {main}"
    words = ["patchstack", "extract", patch.name, "--onto", main, "--branch", f"offer-{patch.name}"]
    return Advice("send", patch.name, evidence, shlex.join(words), live)


def _is_local_or_sent(facts: Facts, patch: Carried) -> bool:
    if standing := facts.standings.get(patch.step.id):
        return standing.status != "pending"
    is_for_ci = all(any(part in hunk.path for part in _ALWAYS_LOCAL) for hunk in patch.hunks)
    return is_for_ci or bool(asks_to_be_dropped(patch.commit))


def _reshapes(facts: Facts, patch: Carried, live: tuple[Clash, ...]) -> Iterator[Advice]:
    """No command can do this, so each gets the one that shows its lines."""
    show = ["git", "show", short(patch.commit.oid)]
    if live and (repeated := _repeated_edit(facts, patch)):
        name, files = repeated
        saved = tuple(spot for spot in live if spot.hunk and name in spot.hunk.base + spot.hunk.upstream)
        if saved:
            evidence = f"it replaces {as_name(name)} in {files} files; change that once, where it is defined"
            yield Advice("reshape", patch.name, evidence, shlex.join([*show, f"-G{as_name(name)}"]), saved)
            live = tuple(spot for spot in live if spot not in saved)
    hot: list[Clash] = []
    for spots in grouped(live, lambda spot: [(spot.path, spot.symbol)]).values():
        causes = {cause for spot in spots for cause in spot.causes}
        if any(spot.by_hand for spot in spots) and (cost(spots).bumps > 1 or len(causes) > 2):
            hot += spots
    if hot:
        places = some(dict.fromkeys(spot.symbol or spot.path for spot in hot))
        evidence = f"upstream keeps rewriting its lines in {places}; move them to a file of the fork's own"
        paths = dict.fromkeys(spot.path for spot in hot)
        yield Advice("reshape", patch.name, evidence, shlex.join([*show, "--", *paths]), tuple(hot))


def _repeated_edit(facts: Facts, patch: Carried) -> tuple[bytes, int] | None:
    """The name that the patch takes out of most files, if those are a good part of all that have it."""
    files = defaultdict(set)
    for hunk in patch.hunks:
        old, new = (set(names_in([line.code for line in lines])) for lines in (hunk.removed, hunk.added))
        for name in old - new:
            files[name].add(hunk.path)
    names = sorted(
        (name for name in files if len(files[name]) >= _MANY_FILES),
        key=lambda name: (-len(files[name]), name),
    )
    suffixes = {suffix for hunk in patch.hunks for suffix in kindred_suffixes(hunk.path)}
    for name, users in holders(facts.repo, facts.stack.base.commit, names, suffixes).items():
        if len(users) <= 3 * len(files[name]):
            return name, len(files[name])
    return None
