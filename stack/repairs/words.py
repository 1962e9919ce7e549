"""A plain rename, learned from the lines in which a commit changed nothing but names."""

from collections.abc import Iterator

from stack.checks.findings import Evidence
from stack.git.diffs import changes_with_renames, deltas
from stack.git.objects import Oid
from stack.languages.known import language_of
from stack.languages.recipes import Recipe, Replacement
from stack.languages.source import Source, as_name, word
from stack.repairs.breakage import Breakage, DraftFix, Grounds, hunk_of
from stack.repairs.meanings import by_meaning
from stack.text import counted, split_lines


def renamed_word(site: Breakage) -> Iterator[DraftFix]:
    """Never sure: without types, nothing shows that the new name resolves."""
    removal, language = site.findings[0].removed_by, language_of(site.path)
    places = _places(site, language) if removal and language.is_code else []
    if not (removal and places):
        return
    votes: dict[bytes, list[Evidence]] = {}
    for new, evidence in _votes(site, language, removal.commit):
        votes.setdefault(new, []).append(evidence)
    for new, seen in sorted(votes.items(), key=lambda vote: -len(vote[1])):
        base = site.tree_check.history.base.snapshot
        if any(word(new).search(base.read(path)) for path in {each.path for each in seen}):
            reason = f"{counted(len(seen), 'line')} changed so, but no types were followed"
            grounds = by_meaning(
                Grounds("likely", reason, (seen[0],), removal.commit), site.name, as_name(new)
            )
            yield DraftFix(
                "renamed",
                f"Renamed {site.name} to {as_name(new)}.",
                grounds.at_most("guess", "others got another name") if len(votes) > 1 else grounds,
                Recipe(tuple(Replacement(start, end, as_name(new)) for start, end in places)),
            )


def _places(site: Breakage, language: type[Source]) -> list[tuple[int, int]]:
    """Where the findings' lines have the name. Empty if they have it more often than it was reported."""
    text, name, lines = site.text, site.name.encode(), {each.line for each in site.findings}
    starts = [
        token.start
        for token in language.tokens(text)
        if token.kind == "name" and token.text == name and text.count(b"\n", 0, token.start) + 1 in lines
    ]
    return [(start, start + len(name)) for start in starts] if len(starts) <= len(site.findings) else []


def _votes(site: Breakage, language: type[Source], commit: Oid) -> Iterator[tuple[bytes, Evidence]]:
    repo, name = site.repo, site.name.encode()
    for change in changes_with_renames(repo, repo.commit(commit).parents[0], commit):
        if not (change.old and change.new and change.path.endswith(language.suffixes) and change.old.is_file):
            continue
        old, new = repo.read(change.old.oid), repo.read(change.new.oid)
        before, after = split_lines(old), split_lines(new)
        for start, end, new_start, new_end in deltas(old, new) if name in old else ():
            for line in (line for line in before[start:end] if name in line):
                found = [(at, _new_name(language, name, line, after[at])) for at in range(new_start, new_end)]
                if end - start == new_end - new_start:
                    found = [found[before.index(line, start) - start]]
                if len({each for _, each in found if each}) == 1:
                    at, new_name = next((at, each) for at, each in found if each)
                    yield new_name, Evidence(commit, change.path, at + 1, hunk_of([line], [after[at]]))


def _new_name(language: type[Source], name: bytes, old: bytes, new: bytes) -> bytes | None:
    before, after = ([t for t in language.tokens(line) if t.kind != "comment"] for line in (old, new))
    if len(before) != len(after):
        return None
    differing = [(a, b) for a, b in zip(before, after, strict=True) if a.text != b.text]
    names = {b.text for a, b in differing if a.text == name}
    is_plain = all(a.kind == b.kind == "name" and b.text not in language.reserved for a, b in differing)
    return names.pop() if len(names) == 1 and is_plain else None
