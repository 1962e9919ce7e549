"""Whose lines a merge's resolution holds.

The commits are picked twice. The first time, one that conflicts only claims the lines by which the merge's
result differs there. The second time it gets those that it wrote, and those that nobody else claims.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from stack.compare.lines import has_words, normalized, text_of
from stack.compare.merges.steps import Changed, changed_lines
from stack.compare.spans import Span
from stack.git.diffs import changes, deltas
from stack.git.markers import Hunk
from stack.git.merge import Merge, Unmerged
from stack.git.objects import FOLDER, Entry, Oid
from stack.git.repo import Repo
from stack.text import split_lines

_DISTINCTIVE = 16  # bytes


class Claims:
    def __init__(self, repo: Repo, target: Oid) -> None:
        self._repo, self._target = repo, target
        self._claims: dict[Changed, set[Oid]] = defaultdict(set)
        self._written: dict[bytes, set[Oid]] = defaultdict(set)  # what conflicted, in whichever file
        self._owners: dict[Changed, Oid] | None = None

    def award(self, reached: Oid) -> bool:
        """End the first round, whose picks led to `reached`. True if a second is worth it."""
        self._owners = {}
        for line in self._missing(reached) if self._claims else ():
            claims = self._claims.get(line, set())
            if len(claims) == 1 and self._written.get(normalized(line.text), set()) <= claims:
                (self._owners[line],) = claims
        return bool(self._claims)

    def unpaid(self, reached: Oid) -> set[Oid]:
        """The commits that have a share in what `reached` still lacks."""
        found: set[Oid] = set()
        for line in self._missing(reached) if self._claims or self._written else ():
            if has_words(line.text) or not line.text:
                found.update(self._claims.get(line, ()))
                found.update(self._written.get(normalized(line.text), ()) if line.comes else ())
        return found

    def _missing(self, reached: Oid) -> list[Changed]:
        files = changes(self._repo, reached, self._target)
        return [*changed_lines(self._repo, files), *(Changed(file.path, True) for file in files)]

    def settle(self, commit: Oid, onto: Oid, merge: Merge) -> Oid:
        """The tree of a pick, with no conflict left in it."""
        edits = {}
        for file in merge.unmerged:
            ours, made, wanted = (self._entry(tree, file.path) for tree in (onto, merge.tree, self._target))
            if self._owners is None:
                self._note_written(commit, file)
            settled: Entry | None
            if file.hunks and made and (text := text_of(self._repo, wanted)):
                settled = Entry(made.mode, self._repo.write("blob", self._lines(commit, file, text)))
            elif file.fork == wanted or (file.fork and wanted and not ours):
                settled = file.fork
            else:
                settled = wanted if self._gets(commit, Changed(file.path, True), False) else ours
            if settled != made:
                edits[file.path] = settled
        return self._repo.edit_tree(merge.tree, edits) if edits else merge.tree

    def _entry(self, tree: Oid, path: str) -> Entry | None:
        entry = self._repo.entry(tree, path)
        return entry if entry and entry.mode != FOLDER else None

    def _note_written(self, commit: Oid, file: Unmerged) -> None:
        old, new = (set(split_lines(text_of(self._repo, side) or b"")) for side in (file.base, file.fork))
        for text in map(normalized, new - old):
            if len(text) >= _DISTINCTIVE:
                self._written[text].add(commit)

    def _gets(self, commit: Oid, line: Changed, wrote: bool) -> bool:
        if self._owners is None:
            self._claims[line].add(commit)
            return False
        return wrote or self._owners.get(line) == commit

    def _lines(self, commit: Oid, file: Unmerged, target: bytes) -> bytes:
        """The file with our side of each hunk, and the commit's share of what the target has there."""
        lines: list[bytes] = []
        spans = []
        for segment in file.segments:
            start = len(lines)
            lines += split_lines(segment.upstream if isinstance(segment, Hunk) else segment)
            spans += [Span(start, len(lines))] * isinstance(segment, Hunk)
        own = Counter(line for hunk in file.hunks for line in split_lines(hunk.fork))
        own.subtract(line for hunk in file.hunks for line in split_lines(hunk.base))
        wanted = split_lines(target)

        def share(texts: Sequence[bytes], comes: bool) -> list[bool]:
            """A blank line or a bracket goes with the line before it."""
            telling = [has_words(text) for text in texts]
            telling = telling if any(telling) else [True] * len(texts)
            answers = {
                at: self._gets(commit, Changed(file.path, comes, text), own[text] * (1 if comes else -1) > 0)
                for at, text in enumerate(texts)
                if telling[at]
            }
            last = next(iter(answers.values()), False)
            return [last := answers.get(at, last) for at in range(len(texts))]

        for delta in reversed(deltas(b"".join(lines), target)):
            if not any(span.meets(delta.old_start, delta.old_end) for span in spans):
                continue
            old, new = lines[delta.old_start : delta.old_end], wanted[delta.new_start : delta.new_end]
            if not new:
                kept = [text for text, goes in zip(old, share(old, False), strict=True) if not goes]
                lines[delta.old_start : delta.old_end] = kept
            elif taken := [text for text, comes in zip(new, share(new, True), strict=True) if comes]:
                lines[delta.old_start : delta.old_end] = taken
        return b"".join(lines)
