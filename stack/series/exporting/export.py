"""Writing a stack as a folder of patch files, and keeping what is still true of a folder that has some."""

import posixpath
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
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
from stack.series.exporting.refresh import fresh_text, refreshed, still_serves, usual_level
from stack.series.format.description import describe, describes, exported_id
from stack.series.format.diff_writer import FileChange, tree_changes
from stack.series.format.listing import folder_entries, packed, read_listed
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


def plan_export(
    repo: Repo,
    commits: Mapping[str, Commit],
    folder: Path,
    strip: int | None = None,
    force: bool = False,
    progress: Progress = silent,
) -> Export:
    """`commits` holds the stack in order, by id. With `force`, files that were never imported go too."""
    return _Planner(repo, commits, Destination(folder, strip, list_imports(repo), force), strip).plan(
        progress
    )


def write_export(repo: Repo, export: Export) -> None:
    """Files go last, so an export that is cut short loses nothing and can be run again."""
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
        self, repo: Repo, commits: Mapping[str, Commit], there: Destination, strip: int | None
    ) -> None:
        self.repo, self.commits, self.there, self.strip = repo, commits, there, strip
        self.notes: list[str] = []
        self.changes = {
            name: tree_changes(repo, repo.parent_tree(commit), commit.tree)
            for name, commit in commits.items()
        }
        pairs = pair_up(commits, self.changes, [kept.patch for kept in there.kept]) if there.kept else {}
        self.paired = {name: there.kept[number] for name, number in pairs.items()}
        there.find_origin(self.paired.values() if commits else there.kept)

    def plan(self, progress: Progress) -> Export:
        serving = set()
        for done, (name, commit) in enumerate(self.commits.items()):
            progress("Exporting", done, len(self.commits))
            if name in self.paired and still_serves(self.repo, commit, self.paired[name].patch):
                serving.add(name)
        files = self._files(serving)
        removed = self.there.leftovers({file.name for file in files if file.old}, self.notes)
        self._name(files, removed)
        patches, writes = [], {}
        for file in files:
            renamed = file.old.name if file.old and file.old.name != file.name else None
            if not self._is_intact(file, serving):
                writes[file.name] = self._content(file)
            elif file.old and renamed:
                writes[file.name] = file.old.path.read_bytes()
            for name in file.ids:
                commit = self.commits[name]
                change: Literal["added", "changed", "unchanged"] = (
                    "added" if not file.old else "unchanged" if name in serving else "changed"
                )
                patches.append(ExportedPatch(name, commit.oid, commit.subject, file.name, change, renamed))
        writes |= self._listing([file.name for file in files], writes)
        return Export(
            self.there.folder, tuple(patches), tuple(removed), tuple(self.notes), writes, self.there.origin
        )

    def _files(self, serving: set[str]) -> list[_File]:
        """A mailbox keeps the mails that still follow each other."""
        files: list[_File] = []
        for name in self.commits:
            entry = self.paired[name].entry if name in self.paired else None
            if entry and not self.there.holds(entry) and name not in serving:
                entry = None
            if not (entry and files and files[-1].old is entry):
                is_free = entry and all(file.old is not entry for file in files)
                files.append(_File(entry.name, entry) if entry and is_free else _File("", None))
            files[-1].ids.append(name)
        return files

    def _is_intact(self, file: _File, serving: set[str]) -> bool:
        held = [kept for kept in self.there.kept if kept.entry is file.old]
        return serving.issuperset(file.ids) and held == [self.paired[name] for name in file.ids]

    def _name(self, files: Sequence[_File], removed: Sequence[str]) -> None:
        names = [file.name for file in files if file.old]
        vacated = {*removed, *names}
        # A new file must not inherit the options of a line that is left in the order file.
        entries = folder_entries(self.there.folder, self.there.order) if self.there.order else []
        taken = [*self.there.covers, *(e.name for e in entries if e.reverse or e.strip is not None)]
        for file in (file for file in files if not file.old):
            # In a new folder, an id that starts with digits sets no pattern.
            file.name = new_name(
                file.ids[0], names if self.paired else (), [*map(posixpath.normpath, names), *taken]
            )
            names.append(file.name)
        if self.paired and not self.there.order:
            ordered = in_name_order([file.name for file in files], set(names) - vacated)
            for file, name in zip(files, ordered, strict=True):
                file.name = name
        for name in {file.name for file in files} - vacated:
            self.there.require_room(name)

    def _content(self, file: _File) -> bytes:
        if file.old is None:
            (name,) = file.ids
            level = usual_level(self.paired.values(), self.strip)
            text = fresh_text(self.commits[name], name, self.changes[name], level)
            self._warn_of_other_tools(file.name, text, bool(self.changes[name]))
            return text
        self.there.require_replaceable(file.old, self.paired.values())
        texts = []
        for name in file.ids:
            commit, kept = self.commits[name], self.paired[name]
            if not describes(kept.patch, commit) and not exported_id(kept.patch):
                self.notes.append(
                    f"{file.name} gets a new header, since the commit's message or author differs"
                )
            texts.append(refreshed(self.repo, commit, name, self.changes[name], kept))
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
        if order := self.there.order:
            names = [*self.there.covers, *names]
            is_same = names == [entry.name for _, entry in order.entries]
            return {} if is_same else {order.path.name: order.listing(names)}
        if self.paired or (self.there.origin and not names):
            if names == sorted(names):
                return {}
            if self._gives_the_tip(sorted(names), writes):
                self.notes.append(
                    "the names give another order than the stack's, and the same tree; "
                    f"to keep the stack's, list the files in a {SERIES} file and export again"
                )
                return {}
            self.notes.append(f"the patches do not apply in the order of their names, so {SERIES} is added")
        return {SERIES: Order(self.there.folder / SERIES).listing(names)}

    def _gives_the_tip(self, names: Sequence[str], writes: Mapping[str, bytes]) -> bool:
        first, *_, last = self.commits.values()
        tree = self.repo.parent_tree(first)
        try:
            for name in names:
                for patch in read_listed(
                    Listed(self.there.folder / name, name), self.strip, writes.get(name)
                ):
                    tree = patched_tree(self.repo, tree, patch)
        except StackError:
            return False
        return tree == last.tree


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
