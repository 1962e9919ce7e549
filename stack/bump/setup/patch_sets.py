"""How each patch set fares on the releases that it claims, and on the next. No ref or file changes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from stack.bump.records.step import Step
from stack.bump.replay.engine import pick_stack
from stack.compare.upstream import between
from stack.compare.verdicts import judge_picks
from stack.conflicts.memory import Memory
from stack.conflicts.settle import ResolveOptions, Settler
from stack.errors import Refused
from stack.git.objects import Commit, Oid
from stack.git.refs import TAGS, list_refs
from stack.git.repo import Repo
from stack.git.revisions import Revision, resolve
from stack.manifest.patch_sets import PatchSet, PatchSets
from stack.progress import Progress, silent
from stack.series.applying.layout import FolderLayout
from stack.series.applying.staging import DoesNotApply, Staged
from stack.series.commits import TreeSource, patched_tree
from stack.series.format.description import describe
from stack.series.format.listing import read_patches
from stack.series.format.model import PatchFile
from stack.series.rehearsal import refusal_on
from stack.series.releases import TaggedRelease, find_releases, next_releases

Fit = Literal["applies", "replays", "conflicts", "upstream"]

_WORST_FIRST: tuple[Fit, ...] = ("conflicts", "replays", "upstream", "applies")
_EARLIER_RELEASES_TRIED = 10


@dataclass(frozen=True)
class PatchTrial:
    name: str
    result: Fit
    detail: str = ""


@dataclass(frozen=True)
class TagTrial:
    tag: str
    claimed: bool
    covered: bool  # by any entry of the manifest
    patches: tuple[PatchTrial, ...]

    @property
    def result(self) -> Fit:
        return min((patch.result for patch in self.patches), key=_WORST_FIRST.index, default="applies")


@dataclass(frozen=True)
class SetTrial:
    entry: PatchSet
    base: Revision | None  # where all of it applies, and so where its replays start
    tags: tuple[TagTrial, ...]

    @property
    def failures(self) -> list[TagTrial]:
        """The claimed releases on which `patches apply` would not work as meant."""
        return [tag for tag in self.tags if tag.claimed and tag.result != "applies"]

    @property
    def is_untested(self) -> bool:
        return self.entry.folder is not None and not self.tags


def try_patch_sets(
    repo: Repo, sets: PatchSets, notify: Callable[[str], None], progress: Progress = silent
) -> list[SetTrial]:
    releases = find_releases((ref.removeprefix(TAGS) for ref in list_refs(repo, TAGS)), sets)
    covering = {release: sets.covering(release.version) for release in releases}
    trials = []
    for done, entry in enumerate(sets.sets):
        progress("Testing patch sets", done, len(sets.sets))
        patches = read_patches([entry.folder], notify=notify) if entry.folder else []
        claimed = [release for release in releases if covering[release] is entry]
        if not entry.folder or not claimed:
            trials.append(SetTrial(entry, None, ()))
            continue
        following = next_releases(releases, claimed[-1])
        earlier = releases[: releases.index(claimed[0])][-_EARLIER_RELEASES_TRIED:]
        base = _find_base(repo, entry, [*earlier, *claimed], patches)
        commits = _commits(repo, base.commit, patches) if base else []
        tags = []
        for release in (*claimed, *following):
            results = _try_on(repo, _revision(repo, release), patches, commits)
            layout = FolderLayout(sets.subdir, entry.exclude)
            results = _as_applied(results, refusal_on(repo, _revision(repo, release).commit, patches, layout))
            is_covered = covering[release] is not None
            tags.append(TagTrial(release.tag, release in claimed, is_covered, results))
        trials.append(SetTrial(entry, base, tuple(tags)))
    return trials


def _as_applied(trials: tuple[PatchTrial, ...], refusal: Refused | None) -> tuple[PatchTrial, ...]:
    """`patches apply` has the last word on whether the set applies."""
    if refusal is None:
        return tuple(PatchTrial(trial.name, "applies") for trial in trials)
    if any(trial.result != "applies" for trial in trials):
        return trials
    named = next((trial for trial in trials if refusal.message.startswith(trial.name)), trials[0])
    detail = f"{refusal.message.removeprefix(f'{named.name}: ')}; {refusal.hint}"
    return tuple(PatchTrial(trial.name, "conflicts", detail) if trial is named else trial for trial in trials)


def _find_base(
    repo: Repo, entry: PatchSet, releases: Sequence[TaggedRelease], patches: Sequence[PatchFile]
) -> Revision | None:
    """Where all the patches apply: the set's own base, or else the newest such release."""
    bases = [_revision(repo, release) for release in reversed(releases)]
    if entry.base:
        bases.insert(0, resolve(repo, entry.base))
    for base in bases:
        if not _failures(repo, base, patches):
            return base
    return None


def _revision(repo: Repo, release: TaggedRelease) -> Revision:
    return replace(resolve(repo, TAGS + release.tag), ref=release.tag)


def _failures(repo: Repo, onto: Revision, patches: Sequence[PatchFile]) -> dict[int, PatchTrial]:
    """By position, the patches that do not apply as text. Each is tried after those that do."""
    staged = Staged(TreeSource(repo, onto.commit))
    failures = {}
    for number, patch in enumerate(patches):
        try:
            staged.apply(patch)
        except DoesNotApply as error:
            result: Fit = "upstream" if staged.holds(patch) else "conflicts"
            failures[number] = PatchTrial(patch.name, result, error.message.partition(": ")[2])
    return failures


def _commits(repo: Repo, base: Oid, patches: Sequence[PatchFile]) -> list[Commit]:
    """Unlike an import's, these need no identity and no signature."""
    commits = [repo.commit(base)]
    for patch in patches:
        tree = patched_tree(repo, commits[-1].tree, patch)
        oid = repo.write_internal_commit(tree, [commits[-1].oid], describe(patch).message)
        commits.append(repo.commit(oid))
    return commits[1:]


def _try_on(
    repo: Repo, onto: Revision, patches: Sequence[PatchFile], commits: Sequence[Commit]
) -> tuple[PatchTrial, ...]:
    failures = _failures(repo, onto, patches)
    trials = [failures.get(number, PatchTrial(patch.name, "applies")) for number, patch in enumerate(patches)]
    if not commits or commits[0].parents[0] == onto.commit:
        return tuple(trials)
    repo.require_history()
    upstream = between(repo, commits[0].parents[0], onto.commit)
    stack = [Step.of(commit.oid, commit) for commit in commits]
    picks = pick_stack(Settler(upstream, Memory(repo), ResolveOptions()), stack, "foresee", silent).picks
    doubtful = [number for number, pick in enumerate(picks) if number in failures or pick.outcome == "empty"]
    verdicts = judge_picks(upstream, [commits[number] for number in doubtful])
    for number in doubtful:
        pick = picks[number].judged(verdicts[picks[number].commit])
        verdict, paths = pick.upstream, [conflict.path for conflict in pick.open_conflicts]
        if verdict.verdict == "yes":
            trials[number] = replace(trials[number], result="upstream", detail=verdict.evidence[-1])
        elif paths:
            trials[number] = replace(trials[number], result="conflicts", detail=", ".join(paths))
        else:
            resolved = any(conflict.certain for conflict in pick.conflicts)
            how = "its conflicts are resolved automatically" if resolved else "git merges it"
            trials[number] = replace(trials[number], result="replays", detail=how)
    return tuple(trials)
