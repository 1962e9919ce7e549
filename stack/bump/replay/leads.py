"""What helps with each open hunk of a stop: where its code went, suggestions, and the picks still to come."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.records.step import Step
from stack.bump.records.store import load_memory
from stack.bump.replay.advance import earlier_versions
from stack.bump.replay.overlaps import Overlaps
from stack.bump.replay.stop_gate import edit_gate
from stack.conflicts.context import PickContext
from stack.conflicts.draft import Draft, Spot, read_versions, with_texts
from stack.conflicts.records import Conflict, HunkRecord
from stack.conflicts.stop.moved import Move, find_moves
from stack.edits import Proposal
from stack.git.markers import Hunk, render
from stack.git.objects import Oid, is_binary
from stack.git.refs import read_ref
from stack.git.repo import Repo
from stack.storage.cache import cache_of

OpenSpots = Mapping[Spot, tuple[Conflict, HunkRecord | None]]


@dataclass(frozen=True)
class Leads:
    """What takes long to find out about an open hunk, and does not depend on the work tree."""

    move: Move | None
    later_picks: tuple[str, ...]
    suggestions: tuple[Proposal, ...]
    refused: tuple[tuple[Proposal, str], ...]

    def blobs(self) -> Iterator[Oid]:
        for proposal in (*self.suggestions, *(proposal for proposal, _ in self.refused)):
            yield from (edit.after.oid for edit in proposal.files if edit.after and edit.after.is_file)


def leads_of(project: Project, run: Run, stop: Stop, context: PickContext, spots: OpenSpots) -> list[Leads]:
    repo, pick = project.repo, run.pick(stop.picks[0])
    earlier = earlier_versions(project, [run.pick(name) for name in stop.picks])
    later = [other for other in run.picks if other.outcome == "pending" and other.id not in stop.picks]
    question = (
        (stop.head, stop.change, stop.tree, run.source.stack.base.commit, run.onto.commit, pick.conflicts),
        [commit.oid for commit in earlier],
        [(other.id, other.commit) for other in later],
        read_ref(repo, project.ref("memory")),
        project.manifest.checks.digest,
    )
    leads = cache_of(repo).recall(question, list[Leads])
    # No ref holds a suggestion's files, so git may have pruned them.
    if leads is not None and all(repo.has(blob) for one in leads for blob in one.blobs()):
        return leads
    from stack.conflicts.stop.suggestions import suggest

    moves, overlaps = _moves(repo, stop, pick, spots), Overlaps(repo, context.change, later)
    offers = suggest(context, load_memory(project), moves, earlier, edit_gate(project, run))
    leads = []
    for spot, (conflict, hunk) in spots.items():
        meeting = tuple(other.id for other in overlaps.of(context.files[conflict.path], hunk))
        leads.append(
            Leads(moves[spot], meeting, tuple(offers.suggestions[spot]), tuple(offers.refused[spot]))
        )
    cache_of(repo).keep(question, leads)
    return leads


def open_spots(drafts: Sequence[Draft]) -> OpenSpots:
    """Each open hunk, and at index 0 each conflict that has no hunks."""
    spots: dict[Spot, tuple[Conflict, HunkRecord | None]] = {}
    for draft in drafts:
        if draft.hunks:
            for index in draft.open:
                spots[draft.path, index] = (draft.conflict, draft.hunks[index])
        else:
            spots[draft.path, 0] = (draft.conflict, None)
    return spots


def _moves(repo: Repo, stop: Stop, pick: Step, spots: OpenSpots) -> dict[Spot, Move | None]:
    sides = []
    for conflict, hunk in spots.values():
        if hunk:
            sides.append((conflict.path, hunk.sides))
        else:
            sides.append((conflict.path, _deleted_file(repo, conflict)))
    base_tree = repo.parent_tree(repo.commit(stop.change))
    found = find_moves(repo, base_tree, stop.head, sides, lambda path: _outside_hunks(repo, stop, pick, path))
    return dict(zip(spots, found, strict=True))


def _deleted_file(repo: Repo, conflict: Conflict) -> Hunk:
    """A file that upstream deleted, as one hunk. Other conflicts without markers have no code to follow."""
    files = read_versions(repo, conflict)
    deleted = conflict.kind == "modify-delete" and conflict.upstream is None and not is_binary(files.base)
    return files if deleted else Hunk(b"", b"", b"")


def _outside_hunks(repo: Repo, stop: Stop, pick: Step, path: str) -> bytes:
    """A file of the stop with its open hunks blanked out, since their markers still hold the old code."""
    hunks: tuple[HunkRecord, ...] = ()
    for conflict in pick.conflicts:
        if conflict.path == path and conflict.ended == "open":
            hunks = conflict.hunks
            break
    blanks: list[bytes | None] = []
    for hunk in hunks:
        if hunk.resolver:
            blanks.append(None)
        else:
            blanks.append(b"\n" * render([hunk.sides]).count(b"\n"))
    return with_texts(repo.file(stop.tree, path) or b"", hunks, blanks)
