"""Sharing out the lines of a merge's conflict resolution among the commits that it brought.

The commits are picked twice. The first time, one that conflicts only claims the lines by which the merge's
result differs there. The second time it gets those that it wrote, and those that nobody else claims.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Sequence

from stack.compare.lines import file_entry, has_words, normalized, text_of
from stack.compare.merges.steps import ChangedLine, changed_lines
from stack.compare.spans import Span
from stack.git.diffs import changes, deltas
from stack.git.markers import Hunk
from stack.git.merge import Merge, Unmerged
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.text import split_lines

_DISTINCTIVE = 16  # bytes


class Claims:
    def __init__(self, repo: Repo, target: Oid) -> None:
        self._repo, self._target = repo, target
        self._claims: dict[ChangedLine, set[Oid]] = defaultdict(set)
        self._written: dict[bytes, set[Oid]] = defaultdict(set)  # what conflicted, in whichever file
        self._owners: dict[ChangedLine, Oid] | None = None  # None during the first round

    def award(self, reached: Oid) -> bool:
        """End the first round, whose picks led to the tree `reached`. True if a second is worth it."""
        self._owners = {}
        if not self._claims:
            return False
        for line in self._missing(reached):
            claims = self._claims.get(line, set())
            if len(claims) == 1 and self._written.get(normalized(line.text), set()) <= claims:
                (self._owners[line],) = claims
        return True

    def entangled(self, reached: Oid) -> set[Oid]:
        """The commits that have a share in what the tree `reached` still lacks."""
        if not self._claims and not self._written:
            return set()
        commits: set[Oid] = set()
        for line in self._missing(reached):
            if line.text and not has_words(line.text):
                continue
            commits.update(self._claims.get(line, ()))
            if line.is_added:
                commits.update(self._written.get(normalized(line.text), ()))
        return commits

    def _missing(self, reached: Oid) -> list[ChangedLine]:
        files = changes(self._repo, reached, self._target)
        return [*changed_lines(self._repo, files), *(ChangedLine(file.path, True) for file in files)]

    def settle(self, commit: Oid, onto: Oid, merge: Merge) -> Oid:
        """The tree of a pick, with no conflict left in it."""
        edits = {}
        for file in merge.unmerged:
            if self._owners is None:
                self._note_written(commit, file)
            merged = file_entry(self._repo, merge.tree, file.path)
            settled = self._settle_file(commit, file, file_entry(self._repo, onto, file.path), merged)
            if settled != merged:
                edits[file.path] = settled
        if not edits:
            return merge.tree
        return self._repo.edit_tree(merge.tree, edits)

    def _settle_file(
        self, commit: Oid, file: Unmerged, ours: Entry | None, merged: Entry | None
    ) -> Entry | None:
        wanted = file_entry(self._repo, self._target, file.path)
        if file.hunks and merged and (text := text_of(self._repo, wanted)):
            return Entry(merged.mode, self._repo.write("blob", self._settle_text(commit, file, text)))
        if file.fork == wanted or (file.fork and wanted and not ours):
            return file.fork
        if self._claim(commit, ChangedLine(file.path, True), wrote=False):
            return wanted
        return ours

    def _note_written(self, commit: Oid, file: Unmerged) -> None:
        old = set(split_lines(text_of(self._repo, file.base) or b""))
        new = set(split_lines(text_of(self._repo, file.fork) or b""))
        for text in map(normalized, new - old):
            if len(text) >= _DISTINCTIVE:
                self._written[text].add(commit)

    def _claim(self, commit: Oid, line: ChangedLine, wrote: bool) -> bool:
        """Whether the commit gets the line. The first round only notes the claim."""
        if self._owners is None:
            self._claims[line].add(commit)
            return False
        return wrote or self._owners.get(line) == commit

    def _settle_text(self, commit: Oid, file: Unmerged, target: bytes) -> bytes:
        """The file with our side of each hunk, and the commit's share of what the target has there."""
        lines, conflicts = _our_side(file)
        net: Counter[bytes] = Counter()
        for hunk in file.hunks:
            net.update(split_lines(hunk.fork))
            net.subtract(split_lines(hunk.base))
        added, removed = +net, -net
        wanted = split_lines(target)
        for delta in reversed(deltas(b"".join(lines), target)):
            if not any(span.meets(delta.old_start, delta.old_end) for span in conflicts):
                continue
            place = slice(delta.old_start, delta.old_end)
            if new := wanted[delta.new_start : delta.new_end]:
                taken, _ = self._share_out(commit, file.path, new, added, is_added=True)
                if taken:
                    lines[place] = taken
            else:
                _, kept = self._share_out(commit, file.path, lines[place], removed, is_added=False)
                lines[place] = kept
        return b"".join(lines)

    def _share_out(
        self, commit: Oid, path: str, texts: Sequence[bytes], written: Container[bytes], is_added: bool
    ) -> tuple[list[bytes], list[bytes]]:
        """The lines that the commit gets, and the rest. A blank line or a bracket goes with the one above."""
        telling = [at for at, text in enumerate(texts) if has_words(text)] or range(len(texts))
        answers = {}
        for at in telling:
            answers[at] = self._claim(commit, ChangedLine(path, is_added, texts[at]), texts[at] in written)
        own, rest = [], []
        is_own = next(iter(answers.values()), False)
        for at, text in enumerate(texts):
            is_own = answers.get(at, is_own)
            if is_own:
                own.append(text)
            else:
                rest.append(text)
        return own, rest


def _our_side(file: Unmerged) -> tuple[list[bytes], list[Span]]:
    """The file's lines with our side of each hunk, and where those hunks are."""
    lines: list[bytes] = []
    conflicts = []
    for segment in file.segments:
        if isinstance(segment, Hunk):
            start = len(lines)
            lines += split_lines(segment.upstream)
            conflicts.append(Span(start, len(lines)))
        else:
            lines += split_lines(segment)
    return lines, conflicts
