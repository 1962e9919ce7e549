"""Making the repairs that findings carry."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

from stack.checks.findings import Finding, Fix, LineEdit
from stack.edits import CONFIDENCES, Confidence, FileEdit, is_at_least, rewritten
from stack.git.diffs import deltas
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.languages.python.import_editor import with_imports
from stack.languages.recipes import Recipe
from stack.text import split_lines


@dataclass(frozen=True)
class RepairedFile:
    path: str
    entry: Entry  # as it was
    old: bytes
    new: bytes
    made: Mapping[Fix, Sequence[Finding]]  # each repair, with the findings that it ends

    def edit(self, repo: Repo) -> FileEdit:
        return rewritten(repo, self.path, self.entry, self.new)

    @property
    def findings(self) -> list[Finding]:
        return list(chain.from_iterable(self.made.values()))


def repair_files(
    repo: Repo, commit: Oid, findings: Iterable[Finding], least: Confidence
) -> list[RepairedFile]:
    """A checked commit's files, with every repair of its findings that is at least so confident.

    Of two repairs that clash, the surer is made. Checking the result finds the other anew.
    """
    by_path: dict[str, dict[Fix, list[Finding]]] = {}
    for finding in findings:
        if finding.fix and is_at_least(finding.fix.confidence, least):
            by_path.setdefault(finding.path, {}).setdefault(finding.fix, []).append(finding)
    files = []
    for path, ended_by in sorted(by_path.items()):
        entry = repo.entry(commit, path)
        # A repair that was found for another version of the file is passed over.
        fixes = [fix for fix in ended_by if entry and fix.blob == entry.oid]
        if entry and fixes:
            old = repo.read(entry.oid)
            new, taken = _together(old, sorted(fixes, key=lambda fix: CONFIDENCES.index(fix.confidence)))
            files.append(RepairedFile(path, entry, old, new, {fix: ended_by[fix] for fix in taken}))
    return files


def _together(old: bytes, fixes: Sequence[Fix]) -> tuple[bytes, list[Fix]]:
    if (new := apply_edits(old, [fix.recipe for fix in fixes])) is not None:
        return new, list(fixes)
    new = old
    taken: list[Fix] = []
    for fix in fixes:
        if (tried := apply_edits(old, [other.recipe for other in (*taken, fix)])) is not None:
            new = tried
            taken.append(fix)
    return new, taken


def apply_edits(text: bytes, recipes: Sequence[Recipe]) -> bytes | None:
    """None where the steps clash, or cannot keep a comment."""
    replacements = sorted({each for recipe in recipes for each in recipe.replacements})
    if any(one.end > other.start or one.start == other.start for one, other in pairwise(replacements)):
        return None
    pieces, end = [], 0
    grown = []  # the lines after which there are now more, or fewer
    for each in replacements:
        pieces += [text[end : each.start], each.text.encode("utf-8", "surrogateescape")]
        end = each.end
        if more := each.text.count("\n") - text.count(b"\n", each.start, end):
            grown.append((text.count(b"\n", 0, each.start), more))
    new = b"".join(pieces) + text[end:]
    if not any(recipe.needed or recipe.dropped or recipe.spare for recipe in recipes):
        return new
    return with_imports(new, recipes, lambda line: line + sum(more for above, more in grown if above < line))


def line_edits(path: str, old: bytes, new: bytes) -> tuple[LineEdit, ...]:
    before, after = ([line.decode("utf-8", "surrogateescape") for line in split_lines(t)] for t in (old, new))
    return tuple(
        LineEdit(path, start + 1, "".join(before[start:end]), "".join(after[new_start:new_end]))
        for start, end, new_start, new_end in deltas(old, new)
    )
