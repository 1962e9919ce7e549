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
from stack.languages.recipes import ImportAt, Recipe, Replacement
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
        if entry is None:
            continue
        # A repair that was found for another version of the file is passed over.
        repairs = [repair for repair in ended_by if repair.blob == entry.oid]
        if repairs:
            repairs.sort(key=lambda repair: CONFIDENCES.index(repair.confidence))
            old = repo.read(entry.oid)
            new, made = _apply_compatible(old, repairs)
            files.append(RepairedFile(path, entry, old, new, {repair: ended_by[repair] for repair in made}))
    return files


def _apply_compatible(old: bytes, repairs: Sequence[Fix]) -> tuple[bytes, list[Fix]]:
    """The text with each repair that does not clash with an earlier one, and those repairs."""
    if (new := apply_edits(old, [repair.recipe for repair in repairs])) is not None:
        return new, list(repairs)
    new = old
    made: list[Fix] = []
    for repair in repairs:
        if (tried := apply_edits(old, [other.recipe for other in (*made, repair)])) is not None:
            new = tried
            made.append(repair)
    return new, made


def apply_edits(text: bytes, recipes: Sequence[Recipe]) -> bytes | None:
    """None where the steps clash, or cannot keep a comment."""
    replacements = joined(recipes).replacements
    if any(one.end > other.start or one.start == other.start for one, other in pairwise(replacements)):
        return None
    pieces, end = [], 0
    growth = []  # each line after which there are now more lines, or fewer, and how many
    for replacement in replacements:
        pieces += [text[end : replacement.start], replacement.text.encode("utf-8", "surrogateescape")]
        end = replacement.end
        if more := replacement.text.count("\n") - text.count(b"\n", replacement.start, end):
            growth.append((text.count(b"\n", 0, replacement.start), more))
    new = b"".join(pieces) + text[end:]
    if not any(recipe.needed or recipe.dropped or recipe.spare for recipe in recipes):
        return new

    def new_line(line: int) -> int:
        return line + sum(more for above, more in growth if above < line)

    return with_imports(new, recipes, new_line)


def joined(recipes: Iterable[Recipe]) -> Recipe:
    """One recipe with all their steps, sorted and each once."""
    replacements: set[Replacement] = set()
    needed: set[ImportAt] = set()
    dropped: set[ImportAt] = set()
    spare: set[ImportAt] = set()
    for recipe in recipes:
        replacements.update(recipe.replacements)
        needed.update(recipe.needed)
        dropped.update(recipe.dropped)
        spare.update(recipe.spare)
    return Recipe(
        tuple(sorted(replacements)), tuple(sorted(needed)), tuple(sorted(dropped)), tuple(sorted(spare))
    )


def line_edits(path: str, old: bytes, new: bytes) -> tuple[LineEdit, ...]:
    before, after = split_lines(old), split_lines(new)
    edits = []
    for start, end, new_start, new_end in deltas(old, new):
        removed = b"".join(before[start:end]).decode("utf-8", "surrogateescape")
        added = b"".join(after[new_start:new_end]).decode("utf-8", "surrogateescape")
        edits.append(LineEdit(path, start + 1, removed, added))
    return tuple(edits)
