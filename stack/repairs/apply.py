"""Making the repairs that findings carry."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from stack.checks.findings import Finding, Fix, LineEdit, Removal
from stack.edits import CONFIDENCES, Confidence, FileEdit, is_at_least
from stack.git.diffs import deltas
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.languages.python.import_editor import with_imports
from stack.languages.recipes import Recipe
from stack.text import split_lines


@dataclass(frozen=True)
class Repair:
    fix: Fix
    findings: tuple[Finding, ...]  # that it mends

    @property
    def path(self) -> str:
        return self.findings[0].path

    @property
    def broken_by(self) -> Removal | None:
        return self.fix.broken_by or self.findings[0].removed_by

    @property
    def summary(self) -> str:
        return self.fix.summary


@dataclass(frozen=True)
class RepairedFile:
    path: str
    entry: Entry  # as it was
    old: bytes
    new: bytes


@dataclass(frozen=True)
class Repairs:
    made: tuple[Repair, ...]
    left: tuple[Repair, ...]  # each clashes with one that is made; checking the result finds it anew
    files: tuple[RepairedFile, ...]


@dataclass(frozen=True)
class RepairedTree:
    made: tuple[Repair, ...]
    files: tuple[FileEdit, ...]


def repair_tree(repo: Repo, commit: Oid, findings: Iterable[Finding], least: Confidence) -> RepairedTree:
    """A checked commit's tree, with every fix of its findings that is at least so confident."""
    repairs = combine(repo, commit, findings, least)
    files = tuple(
        FileEdit(file.path, file.entry, Entry(file.entry.mode, repo.write("blob", file.new)))
        for file in repairs.files
    )
    return RepairedTree(repairs.made, files)


def combine(repo: Repo, commit: Oid, findings: Iterable[Finding], least: Confidence) -> Repairs:
    """Each file's text with its fixes. One that was found for another version of the file is passed over."""
    by_path: dict[str, dict[Fix, list[Finding]]] = {}
    for finding in findings:
        if finding.fix and is_at_least(finding.fix.confidence, least):
            by_path.setdefault(finding.path, {}).setdefault(finding.fix, []).append(finding)
    made, left, files = [], [], []
    for path, fixes in sorted(by_path.items()):
        entry = repo.entry(commit, path)
        repairs = [
            Repair(fix, tuple(mended)) for fix, mended in fixes.items() if entry and fix.blob == entry.oid
        ]
        if entry and repairs:
            repairs.sort(key=lambda each: CONFIDENCES.index(each.fix.confidence))
            old = repo.read(entry.oid)
            new, taken = _together(old, repairs)
            made += taken
            left += [each for each in repairs if each not in taken]
            files.append(RepairedFile(path, entry, old, new))
    return Repairs(tuple(made), tuple(left), tuple(files))


def _together(old: bytes, repairs: Sequence[Repair]) -> tuple[bytes, list[Repair]]:
    if (new := apply_edits(old, [each.fix.recipe for each in repairs])) is not None:
        return new, list(repairs)
    new = old
    taken: list[Repair] = []
    for repair in repairs:
        if (tried := apply_edits(old, [each.fix.recipe for each in (*taken, repair)])) is not None:
            new = tried
            taken.append(repair)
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
