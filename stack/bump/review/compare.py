"""Finding a candidate's decisions from its content.

Whatever differs from git's own merge of production onto the new base was decided by somebody. The records
only say by whom. What they do not explain waits for review, so no route, clone or branch name gets round it.
"""

import posixpath
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from stack.bump.project import Project
from stack.bump.records.reviews import load_reviews
from stack.bump.records.run import Run
from stack.bump.replay.sources import maker_of
from stack.bump.review.decision import CHECK, GIT, PERSON, STATES, UNKNOWN, Decision, Decisions
from stack.bump.review.differences import Differ, Difference, content_id, ids_of
from stack.bump.review.recorded import Recorded, notes_of
from stack.checks.findings import Finding
from stack.compare.lines import has_words
from stack.git.diffs import changed_paths
from stack.git.history import first_parent_commits
from stack.git.markers import marker_lines
from stack.git.merge import Merger
from stack.git.objects import Oid
from stack.git.process import version
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision
from stack.rules import Rule
from stack.storage.cache import cache_of


def find_decisions(project: Project, run: Run) -> Decisions:
    """At a stop there is no candidate to compare, so the record's decisions so far stand in."""
    finder = _Finder(project)
    recorded = finder.recorded(run, {})
    if run.stop:
        found = _with_losses([part.reviewed(finder.reviews) for part in recorded.edits()])
    else:
        found = [decision for decision in finder.of_run(run, {}) if decision.kind != "drop"]
    doubts = [doubt.reviewed(finder.reviews) for doubt in _doubts(project, run)]
    return Decisions((*found, *doubts, *recorded.intents()))


def decisions_of_stack(project: Project, stack: Range) -> Decisions:
    """For a stack that may have been made by hand, or in another clone."""
    return Decisions(tuple(_Finder(project).of_stack(stack, project.production(), {})))


def _doubts(project: Project, run: Run) -> list[Decision]:
    """One for each rule and file."""
    if not run.is_checked(project.manifest.checks):
        return []
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in run.checks.doubts:
        groups.setdefault((finding.rule, finding.path), []).append(finding)
    picks = {test.failure.id: test.pick for test in run.checks.tests}
    doubts = []
    for (rule, path), findings in groups.items():
        first = findings[0]
        symbols = sorted({finding.symbol for finding in findings})
        if rule == Rule.NOT_CHECKED:
            symbols.append(run.onto.commit)  # each release may break it anew
        name = content_id("doubt", str(rule), path, symbols)
        pick = run.ids_by_commit.get(first.commit) if first.commit else picks.get(first.symbol)
        evidence = first.message + (f"; and {len(findings) - 1} more" if findings[1:] else "")
        doubts.append(
            Decision(
                name, "doubt", CHECK, "pending", run.branch, pick, evidence=evidence, findings=tuple(findings)
            )
        )
    return doubts


class _Finder:
    def __init__(self, project: Project) -> None:
        self._project, self._repo = project, project.repo
        self.reviews = load_reviews(project)
        self._on_the_way: set[Oid] = set()

    def recorded(self, run: Run, later_notes: Mapping[str, str]) -> Recorded:
        differ = Differ(self._repo, run.production.base.commit, run.production.tip.commit)
        return Recorded(self._project, run, differ, notes_of(run) | dict(later_notes))

    def of_run(self, run: Run, later_notes: Mapping[str, str]) -> list[Decision]:
        self._on_the_way.add(run.head)
        differences = _differences(self._repo, run.production, run.candidate)
        if not differences:
            return []
        recorded = self.recorded(run, later_notes)
        parts = [part.reviewed(self.reviews) for part in recorded.edits()] + recorded.dropped_lines()
        if run.source.kind != "production":
            parts += self.of_stack(run.source.stack, run.production, notes_of(run) | dict(later_notes))
        return self._explained(run.production, run.candidate, differences, parts, run)

    def of_stack(self, stack: Range, production: Range, later_notes: Mapping[str, str]) -> list[Decision]:
        run = maker_of(self._project, stack)
        is_circle = run and run.head in self._on_the_way and run.source.stack.tip.commit in self._on_the_way
        if run and not is_circle:
            return self.of_run(run, later_notes)
        return self._explained(production, stack, _differences(self._repo, production, stack), [], None)

    def _explained(
        self,
        production: Range,
        stack: Range,
        differences: Sequence[Difference],
        parts: list[Decision],
        run: Run | None,
    ) -> list[Decision]:
        matched = _match(self._repo, stack, differences, parts)
        open_paths = {
            d.path for d, own in zip(differences, matched, strict=True) if not _is_explained(d, own)
        }
        by_git = _left_by_picking(self._repo, production, stack.base, open_paths)
        decisions = []
        for name, difference, own in zip(ids_of(differences), differences, matched, strict=True):
            if not _is_explained(difference, own):
                own = [*own, _unrecorded(name, difference, stack, difference.content in by_git)]
            decisions.append(_combined(name, difference, own))
        decisions = [decision.reviewed(self.reviews) for decision in _with_losses(decisions)]
        return [replace(d, pick=d.pick or _last_to_change(self._repo, run, d.path)) for d in decisions]


