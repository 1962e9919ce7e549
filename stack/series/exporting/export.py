"""Writing a stack as a folder of patch files, and keeping what is still true of a folder that has some."""

import posixpath
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from stack.errors import StackError
from stack.files import replace_file
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.progress import Progress, silent
from stack.series.commits import patched_tree
from stack.series.exporting.destination import Destination, in_name_order, new_name
from stack.series.exporting.imported import Import, list_imports, note_import
from stack.series.exporting.refresh import (
    ExistingPatch,
    fresh_text,
    refreshed,
    still_serves,
    usual_path_prefix,
)
from stack.series.format.description import describe, describes, exported_id
from stack.series.format.diff_writer import FileChange, tree_changes
from stack.series.format.listing import packed, read_listed
from stack.series.format.model import PatchFile
from stack.series.format.order import SERIES, Listed, Order
from stack.text import bare_subject, decode, split_lines


@dataclass(frozen=True)
class ExportedPatch:
    id: str
    commit: Oid
    subject: str
    file: str
    change: Literal["added", "changed", "unchanged"]
    renamed_from: str | None


@dataclass(frozen=True)
class Export:
    """What an export does. Nothing is written until `write_export`."""

    folder: Path
    patches: tuple[ExportedPatch, ...]
    removed: tuple[str, ...]
    notes: tuple[str, ...]
    writes: Mapping[str, bytes]
    origin: Import | None


@dataclass
class _File:
    """A file of the folder as it will be: one patch, or a mailbox."""

    name: str
    old: Listed | None
    ids: list[str] = field(default_factory=list)

    @property
    def renamed_from(self) -> str | None:
        if self.old and self.old.name != self.name:
            return self.old.name
        return None


