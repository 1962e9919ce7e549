"""Looking ahead: where upstream's recent commits meet the lines that the stack touches."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stack.compare.spans import Span
from stack.compare.upstream import between
from stack.git.diffs import Delta, deltas
from stack.git.file_log import Touch, touches_of
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, find_commit


@dataclass(frozen=True)
class Overlap:
    path: str
    commits: tuple[Oid, ...]  # upstream's, newest first
    patches: tuple[str, ...]
    places: int  # how many of the stack's edits they meet


@dataclass(frozen=True)
class Ahead:
    upstream: Range  # the commits that count as recent
    overlaps: tuple[Overlap, ...]  # busiest first


def upstream_head(repo: Repo, remote: str, stack: Range, first_patch: Oid) -> Revision | None:
    """Upstream's main branch, if this clone has one that has gone on from the stack's base."""
    for name in (f"{remote}/HEAD", f"{remote}/main", f"{remote}/master", "main", "master"):
        folder = "remotes" if "/" in name else "heads"
        commit = find_commit(repo, f"refs/{folder}/{name}")
        if (
            commit
            and repo.commit(commit).committed_at >= repo.commit(stack.base.commit).committed_at
            and not is_ancestor(repo, commit, stack.base.commit)
            and not is_ancestor(repo, first_patch, commit)
        ):
            return Revision(name, commit)
    return None


def look_ahead(repo: Repo, base: Oid, patches: Mapping[Oid, str], upstream: Range) -> Ahead:
    """`patches` names the stack's commits, in order, and `base` is what they sit on."""
    head = upstream.tip.commit
    places = {path: spans for path, spans in _places(repo, patches).items() if repo.entry(base, path)}
    names = between(repo, base, head).follow(places)
    logs = between(repo, upstream.base.commit, head).histories(set(names.values()))
    overlaps = []
    for path, spans in places.items():
        if log := logs[names[path]]:
            since = deltas(repo.file(base, path) or b"", repo.file(head, names[path]) or b"")
            if overlap := _overlap(names[path], spans, since, log):
                overlaps.append(overlap)
    overlaps.sort(key=lambda overlap: (-len(overlap.commits), -overlap.places, overlap.path))
    return Ahead(upstream, tuple(overlaps))


def _overlap(
    path: str, spans: Sequence[tuple[str, Span]], since: Sequence[Delta], log: Sequence[Touch]
) -> Overlap | None:
    """`since` leads from the base's version of the file, which has the `spans`, to upstream's latest."""
    patches = []  # one for each span that upstream meets
    involved: set[Oid] = set()
    for patch, span in spans:
        if commits := _commits_meeting(span.forward(since), log):
            patches.append(patch)
            involved.update(commits)
    if not patches:
        return None
    newest_first = tuple(touch.commit for touch in log if touch.commit in involved)
    return Overlap(path, newest_first, tuple(dict.fromkeys(patches)), places=len(patches))


def _places(repo: Repo, patches: Mapping[Oid, str]) -> dict[str, list[tuple[str, Span]]]:
    """For each file, the lines of the base that each patch edits."""
    places: dict[str, list[tuple[str, Span]]] = defaultdict(list)
    earlier: dict[str, list[list[Delta]]] = defaultdict(list)
    for commit, changed in touches_of(repo, map(repo.commit, patches)).items():
        for touch in changed:
            own = [rewrite.edit for rewrite in touch.rewrites]
            for edit in own:
                span = Span(edit.old_start, edit.old_end)
                for before in reversed(earlier[touch.path]):
                    span = span.backward(before)
                places[touch.path].append((patches[commit], span))
            earlier[touch.path].append(own)
    return places


def _commits_meeting(span: Span, log: Sequence[Touch]) -> list[Oid]:
    commits = []
    for touch in log:
        own = [rewrite.edit for rewrite in touch.rewrites]
        if any(span.meets(edit.new_start, edit.new_end) for edit in own):
            commits.append(touch.commit)
        span = span.backward(own)
    return commits
