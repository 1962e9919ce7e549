"""Upstream has a patch, and it went in again."""

from collections.abc import Iterator

from stack.checks.findings import Finding, Removal
from stack.checks.merged.bump import Bump, Versions
from stack.compare.backports import share_made_by
from stack.compare.lines import has_words, normalized
from stack.compare.lookalikes import is_reverted, named_alike
from stack.git.diffs import changed_lines, changes, deltas
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.languages.known import read_source
from stack.rules import Rule
from stack.text import counted, short

_TELLING = 20  # characters
_MOST = 0.5  # of a pick's change


def applied_twice(bump: Bump) -> Iterator[Finding]:
    log, named = bump.upstream.subjects, set()
    for oid, alike in named_alike(bump.upstream, bump.picks).items():
        for original, likeness in alike.items():
            is_same = likeness == "citation"
            if likeness == "subject":
                is_same = share_made_by(bump.repo, original, bump.repo.commit(oid)) >= _MOST
            if is_same and not is_reverted(original, log):
                yield from _of_pick(bump, bump.repo.commit(oid), original)
                named.add(oid)
                break
    for _, unplaced in bump.in_each_file(_repeated_blocks, list[Finding]):
        finding = bump.placed(unplaced)
        if finding.commit not in named:
            yield finding


def _of_pick(bump: Bump, pick: Commit, original: Oid) -> Iterator[Finding]:
    repo, subject = bump.repo, bump.upstream.subjects[original]
    for change in changes(repo, repo.parent_tree(pick), pick.tree)[:1]:
        edits = deltas(bump.text(pick.parents[0], change.path), bump.text(pick.oid, change.path))
        line = edits[0].new_start + 1 if edits else 1
        message = f"the release has this patch already, as {short(original)}, and it went in again"
        symbol = short(original)
        yield Finding(
            "warning",
            Rule.APPLIED_TWICE,
            change.path,
            line,
            symbol,
            message,
            pick.oid,
            removed_by=Removal(original, subject),
        )


def _repeated_blocks(repo: Repo, file: Versions) -> Iterator[Finding]:
    """Lines that the fork adds to a function, to which upstream has now added the same ones."""
    source, upstreams = read_source(file.path, file.tip), read_source(file.path, file.base)
    if not (source.is_code and file.old_base):
        return
    starts: dict[bytes, list[int]] = {}
    added = changed_lines(file.old_base, file.base)
    for line in added:
        starts.setdefault(normalized(upstreams.lines[line]), []).append(line)
    for delta in deltas(file.base, file.tip):
        worded = [line for line in range(delta.new_start, delta.new_end) if has_words(source.lines[line])]
        # A short line alone is often the same by chance.
        is_telling = len(worded) > 1 or any(len(source.code(line).strip()) >= _TELLING for line in worded)
        if delta.old_start != delta.old_end or not is_telling or not any(map(source.runs_in_order, worded)):
            continue
        block = [normalized(line) for line in source.lines[worded[0] : worded[-1] + 1]]
        for start in starts.get(block[0], ()):
            is_same = list(map(normalized, upstreams.lines[start : start + len(block)])) == block
            if is_same and upstreams.place(start) == source.place(worded[0]):
                symbol = source.symbol(worded[0]) or ""
                size = counted(len(block), "line")
                message = f"upstream has added the same {size} to {symbol}, so that runs twice"
                yield Finding.of(Rule.APPLIED_TWICE, file.path, worded[0] + 1, symbol, message)
                break
