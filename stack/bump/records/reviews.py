"""What people have accepted and rejected, by the id of each decision.

Entries are only ever added, so the reviews of any two clones merge without a conflict.
"""

import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from stack.bump.project import Project
from stack.bump.records.store import seen_ref
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.refs import RefChange, read_ref
from stack.masking import masked
from stack.storage.documents import decode, write_record

_FILE = "reviews.json"


@dataclass(frozen=True)
class Review:
    """It is stored and pushed: a new field needs a default, and is public."""

    key: str
    decision: str
    is_accepted: bool
    overrides: tuple[str, ...] = ()  # the keys of the rejections that whoever accepted had seen


@dataclass(frozen=True)
class Note:
    """It is stored and pushed too. The latest on a decision stands."""

    key: str
    decision: str
    text: str
    time: float


@dataclass(frozen=True)
class Reviews:
    entries: tuple[Review, ...] = ()
    notes: tuple[Note, ...] = ()

    def note_of(self, decision: str) -> str:
        own = [note for note in self.notes if note.decision == decision]
        return max(own, key=lambda note: note.time).text if own else ""

    def is_accepted(self, decision: str) -> bool:
        return any(review.is_accepted and review.decision == decision for review in self.entries)

    def rejections(self, decisions: set[str]) -> list[str]:
        """The keys of those that stand."""
        keys = [
            review.key for review in self.entries if not review.is_accepted and review.decision in decisions
        ]
        return [key for key in keys if not any(key in review.overrides for review in self.entries)]


def acceptance(decision: str, overrides: Iterable[str]) -> Review:
    return Review(uuid.uuid4().hex[:12], decision, True, tuple(overrides))


def rejection(decision: str) -> Review:
    return Review(uuid.uuid4().hex[:12], decision, False)


def note_on(decision: str, text: str) -> Note:
    return Note(uuid.uuid4().hex[:12], decision, masked(text.strip()), time.time())


def load_reviews(project: Project) -> Reviews:
    """This clone's, and those that it has seen published."""
    entries: dict[str, Review] = {}
    notes: dict[str, Note] = {}
    for ref, record in _records(project).items():
        remedy = f"remove it with: {project.git_command('update-ref', '-d', ref)}"
        stored = decode(project.repo.file(record, _FILE), Reviews, f"the reviews in {ref}", remedy)
        entries |= {review.key: review for review in stored.entries}
        notes |= {note.key: note for note in stored.notes}
    return Reviews(tuple(entries.values()), tuple(notes.values()))


def save_reviews(project: Project, new: Iterable[Review] = (), notes: Sequence[Note] = ()) -> RefChange:
    """The record descends from the published one, so that it can be pushed over that."""
    ref, records, added = project.ref("reviews"), _records(project), tuple(new)
    ours, theirs = records.get(ref), records.get(seen_ref(ref))
    if not (added or notes):
        if theirs is None or (ours and is_ancestor(project.repo, theirs, ours)):
            return RefChange(ref, ours, ours)
        if ours is None or is_ancestor(project.repo, ours, theirs):
            return RefChange(ref, ours, theirs)
    known = load_reviews(project)
    reviews = Reviews((*known.entries, *added), (*known.notes, *notes))
    return RefChange(ref, ours, write_record(project.repo, _FILE, reviews, [ours, theirs]))


def _records(project: Project) -> dict[str, Oid]:
    ref = project.ref("reviews")
    return {name: record for name in (ref, seen_ref(ref)) if (record := read_ref(project.repo, name))}
