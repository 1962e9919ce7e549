"""The patches of the stack as it is now, and which past conflicts were about lines that they still have."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from stack.bump.records.step import Step
from stack.compare.lines import DiffHunk, added_lines, has_words, lines_in, normalized, words, words_in
from stack.compare.stacks import read_commit
from stack.compare.upstream import Upstream
from stack.compare.wordings import are_alike
from stack.git.objects import Commit
from stack.git.repo import Repo
from stack.hotspots.spots import Clash

_TELLING = 16  # characters of a line that shows the same change in any file


@dataclass
class Carried:
    repo: Repo
    name: str
    step: Step
    commit: Commit
    upstream: Upstream  # from the stack's base to the last release that was audited

    @functools.cached_property
    def hunks(self) -> Sequence[DiffHunk]:
        return read_commit(self.repo, self.commit, str)

    @functools.cached_property
    def _added(self) -> set[bytes]:
        return {line.text for line in added_lines(lines_in(self.hunks))}

    @functools.cached_property
    def _latest_paths(self) -> Mapping[str, str]:
        return self.upstream.follow({hunk.path for hunk in self.hunks})

    def still_has(self, spot: Clash) -> bool:
        """Whether that conflict could come again."""
        if spot.pick.upstream.verdict != "no":
            return False  # upstream was taking this very work in
        here = [hunk for hunk in self.hunks if self._latest_paths[hunk.path] == spot.path]
        if spot.hunk is None:
            return bool(here)
        record = spot.hunk
        theirs = _lines(record.base) | _lines(record.upstream)
        own = (_lines(record.fork) | _lines(record.resolution or b"")) - theirs
        if any(len(line) >= _TELLING for line in own & self._added):
            return True
        if record.resolution == record.upstream:
            return False
        changed = list(map(words_in, own or _lines(record.base) - _lines(record.fork)))
        for line in lines_in(here):
            if record.symbol and ".".join(line.place.scope) == record.symbol:
                return True
            if any(are_alike(words([line]), other) for other in changed):
                return True
        return False


def _lines(text: bytes) -> set[bytes]:
    return {normalized(line) for line in text.split(b"\n") if has_words(line)}
