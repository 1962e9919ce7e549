"""The lines whose references an answer could break. Following only these keeps the gate quick."""

from collections.abc import Iterator, Mapping

from stack.conflicts.context import HunkContext, PickContext
from stack.conflicts.draft import Spot
from stack.edits import Proposal, splices_of
from stack.git.diffs import changes
from stack.languages.known import language_of, read_source
from stack.languages.names import written_in
from stack.languages.source import Source
from stack.text import split_lines


def lines_at_stake(
    pick: PickContext, answers: Mapping[Spot, Proposal], texts: Mapping[str, bytes]
) -> dict[str, set[bytes]]:
    """By path and stripped: the fork's lines that are kept, and the uses of what discarded lines defined."""
    kept: dict[str, set[bytes]] = {}
    lost_names: set[bytes] = set()
    for (path, index), answer in answers.items():
        for edit in answer.files:
            for splice in splices_of(pick.repo, edit):
                kept.setdefault(splice.path, set()).update(_stripped(splice.new) - _stripped(splice.old))
        # A sure answer is right wherever both sides were.
        if answer.confidence != "sure" and index < len(pick.files[path].draft.hunks):
            context = pick.hunk_at((path, index))
            result = _stripped(answer.resolution or b"")
            kept.setdefault(path, set()).update(result - _stripped(context.hunk.upstream))
            lost_names |= _lost_names(context, context.hunk.upstream, result)
            lost_names |= _lost_names(context, context.hunk.fork, result)
    found = {path: _with_their_calls(read_source(path, texts[path]), lines) for path, lines in kept.items()}
    if lost_names:
        for path, lines in _forks_uses(pick, texts, lost_names):
            found.setdefault(path, set()).update(lines)
    return {path: lines for path, lines in found.items() if lines and language_of(path).is_code}


def _forks_uses(
    pick: PickContext, texts: Mapping[str, bytes], names: set[bytes]
) -> Iterator[tuple[str, set[bytes]]]:
    """For each file that the pick changes, its own lines that have one of the names."""
    for change in changes(pick.repo, pick.onto_tree, pick.merged_tree):
        if not (change.new and change.new.is_file and language_of(change.path).is_code):
            continue
        source = read_source(change.path, texts.get(change.path) or pick.repo.read(change.new.oid))
        using = set()
        for name in names:
            using |= {source.lines[line].strip() for line in source.lines_with(name)}
        yield change.path, using - _stripped(pick.repo.content(change.old))


def _stripped(text: bytes) -> set[bytes]:
    return set(filter(None, map(bytes.strip, text.split(b"\n"))))


def _lost_names(context: HunkContext, side: bytes, result: set[bytes]) -> set[bytes]:
    """What the side's discarded lines set or define, and the function whose parameters they are."""
    added = set(split_lines(side)) - set(split_lines(context.hunk.base))
    discarded = [line for line in split_lines(side) if line in added and line.strip() not in result]
    if not discarded:
        return set()
    names = written_in(context.file.language, b"".join(discarded))
    source, lines = context.within("fork" if side == context.hunk.fork else "upstream")
    opening = _opening_line(source, lines.start)
    if opening is not None and (function := source.name_of(opening)):
        names.add(function.encode())
    return names


def _with_their_calls(source: Source, lines: set[bytes]) -> set[bytes]:
    """A reference stands on the line that opens its call."""
    found = set(lines)
    for number, text in enumerate(source.lines):
        if text.strip() in lines and (opening := _opening_line(source, number)) is not None:
            found.add(source.lines[opening].strip())
    return found


def _opening_line(source: Source, line: int) -> int | None:
    """The line that opens the round bracket around a line."""
    parent = source.parent(line)
    if parent is not None and source.code(parent).rstrip().endswith(b"("):
        return parent
    return None
