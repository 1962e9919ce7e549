"""What people decided at earlier conflicts, kept as a commit so that it survives gc and can be pushed."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from stack.conflicts.records import MEMORY, Conflict, HunkRecord
from stack.git.history import is_ancestor
from stack.git.objects import FILE, Entry, Oid
from stack.git.repo import Repo
from stack.storage.documents import decode, encode

_INDEX = "memory.json"


@dataclass(frozen=True)
class Resolution:
    """One entry: how a person resolved one file."""

    key: str
    patch: str
    conflict: Conflict
    revision: int  # a logical clock: of two entries with one key, the higher is the later


def conflict_key(conflict: Conflict) -> str:
    """Equal for conflicts that pose the same question. Lines, context and marker labels play no part."""
    parts = [os.fsencode(conflict.path)]
    if conflict.is_textual:
        for hunk in conflict.hunks:
            parts += [hunk.upstream, hunk.base, hunk.fork]
    else:
        parts += [" ".join(side or ()).encode() for side in (conflict.base, conflict.upstream, conflict.fork)]
    return hashlib.sha256(b"".join(b"%d:%s" % (len(part), part) for part in parts)).hexdigest()[:12]


def scopes_of(conflict: Conflict) -> list[str | None]:
    return [hunk.symbol for hunk in conflict.hunks]


def decided_hunks(conflict: Conflict) -> list[HunkRecord]:
    """The hunks that a person decided, this time or earlier."""
    return [hunk for hunk in conflict.hunks if hunk.resolver in (None, MEMORY)]


class Memory:
    def __init__(self, repo: Repo) -> None:
        self._repo = repo
        self._entries: dict[str, Resolution] = {}
        # Kept with their revisions, so that a colleague's older copy does not bring them back.
        self._forgotten: dict[str, int] = {}
        self._parents: list[Oid] = []
        self._changed = False

    @classmethod
    def load(cls, repo: Repo, commit: Oid | None) -> Self:
        memory = cls(repo)
        if commit:
            what = f"the memory of resolutions in commit {commit}"
            remedy = "start it afresh with: patchstack forget --all"
            stored = decode(repo.file(commit, _INDEX), _Stored, what, remedy)
            memory._entries = {entry.key: entry for entry in stored.lessons}
            memory._forgotten = stored.forgotten
            memory._parents = [commit]
        return memory

    @property
    def entries(self) -> list[Resolution]:
        """Newest first."""
        return sorted(self._entries.values(), key=lambda entry: (-entry.revision, entry.conflict.path))

    def learn(self, patch_id: str, conflicts: Iterable[Conflict]) -> None:
        """Remember the conflicts that a person resolved."""
        revision = self._next_revision()
        for conflict in conflicts:
            if conflict.ended == "manual":
                self._put(Resolution(self.key_of(conflict), patch_id, conflict, revision))

    def key_of(self, conflict: Conflict) -> str:
        """The same hunks in other functions are another question, and get an entry of their own."""
        key = conflict_key(conflict)
        scoped = hashlib.sha256(ascii((key, scopes_of(conflict))).encode()).hexdigest()[:12]
        is_taken = key in self._entries and scopes_of(self._entries[key].conflict) != scopes_of(conflict)
        return scoped if is_taken or scoped in self._entries else key

    def take_back(self, before: "Memory", after: "Memory") -> None:
        """Undo what led from `before` to `after`, in a new revision, so no colleague's copy redoes it."""
        revision = self._next_revision()
        for key, entry in after._entries.items():
            earlier = before._entries.get(key)
            if earlier != entry and key in self._entries and self._entries[key].conflict == entry.conflict:
                if earlier:
                    self._put(replace(earlier, revision=revision))
                else:
                    self._drop(key, revision)

    def knows(self, conflict: Conflict) -> bool:
        """Whether all that a person decided in a resolved conflict is still remembered, and not corrected."""
        if not conflict.by_hand:
            return True
        own_key = self.key_of(conflict)
        keys: Sequence[str] = (own_key,)
        if conflict.ended == "reused" and conflict.remembered and own_key not in self._entries:
            keys = conflict.remembered
        if not all(key in self._entries for key in keys):
            return False
        remembered = [self._entries[key].conflict for key in keys]
        if not conflict.is_textual:
            return all(earlier.result == conflict.result for earlier in remembered)
        answers = set()
        for earlier in remembered:
            answers |= {(hunk.sides, hunk.resolution) for hunk in earlier.hunks}
        return all((hunk.sides, hunk.resolution) in answers for hunk in decided_hunks(conflict))

    def forget(self, keys: Iterable[str]) -> list[Resolution]:
        """Remove these entries, and any other that would answer one of their hunks in their place."""
        named = set(keys)
        questions = set()
        for key in named:
            questions |= _questions(self._entries[key])
        removed = [entry for entry in self.entries if entry.key in named or questions & _questions(entry)]
        revision = self._next_revision()
        for entry in removed:
            self._drop(entry.key, revision)
        return removed

    def absorb(self, other: "Memory") -> None:
        """Take in a colleague's memory. For each key the higher revision wins, and ours in a tie."""
        for entry in other._entries.values():
            if entry.revision > self._revision_of(entry.key):
                self._put(entry)
        for key, revision in other._forgotten.items():
            if revision > self._revision_of(key):
                self._drop(key, revision)
        for theirs in other._parents:
            if not any(is_ancestor(self._repo, theirs, ours) for ours in self._parents):
                self._parents = [ours for ours in self._parents if not is_ancestor(self._repo, ours, theirs)]
                self._parents.append(theirs)

    def save(self) -> Oid | None:
        """The commit that holds this memory. It descends from its sources, so a push needs no force."""
        if self._changed or len(self._parents) > 1:
            tree = self._write_tree()
            if [self._repo.commit(parent).tree for parent in self._parents] != [tree]:
                commit = self._repo.write_internal_commit(tree, self._parents, b"patchstack memory\n")
                self._parents = [commit]
            self._changed = False
        return self._parents[0] if self._parents else None

    def _put(self, entry: Resolution) -> None:
        self._entries[entry.key] = entry
        self._forgotten.pop(entry.key, None)
        self._changed = True

    def _drop(self, key: str, revision: int) -> None:
        self._entries.pop(key, None)
        self._forgotten[key] = revision
        self._changed = True

    def _revision_of(self, key: str) -> int:
        return self._entries[key].revision if key in self._entries else self._forgotten.get(key, 0)

    def _next_revision(self) -> int:
        return 1 + max(map(self._revision_of, [*self._entries, *self._forgotten]), default=0)

    def _write_tree(self) -> Oid:
        repo = self._repo
        entries = [self._entries[key] for key in sorted(self._entries)]
        stored = _Stored(entries, dict(sorted(self._forgotten.items())))
        files = {_INDEX: Entry(FILE, repo.write("blob", encode(stored)))}
        for entry in self._entries.values():
            for oid in entry.conflict.blobs:
                files[f"blobs/{oid}"] = Entry(FILE, oid)
        return repo.edit_tree(repo.empty_tree, files)


def _questions(entry: Resolution) -> set[tuple[str, object]]:
    return {(entry.conflict.path, (hunk.symbol, hunk.sides)) for hunk in decided_hunks(entry.conflict)}


@dataclass(frozen=True)
class _Stored:
    lessons: list[Resolution]  # the entries; stored memories have them under this name
    forgotten: dict[str, int]