def plan_export(
    repo: Repo,
    commits: Mapping[str, Commit],
    folder: Path,
    strip: int | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Export:
    """`commits` holds the stack in order, by id. With `force`, files that were never imported go too."""
    destination = Destination(folder, strip, list_imports(repo), force)
    return _Planner(repo, commits, destination, strip).plan(progress)


def write_export(repo: Repo, export: Export) -> None:
    """Files are removed last, so an export that is cut short loses nothing and can be run again."""
    folder = export.folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in export.writes.items():
        replace_file(folder / name, content)
    renamed = {patch.renamed_from for patch in export.patches if patch.renamed_from}
    for name in {*export.removed, *renamed} - export.writes.keys():
        (folder / name).unlink()
    if export.origin:
        note_import(repo, (folder / patch.file for patch in export.patches), export.origin)


class _Planner:
    def __init__(
        self, repo: Repo, commits: Mapping[str, Commit], destination: Destination, strip: int | None
    ) -> None:
        self.repo, self.commits, self.destination, self.strip = repo, commits, destination, strip
        self.notes: list[str] = []
        self.changes: dict[str, list[FileChange]] = {}
        for name, commit in commits.items():
            self.changes[name] = tree_changes(repo, repo.parent_tree(commit), commit.tree)
        self.paired = _pair_up(commits, self.changes, destination.patches)
        destination.find_origin(self.paired.values() if commits else destination.patches)

    def plan(self, progress: Progress) -> Export:
        unchanged = set()
        for done, (name, commit) in enumerate(self.commits.items()):
            progress("Exporting", done, len(self.commits))
            if name in self.paired and still_serves(self.repo, commit, self.paired[name].patch):
                unchanged.add(name)
        files = self._files(unchanged)
        removed = self.destination.leftovers({file.name for file in files if file.old}, self.notes)
        self._assign_names(files, removed)
        patches, writes = [], {}
        for file in files:
            if not self._is_intact(file, unchanged):
                writes[file.name] = self._content(file)
            elif file.old and file.renamed_from:
                writes[file.name] = file.old.path.read_bytes()
            patches += [self._exported(name, file, unchanged) for name in file.ids]
        writes |= self._listing([file.name for file in files], writes)
        return Export(
            self.destination.folder,
            tuple(patches),
            tuple(removed),
            tuple(self.notes),
            writes,
            self.destination.origin,
        )

    def _exported(self, name: str, file: _File, unchanged: set[str]) -> ExportedPatch:
        change: Literal["added", "changed", "unchanged"] = "changed"
        if not file.old:
            change = "added"
        elif name in unchanged:
            change = "unchanged"
        commit = self.commits[name]
        return ExportedPatch(name, commit.oid, commit.subject, file.name, change, file.renamed_from)

    def _files(self, unchanged: set[str]) -> list[_File]:
        """A mailbox keeps the mails that still follow each other."""
        files: list[_File] = []
        for name in self.commits:
            entry = self.paired[name].entry if name in self.paired else None
            if entry and not self.destination.holds(entry) and name not in unchanged:
                entry = None
            if entry and files and files[-1].old is entry:
                files[-1].ids.append(name)
            elif entry and all(file.old is not entry for file in files):
                files.append(_File(entry.name, entry, [name]))
            else:
                files.append(_File("", None, [name]))
        return files

    def _is_intact(self, file: _File, unchanged: set[str]) -> bool:
        held = [existing for existing in self.destination.patches if existing.entry is file.old]
        return unchanged.issuperset(file.ids) and held == [self.paired[name] for name in file.ids]

    def _assign_names(self, files: Sequence[_File], removed: Sequence[str]) -> None:
        names = [file.name for file in files if file.old]
        vacated = {*removed, *names}
        reserved = self._reserved_names()
        for file in files:
            if file.old:
                continue
            # In a new folder, an id that starts with digits sets no pattern.
            models = names if self.paired else []
            file.name = new_name(file.ids[0], models, [*map(posixpath.normpath, names), *reserved])
            names.append(file.name)
        if self.paired and not self.destination.order:
            ordered = in_name_order([file.name for file in files], set(names) - vacated)
            for file, name in zip(files, ordered, strict=True):
                file.name = name
        for name in {file.name for file in files} - vacated:
            self.destination.require_room(name)

    def _reserved_names(self) -> list[str]:
        reserved = list(self.destination.cover_letters)
        if self.destination.order:
            # A new file must not inherit the options of a line that is left in the order file.
            for _, entry in self.destination.order.entries:
                if entry.reverse or entry.strip is not None:
                    reserved.append(entry.name)
        return reserved

    def _content(self, file: _File) -> bytes:
        if file.old is None:
            (name,) = file.ids
            path_prefix = usual_path_prefix(self.paired.values(), self.strip)
            text = fresh_text(self.commits[name], name, self.changes[name], path_prefix)
            self._warn_of_other_tools(file.name, text, bool(self.changes[name]))
            return text
        self.destination.require_replaceable(file.old, self.paired.values())
        texts = []
        for name in file.ids:
            commit, existing = self.commits[name], self.paired[name]
            if not describes(existing.patch, commit) and not exported_id(existing.patch):
                self.notes.append(
                    f"{file.name} gets a new header, since the commit's message or author differs"
                )
            texts.append(refreshed(self.repo, commit, name, self.changes[name], existing))
        text = b"".join(texts)
        self._warn_of_other_tools(file.name, text, any(self.changes[name] for name in file.ids))
        if self.paired[file.ids[0]].patch.saved_with_crlf and b"\r" not in text:
            text = text.replace(b"\n", b"\r\n")
        return packed(file.old.path, text)

    def _warn_of_other_tools(self, name: str, text: bytes, changes_something: bool) -> None:
        if not changes_something:
            needs = "git am needs --empty=keep, git apply --allow-empty, and quilt push -f"
            self.notes.append(f"{name} changes nothing: {needs}")
        elif b"\nGIT binary patch\n" in text:
            self.notes.append(f"{name} changes a binary file, which quilt cannot apply")
        elif b"\r\n" in text:
            self.notes.append(f"{name} has CRLF lines: git am needs --keep-cr")

    def _listing(self, names: list[str], writes: Mapping[str, bytes]) -> dict[str, bytes]:
        """The order file, if it must change. A folder that has none gets one only where it needs one."""
        if order := self.destination.order:
            names = [*self.destination.cover_letters, *names]
            if names == [entry.name for _, entry in order.entries]:
                return {}
            return {order.path.name: order.listing(names)}
        if self.paired or (self.destination.origin and not names):
            if names == sorted(names):
                return {}
            if self._gives_the_tip(sorted(names), writes):
                self.notes.append(
                    "the names give another order than the stack's, and the same tree; "
                    f"to keep the stack's, list the files in a {SERIES} file and export again"
                )
                return {}
            self.notes.append(f"the patches do not apply in the order of their names, so {SERIES} is added")
        return {SERIES: Order(self.destination.folder / SERIES).listing(names)}

    def _gives_the_tip(self, names: Sequence[str], writes: Mapping[str, bytes]) -> bool:
        first, *_, last = self.commits.values()
        tree = self.repo.parent_tree(first)
        try:
            for name in names:
                entry = Listed(self.destination.folder / name, name)
                for patch in read_listed(entry, self.strip, writes.get(name)):
                    tree = patched_tree(self.repo, tree, patch)
        except StackError:
            return False
        return tree == last.tree


def _pair_up(
    commits: Mapping[str, Commit],
    changes: Mapping[str, Sequence[FileChange]],
    patches: Sequence[ExistingPatch],
) -> dict[str, ExistingPatch]:
    """From a commit's id to its patch in the folder."""
    if not patches:
        return {}
    of_commits = {name: _commit_traits(name, commit, changes[name]) for name, commit in commits.items()}
    unpaired = {number: _patch_traits(existing.patch) for number, existing in enumerate(patches)}
    pairs: dict[str, ExistingPatch] = {}
    trait_count = len(unpaired[0])
    for rank in range(trait_count):
        for name, traits in of_commits.items():
            if name in pairs:
                continue
            for number, other in unpaired.items():
                if traits[rank] & other[rank]:
                    pairs[name] = patches[number]
                    del unpaired[number]
                    break
    return pairs


def _commit_traits(name: str, commit: Commit, changes: Sequence[FileChange]) -> list[set[Hashable]]:
    lines = _net_lines(map(split_lines, change.contents) for change in changes)
    paths = {change.path for change in changes}
    return _traits(name, commit.message, commit.author.rpartition(b"> ")[2], lines, paths)


def _patch_traits(patch: PatchFile) -> list[set[Hashable]]:
    described = describe(patch)
    versions = []
    for diff in patch.diffs:
        versions += [(hunk.old, hunk.new) for hunk in diff.hunks]
    paths = {diff.path for diff in (*patch.diffs, *patch.unstripped)}
    return _traits(exported_id(patch), described.message, described.moment, _net_lines(versions), paths)


def _net_lines(versions: Iterable[Iterable[Sequence[bytes]]]) -> Hashable:
    """How often each line is gained or lost, over pairs of old and new lines."""
    lines: Counter[bytes] = Counter()
    for old, new in versions:
        lines.update(new)
        lines.subtract(old)
    return frozenset(item for item in lines.items() if item[1])


def _traits(
    name: str | None, message: bytes, moment: bytes | None, lines: Hashable, paths: set[str]
) -> list[set[Hashable]]:
    """Two versions of a patch are alike if the same set of each overlaps. The surest sign comes first."""
    subject = bare_subject(decode(message).partition("\n")[0])
    return [
        {(message, lines, path) for path in paths},
        {name} if name else set(),
        {(message, path) for path in paths},
        {(lines, path) for path in paths if lines},
        {(subject, path) for path in paths},
        {message},
        {(moment, path) for path in paths if moment},
    ]