def _differences(repo: Repo, production: Range, stack: Range) -> list[Difference]:
    ends = (production.base.commit, stack.base.commit, production.tip.commit, stack.tip.commit)
    old_base, new_base, fork, result = (repo.commit(commit).tree for commit in ends)

    def compare() -> list[Difference]:
        with Merger(repo) as merger:
            return Differ(repo, old_base, fork).from_merge(merger.merge(old_base, new_base, fork), result)

    return _remembered(repo, ("differences", old_base, new_base, fork, result), compare)


def _remembered(repo: Repo, question: object, work: Callable[[], list[Difference]]) -> list[Difference]:
    """For what rests on git's merges."""
    how_git_merges = version(), repo.settings(r"^(merge|diff)\.")
    return cache_of(repo).remembered((question, how_git_merges), list[Difference], work)


def _left_by_picking(
    repo: Repo, production: Range, base: Revision, paths: set[str]
) -> list[tuple[object, ...]]:
    """The content of the differences in these files that git itself makes, picking one patch at a time."""
    if not paths:
        return []
    question = ("picked", production.base.commit, production.tip.commit, base.commit, sorted(paths))
    found = _remembered(repo, question, lambda: _made_by_picking(repo, production, base, paths))
    return [difference.content for difference in found]


def _made_by_picking(repo: Repo, production: Range, base: Revision, paths: set[str]) -> list[Difference]:
    names = set(map(posixpath.basename, paths))
    tree = repo.commit(base.commit).tree
    undecided: set[str] = set()
    with Merger(repo) as merger:
        for commit in first_parent_commits(repo, production.base.commit, production.tip.commit):
            if not names.isdisjoint(map(posixpath.basename, changed_paths(repo, commit))):
                merge = merger.pick(commit, tree)
                tree = merge.tree
                # Any other conflict leaves markers, which no candidate has.
                undecided.update(file.path for file in merge.unmerged if not file.segments)
    picked = Range(base, Revision("", repo.write_internal_commit(tree, [base.commit])))
    found = []
    for difference in _differences(repo, production, picked):
        if difference.path in paths - undecided and not marker_lines(difference.result):
            found.append(difference)
    return found


def _sharing_a_line(
    repo: Repo, stack: Range, differences: Sequence[Difference], parts: Sequence[Decision]
) -> list[list[Decision]]:
    by_path: dict[str, list[Decision]] = {}
    for part in parts:
        by_path.setdefault(part.path, []).append(part)
    # Upstream may have renamed a file since a part was made in it.
    homeless = [part for part in parts if not repo.entry(stack.tip.commit, part.path)]
    sharing = []
    for difference in differences:
        lines = difference.lines
        found = [part for part in by_path.get(difference.path, ()) if lines & part.lines]
        if not _is_explained(difference, found):
            found += [part for part in homeless if part.path != difference.path and lines & part.lines]
        sharing.append(found)
    return sharing


