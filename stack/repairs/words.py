"""A plain rename, learned from the lines in which a commit changed nothing but names."""

from collections.abc import Iterator, Sequence

from stack.checks.findings import Evidence
from stack.git.diffs import Delta, deltas
from stack.git.objects import Oid
from stack.languages.known import read_source
from stack.languages.recipes import Recipe, Replacement
from stack.languages.source import Source, as_name, word
from stack.repairs.broken import BrokenReference, DraftRepair, Grounds, hunk_of
from stack.repairs.meanings import by_meaning
from stack.text import counted, split_lines


def renamed_word(broken: BrokenReference) -> Iterator[DraftRepair]:
    """Never sure: without types, nothing shows that the new name resolves."""
    commit = broken.removing_commit
    if not (commit and broken.language.is_code):
        return
    places = _places(broken)
    if not places:
        return
    votes: dict[bytes, list[Evidence]] = {}
    for new, evidence in _votes(broken, commit):
        votes.setdefault(new, []).append(evidence)
    for new, seen in sorted(votes.items(), key=lambda vote: -len(vote[1])):
        base = broken.tree_check.history.base.snapshot
        paths = {evidence.path for evidence in seen}
        if not any(word(new).search(base.read(path)) for path in paths):
            continue
        name = as_name(new)
        reason = f"{counted(len(seen), 'line')} changed so, but no types were followed"
        grounds = by_meaning(Grounds("likely", reason, (seen[0],), commit), broken.name, name)
        if len(votes) > 1:
            grounds = grounds.at_most("guess", "others got another name")
        recipe = Recipe(tuple(Replacement(start, end, name) for start, end in places))
        yield DraftRepair("renamed", f"Renamed {broken.name} to {name}.", grounds, recipe)


def _places(broken: BrokenReference) -> list[tuple[int, int]]:
    """Where the findings' lines have the name. Empty if they have it more often than it was reported."""
    name = broken.name.encode()
    places = []
    source = read_source(broken.path, broken.text)
    for line in sorted(number - 1 for number in broken.lines):
        offset = sum(map(len, source.lines[:line])) + line
        for token in source.tokens(source.code(line)):
            if token.kind == "name" and token.text == name:
                places.append((offset + token.start, offset + token.start + len(name)))
    if len(places) > len(broken.findings):
        return []
    return places


def _votes(broken: BrokenReference, commit: Oid) -> Iterator[tuple[bytes, Evidence]]:
    name = broken.name.encode()
    for path, old_blob, new_blob in broken.files_changed_by(commit):
        old, new = broken.repo.read(old_blob), broken.repo.read(new_blob)
        if name not in old:
            continue
        before, after = split_lines(old), split_lines(new)
        for line, numbers in _changed_lines(before, deltas(old, new), name):
            new_names: dict[bytes, int] = {}  # each with the first line that has it
            for number in numbers:
                if new_name := _new_name(broken.language, name, line, after[number]):
                    new_names.setdefault(new_name, number)
            if len(new_names) == 1:
                new_name, number = new_names.popitem()
                yield new_name, Evidence(commit, path, number + 1, hunk_of([line], [after[number]]))


def _changed_lines(lines: list[bytes], edits: Sequence[Delta], name: bytes) -> Iterator[tuple[bytes, range]]:
    """Each changed line that had the name, with the new lines that may have taken its place."""
    for start, end, new_start, new_end in edits:
        for line in lines[start:end]:
            if name not in line:
                continue
            if end - start == new_end - new_start:
                number = new_start + lines.index(line, start) - start
                yield line, range(number, number + 1)
            else:
                yield line, range(new_start, new_end)


def _new_name(language: type[Source], name: bytes, old: bytes, new: bytes) -> bytes | None:
    """What a name became, where two lines differ in nothing but names."""
    before = [token for token in language.tokens(old) if token.kind != "comment"]
    after = [token for token in language.tokens(new) if token.kind != "comment"]
    if len(before) != len(after):
        return None
    names = set()
    for was, now in zip(before, after, strict=True):
        if was.text == now.text:
            continue
        if was.kind != "name" or now.kind != "name" or now.text in language.reserved:
            return None
        if was.text == name:
            names.add(now.text)
    return names.pop() if len(names) == 1 else None
