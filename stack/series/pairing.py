"""Which of a folder's patches each commit is. The files need not apply, so only their text is compared."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence

from stack.git.objects import Commit
from stack.series.description import describe, exported_id
from stack.series.diff_writer import FileChange
from stack.series.model import PatchFile
from stack.text import bare_subject, decode, split_lines


def pair_up(
    commits: Mapping[str, Commit], changes: Mapping[str, Sequence[FileChange]], patches: Sequence[PatchFile]
) -> dict[str, int]:
    """From a commit's id to the position of its patch."""
    ours, theirs = {}, {}
    for name, commit in commits.items():
        change = _net_lines(map(split_lines, change.contents) for change in changes[name])
        paths = {change.path for change in changes[name]}
        ours[name] = list(_traits(name, commit.message, commit.author.rpartition(b"> ")[2], change, paths))
    for number, patch in enumerate(patches):
        said = describe(patch)
        change = _net_lines((hunk.old, hunk.new) for diff in patch.diffs for hunk in diff.hunks)
        paths = {diff.path for diff in (*patch.diffs, *patch.unstripped)}
        theirs[number] = list(_traits(exported_id(patch), said.message, said.moment, change, paths))
    pairs: dict[str, int] = {}
    for rank in range(len(next(iter(ours.values()), ()))):
        for name, traits in ours.items():
            alike = (number for number, other in theirs.items() if traits[rank] & other[rank])
            if name not in pairs and (found := next(alike, None)) is not None:
                pairs[name] = found
                del theirs[found]
    return pairs


def _net_lines(versions: Iterable[Iterable[Sequence[bytes]]]) -> Hashable:
    """How often each line is gained or lost, over pairs of old and new lines."""
    lines: Counter[bytes] = Counter()
    for old, new in versions:
        lines.update(new)
        lines.subtract(old)
    return frozenset(item for item in lines.items() if item[1])


def _traits(
    name: str | None, message: bytes, moment: bytes | None, change: Hashable, paths: set[str]
) -> Iterator[set[Hashable]]:
    """Sets that two versions of a patch have something of in common, the most telling first."""
    subject = bare_subject(decode(message).partition("\n")[0])
    yield {(message, change, path) for path in paths}
    yield {name} if name else set()
    yield {(message, path) for path in paths}
    yield {(change, path) for path in paths if change}
    yield {(subject, path) for path in paths}
    yield {message}
    yield {(moment, path) for path in paths if moment}