def _match(
    repo: Repo, stack: Range, differences: Sequence[Difference], parts: Sequence[Decision]
) -> list[list[Decision]]:
    """For each difference, the parts that made it."""
    sharing = _sharing_a_line(repo, stack, differences, parts)
    matched = [_nearest(difference, found) for difference, found in zip(differences, sharing, strict=True)]
    # A guess is never passed over for being in another function, unless it has been found there.
    placed = {id(part) for found in matched for part in found}
    for own, found in zip(matched, sharing, strict=True):
        own += [part for part in found if part.waits and id(part) not in placed]
    for part in parts:
        if part.waits and part.is_guess and (moved := _moved_lines(repo, stack, part)):
            for own, difference in zip(matched, differences, strict=True):
                if not moved.isdisjoint(_written(difference)) and part not in own:
                    own.append(part)
    return matched


def _moved_lines(repo: Repo, stack: Range, part: Decision) -> set[bytes]:
    """Those that it wrote, and that its file has no longer. Somebody may have carried them elsewhere."""
    assert part.difference
    return _written(part.difference) - _stripped(repo.file(stack.tip.commit, part.path) or b"")


def _written(difference: Difference) -> set[bytes]:
    """The lines of the result that neither side has there."""
    sides = difference.sides
    return set(
        filter(has_words, _stripped(difference.result) - _stripped(sides.upstream) - _stripped(sides.fork))
    )


def _nearest(difference: Difference, parts: list[Decision]) -> list[Decision]:
    """A common line may stand in several functions. Those in this one are preferred, if they are enough."""
    near = []
    for part in parts:
        assert part.difference
        if part.difference.is_whole_file or part.difference.symbol == difference.symbol:
            near.append(part)
    return near if _is_explained(difference, near) else list(parts)


def _is_explained(difference: Difference, parts: Iterable[Decision]) -> bool:
    known = [part.lines for part in parts]
    return bool(known) and difference.unexplained_by_the_sides <= set[bytes]().union(*known)


def _unrecorded(name: str, difference: Difference, stack: Range, is_by_git: bool) -> Decision:
    decision = Decision(
        name, "edit", UNKNOWN, "pending", stack.tip.ref, None, None, difference, may_lose=True
    )
    if is_by_git:
        return replace(
            decision, by=GIT, state="sure", evidence="git makes this when it picks one patch at a time"
        )
    return replace(decision, evidence="no record in this clone says who made this", is_guess=True)


def _combined(name: str, difference: Difference, parts: Sequence[Decision]) -> Decision:
    """It is as good as its worst part, which also speaks for it."""
    lead = max(
        parts,
        key=lambda part: (STATES.index(part.state), part.by != UNKNOWN, part.kind != "drop", part.is_guess),
    )
    is_guess = any(part.is_guess for part in parts)
    # Whether a rejection still stands is asked again of the whole.
    state = "pending" if lead.waits else lead.state
    return replace(
        lead, id=name, state=state, difference=difference, is_guess=is_guess, parts=tuple(parts), note=""
    )


def _with_losses(decisions: Sequence[Decision]) -> list[Decision]:
    """A person's own work needs no review, unless it throws lines away and has no note."""
    written: set[bytes] = set()
    for decision in decisions:
        assert decision.difference
        written |= _written(decision.difference)
    return [_with_loss(decision, written) for decision in decisions]


def _with_loss(decision: Decision, written: set[bytes]) -> Decision:
    assert decision.difference
    decision = replace(decision, lost=tuple(decision.difference.lost_lines(written)))
    if decision.waits:
        return decision
    unvouched = set(decision.lost)
    for part in decision.parts:
        if part.kind == "drop":
            unvouched -= part.lines
    for part in decision.parts or [decision]:
        if part.by == PERSON and not part.may_lose and not unvouched.isdisjoint(part.lines):
            blamed = replace(
                decision, kind=part.kind, by=PERSON, pick=part.pick, step=part.step, branch=part.branch
            )
            return replace(blamed, state="pending", evidence="", may_lose=False)
    return decision


def _stripped(text: bytes) -> set[bytes]:
    return {line.strip() for line in text.splitlines()}


def _last_to_change(repo: Repo, run: Run | None, path: str) -> str | None:
    if run is None:
        return None
    for oid, name in reversed(run.ids_by_commit.items()):
        commit = repo.commit(oid)
        if repo.entry(commit.tree, path) != repo.entry(repo.parent_tree(commit), path):
            return name
    return None
