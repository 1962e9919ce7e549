"""The lines whose references an answer could break. Following only these keeps the gate quick."""

from collections.abc import Mapping

from stack.conflicts.context import PickContext
from stack.conflicts.draft import Spot
from stack.edits import Proposal, splices_of
from stack.git.diffs import changes
from stack.languages.known import language_of, read_source
from stack.languages.names import written_in
from stack.languages.source import Source
from stack.text import split_lines


def lines_at_stake(
    pick: PickContext, trial: Mapping[Spot, Proposal], texts: Mapping[str, bytes]
) -> dict[str, set[bytes]]:
    """By path and stripped: the fork's lines that are kept, and the uses of what discarded lines defined."""
    kept: dict[str, set[bytes]] = {}
    lost: set[bytes] = set()
    for (path, index), edit in trial.items():
        for splice in (splice for each in edit.files for splice in splices_of(pick.repo, each)):
            kept.setdefault(splice.path, set()).update(_stripped(splice.new) - _stripped(splice.old))
        # A sure answer is right wherever both sides were.
        for hunk in pick.files[path].draft.hunks[index : index + 1] if edit.confidence != "sure" else ():
            result = _stripped(edit.resolution or b"")
            kept.setdefault(path, set()).update(result - _stripped(hunk.upstream))
            for side in (hunk.upstream, hunk.fork):
                added = set(split_lines(side)) - set(split_lines(hunk.base))
                discarded = [
                    line for line in split_lines(side) if line in added and line.strip() not in result
                ]
                lost |= _defined(pick, path, index, side, discarded)
    sources = {path: read_source(path, texts[path]) for path in kept}
    found = {path: _with_their_calls(sources[path], lines) for path, lines in kept.items()}
    for change in changes(pick.repo, pick.onto_tree, pick.merged_tree) if lost else ():
        if change.new and change.new.is_file and language_of(change.path).is_code:
            source = read_source(change.path, texts.get(change.path) or pick.repo.read(change.new.oid))
            using = {source.lines[line].strip() for name in lost for line in source.lines_with(name)}
            theirs = _stripped(pick.repo.read(change.old.oid)) if change.old and change.old.is_file else set()
            found.setdefault(change.path, set()).update(using - theirs)
    return {path: lines for path, lines in found.items() if lines and language_of(path).is_code}


def _stripped(text: bytes) -> set[bytes]:
    return set(filter(None, map(bytes.strip, text.split(b"\n"))))


def _defined(pick: PickContext, path: str, index: int, side: bytes, discarded: list[bytes]) -> set[bytes]:
    """What they set or define, and the function whose parameters they are."""
    if not discarded:
        return set()
    file = pick.files[path]
    source, spans = file.filled("fork" if side == file.draft.hunks[index].fork else "upstream")
    parent = source.parent(spans[index].start)
    is_signature = parent is not None and source.code(parent).rstrip().endswith(b"(")
    name = source.name_of(parent) if parent is not None and is_signature else None
    return written_in(file.language, b"".join(discarded)) | ({name.encode()} if name else set())


def _with_their_calls(source: Source, lines: set[bytes]) -> set[bytes]:
    """A reference stands on the line that opens its call."""
    numbers = (number for number, text in enumerate(source.lines) if text.strip() in lines)
    parents = (parent for number in numbers if (parent := source.parent(number)) is not None)
    return lines | {source.lines[n].strip() for n in parents if source.code(n).rstrip().endswith(b"(")}
