"""The upstream commit that removed a missing name, and where the name lives now."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Removal
from stack.checks.python.definitions import owners
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.tree_check import TreeCheck
from stack.compare.upstream import in_commit, through_merges
from stack.git.diffs import changes, deltas
from stack.git.file_log import Touch
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.languages.python.layout import is_side_file, stem_of
from stack.languages.python.words import has_line, line_pattern
from stack.languages.source import NAME, as_name, word
from stack.rules import Cause, Rule

_DEFINED = line_pattern(r"^(async def|def|class) WORD\b")
_GLOBAL = line_pattern(r"^(async def|def|class) WORD\b|^WORD\s*[:=]")
_GLOBAL_OR_IMPORT = line_pattern(r"(def|class) WORD\b|^WORD\s*[:=]|import .*\bWORD\b|^    WORD,\s*$")
_MEMBER = line_pattern(r"def WORD\b|(^\s+|self\.)WORD\s*(:|=\s)")
_PARAMETER = line_pattern(r"(^\s*|def .*[(,]\s*)WORD\s*[:,)=]")
_DEFINING: dict[Cause | None, re.Pattern[bytes]] = {
    "global": _GLOBAL_OR_IMPORT,
    "member": _MEMBER,
    "parameter": _PARAMETER,
}
_HOMES_SEARCHED = 12


def explain_removals(tip: TreeCheck, findings: Sequence[Finding]) -> dict[Finding, Finding]:
    """Maps each finding to a copy that says what became of its name."""
    explained = {}
    traced: dict[tuple[object, ...], tuple[Removal | None, str | None]] = {}
    for finding in findings:
        if not finding.rule.cause:
            explained[finding] = finding
            continue
        key = finding.rule, finding.symbol, finding.homes
        if key not in traced:
            traced[key] = _trace(tip, finding)
        explained[finding] = _with_cause(tip, finding, *traced[key])
    return explained


def _with_cause(tip: TreeCheck, finding: Finding, removal: Removal | None, place: str | None) -> Finding:
    message = finding.message
    if removal is None and (new_name := _renamed_by_the_stack(tip, finding)):
        place = None
        message += f'; the stack itself renamed it to "{new_name}"'
        if tip.history.base.snapshot.mentions(finding.path, finding.symbol):
            message += ", and this use is upstream's"
    elif place and removal:
        message += f"; moved to {place}"
    elif place:
        message += f"; it is defined in {place}"
    return replace(finding, message=message, removed_by=removal, moved_to=place)


def _trace(tip: TreeCheck, finding: Finding) -> tuple[Removal | None, str | None]:
    """The commit that removed the name, and the module or class that has it now."""
    repo = tip.snapshot.library.repo
    touch = _removing_touch(tip, finding)
    removal = Removal(touch.commit, repo.commit(touch.commit).subject) if touch else None
    if finding.rule.cause != "global" and finding.rule is not Rule.MISSING_ATTRIBUTE:
        return removal, None
    if _is_module(finding) or (touch and _deletes_module(touch, finding)):
        return removal, _moved_module(tip, finding, touch)
    return removal, _moved_name(tip, finding, touch)


def _is_module(finding: Finding) -> bool:
    return finding.rule is Rule.MISSING_IMPORT and finding.chain[1:] != (finding.symbol,)


def _deletes_module(touch: Touch, finding: Finding) -> bool:
    """Whether the touch deletes a file that the finding's symbol names."""
    if touch.status != "D":
        return False
    return _is_module(finding) or stem_of(touch.path).endswith(f"/{finding.symbol}")


def _removing_touch(tip: TreeCheck, finding: Finding) -> Touch | None:
    repo, name = tip.snapshot.library.repo, finding.symbol
    defining = _DEFINING[finding.rule.cause]

    def had_name(touch: Touch) -> bool:
        return touch.status in "MD" and has_line(repo.read(touch.old_blob), name, defining)

    def removes_name(touch: Touch) -> bool:
        if not had_name(touch):
            return False
        return touch.status == "D" or not has_line(repo.read(touch.new_blob), name, defining)

    for path, touches in tip.history.upstream_touches(finding.homes[:_HOMES_SEARCHED]).items():
        if touches and _deletes_module(touches[0], finding):
            return through_merges(repo, touches[0], lambda touch: touch.status == "D")[0]
        if _is_module(finding) or has_line(tip.history.base.snapshot.read(path), name, defining):
            continue
        for touch in touches:
            if had_name(touch):
                return through_merges(repo, touch, removes_name)[0]
    return None


def _moved_module(tip: TreeCheck, finding: Finding, touch: Touch | None) -> str | None:
    repo, layout = tip.snapshot.library.repo, tip.snapshot.layout
    if touch:
        new_path = in_commit(repo, touch.commit).renames.get(touch.path)
        if new_path and new_path in tip.snapshot.sources:
            return layout.dotted(stem_of(new_path))
    stems = layout.stems_named(finding.symbol.rpartition(".")[2])
    return layout.dotted(min(stems)) if len(stems) == 1 else None


def _renamed_by_the_stack(tip: TreeCheck, finding: Finding) -> str | None:
    """The new name, where the stack itself replaced the definition of the old one."""
    base, defining = tip.history.base.snapshot, _DEFINING[finding.rule.cause]
    for path in finding.homes[:_HOMES_SEARCHED]:
        for old_line, new_line in _replaced_lines(base.read(path), tip.snapshot.read(path)):
            new_names = _newly_defined(old_line, new_line, defining)
            if (
                len(new_names) == 1
                and has_line(old_line, finding.symbol, defining)
                and not word(finding.symbol.encode()).search(new_line)
            ):
                return new_names[0]
    return None


def _replaced_lines(old: bytes, new: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each old line, with the new line that stands in its place."""
    if old == new:
        return
    old_lines, new_lines = old.split(b"\n"), new.split(b"\n")
    for delta in deltas(old, new):
        removed = old_lines[delta.old_start : delta.old_end]
        added = new_lines[delta.new_start : delta.new_end]
        yield from zip(removed, added, strict=False)


def _newly_defined(old_line: bytes, new_line: bytes, defining: re.Pattern[bytes]) -> list[str]:
    names = []
    for name in map(as_name, re.findall(NAME, new_line)):
        if name.encode() not in old_line and has_line(new_line, name, defining):
            names.append(name)
    return names


def _moved_name(tip: TreeCheck, finding: Finding, touch: Touch | None) -> str | None:
    snapshot = tip.snapshot
    is_member = finding.rule is Rule.MISSING_ATTRIBUTE
    importable = []
    for path, outline in snapshot.outlines(_possible_new_files(tip, finding, touch)[:_HOMES_SEARCHED]):
        for owner in owners(outline, finding.symbol):
            if owner is None or bool(owner) != is_member:
                continue
            place = snapshot.layout.dotted(stem_of(path))
            if owner:
                place += f".{owner}"
            if all(map(str.isidentifier, place.split("."))):
                importable.append(place)
    return importable[0] if len(importable) == 1 else None


def _possible_new_files(tip: TreeCheck, finding: Finding, touch: Touch | None) -> list[str]:
    """Unrelated classes and modules can share a name; the commit that removed it tells them apart."""
    snapshot, name = tip.snapshot, finding.symbol
    if finding.rule is Rule.MISSING_ATTRIBUTE:
        return _files_gaining(snapshot, touch.commit, name, _MEMBER) if touch else []
    defining = _GLOBAL
    # An undefined variable is most often a local one, whatever other modules call theirs.
    if finding.rule is Rule.UNDEFINED_NAME and not touch and name.islower():
        defining = _DEFINED
    paths = [path for path in snapshot.matching(name, defining) if not is_side_file(path)]
    if touch and (len(paths) != 1 or _both_defined(snapshot.library.repo, touch, paths[0], name)):
        return _files_gaining(snapshot, touch.commit, name, _GLOBAL)
    return paths


def _both_defined(repo: Repo, touch: Touch, path: str, name: str) -> bool:
    """Whether the touched file and the file at `path` both defined the name before the touch."""
    before = repo.file(repo.commit(touch.commit).parents[0], path) or b""
    return has_line(before, name, _GLOBAL) and has_line(repo.read(touch.old_blob), name, _GLOBAL)


def _files_gaining(snapshot: Snapshot, commit: Oid, name: str, defining: re.Pattern[bytes]) -> list[str]:
    """The files that the commit changed, which define the name now and did not before the commit."""
    repo = snapshot.library.repo
    paths = []
    for change in changes(repo, repo.commit(commit).parents[0], commit):
        if change.path not in snapshot.sources or is_side_file(change.path):
            continue
        if not has_line(snapshot.read(change.path), name, defining):
            continue
        if not (change.old and change.old.is_file and has_line(repo.read(change.old.oid), name, defining)):
            paths.append(change.path)
    return paths
