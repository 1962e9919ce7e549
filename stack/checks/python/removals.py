"""The upstream commit that removed a missing name, and where the name lives now."""

import re
from collections.abc import Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Removal
from stack.checks.python.definitions import owners
from stack.checks.python.tree_check import TreeCheck
from stack.compare.upstream import in_commit, through_merges
from stack.git.diffs import changes, deltas
from stack.git.file_log import Touch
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
    missing = [finding for finding in findings if finding.rule.cause]
    explained = {finding: finding for finding in findings}
    traced: dict[tuple[object, ...], tuple[Removal | None, str | None]] = {}
    for finding in missing:
        key = finding.rule, finding.symbol, finding.homes
        if key not in traced:
            traced[key] = _trace(tip, finding)
        removal, place = traced[key]
        said = f"; {'moved to' if removal else 'it is defined in'} {place}" if place else ""
        if removal is None and (new_name := _renamed_by_the_stack(tip, finding)):
            is_upstreams = tip.history.base.snapshot.mentions(finding.path, finding.symbol)
            said = (
                f'; the stack itself renamed it to "{new_name}"'
                + ", and this use is upstream's" * is_upstreams
            )
            place = None
        explained[finding] = replace(
            finding, message=finding.message + said, removed_by=removal, moved_to=place
        )
    return explained


def _trace(tip: TreeCheck, finding: Finding) -> tuple[Removal | None, str | None]:
    repo = tip.snapshot.library.repo
    touch = _removing_touch(tip, finding)
    removal = Removal(touch.commit, repo.commit(touch.commit).subject) if touch else None
    if finding.rule.cause != "global" and finding.rule is not Rule.MISSING_ATTRIBUTE:
        return removal, None
    if _is_module(finding) or (
        touch and touch.status == "D" and stem_of(touch.path).endswith(f"/{finding.symbol}")
    ):
        return removal, _moved_module(tip, finding, touch)
    return removal, _moved_name(tip, finding, touch)


def _is_module(finding: Finding) -> bool:
    return finding.rule is Rule.MISSING_IMPORT and finding.chain[1:] != (finding.symbol,)


def _removing_touch(tip: TreeCheck, finding: Finding) -> Touch | None:
    repo, name = tip.snapshot.library.repo, finding.symbol
    defining = _DEFINING[finding.rule.cause]

    def removes(touch: Touch) -> bool:
        had = touch.status in "MD" and has_line(repo.read(touch.old_blob), name, defining)
        return had and (touch.status == "D" or not has_line(repo.read(touch.new_blob), name, defining))

    for path, touches in tip.history.upstream_touches(finding.homes[:_HOMES_SEARCHED]).items():
        if (
            touches
            and touches[0].status == "D"
            and (_is_module(finding) or stem_of(path).endswith(f"/{name}"))
        ):
            return through_merges(repo, touches[0], lambda touch: touch.status == "D")[0]
        if _is_module(finding) or has_line(tip.history.base.snapshot.read(path), name, defining):
            continue
        for touch in touches:
            if touch.status in "MD" and has_line(repo.read(touch.old_blob), name, defining):
                return through_merges(repo, touch, removes)[0]
    return None


def _moved_module(tip: TreeCheck, finding: Finding, touch: Touch | None) -> str | None:
    repo, layout = tip.snapshot.library.repo, tip.snapshot.layout
    if touch and (path := in_commit(repo, touch.commit).renames.get(touch.path)) in tip.snapshot.sources:
        return layout.dotted(stem_of(path or ""))
    stems = layout.stems_named(finding.symbol.rpartition(".")[2])
    return layout.dotted(min(stems)) if len(stems) == 1 else None


def _is_a_namesake(tip: TreeCheck, touch: Touch, path: str, name: str) -> bool:
    """Whether two files each defined the name, until one of them stopped."""
    repo = tip.snapshot.library.repo
    before = repo.file(repo.commit(touch.commit).parents[0], path) or b""
    return has_line(before, name, _GLOBAL) and has_line(repo.read(touch.old_blob), name, _GLOBAL)


def _renamed_by_the_stack(tip: TreeCheck, finding: Finding) -> str | None:
    """The new name, where the stack itself replaced the definition of the old one."""
    base, defining = tip.history.base.snapshot, _DEFINING[finding.rule.cause]
    for path in finding.homes[:_HOMES_SEARCHED]:
        old, new = base.read(path), tip.snapshot.read(path)
        before, after = old.split(b"\n"), new.split(b"\n")
        for delta in deltas(old, new) if old != new else ():
            pairs = zip(
                before[delta.old_start : delta.old_end], after[delta.new_start : delta.new_end], strict=False
            )
            for line, changed in pairs:
                fresh = [
                    name for name in map(as_name, re.findall(NAME, changed)) if name.encode() not in line
                ]
                fresh = [name for name in fresh if has_line(changed, name, defining)]
                if (
                    len(fresh) == 1
                    and has_line(line, finding.symbol, defining)
                    and not word(finding.symbol.encode()).search(changed)
                ):
                    return fresh[0]
    return None


def _moved_name(tip: TreeCheck, finding: Finding, touch: Touch | None) -> str | None:
    snapshot, name = tip.snapshot, finding.symbol
    is_member = finding.rule is Rule.MISSING_ATTRIBUTE
    # An undefined variable is most often a local one, whatever other modules call theirs.
    is_variable_likely = finding.rule is Rule.UNDEFINED_NAME and not touch and name.islower()
    candidates = () if is_member else snapshot.matching(name, _DEFINED if is_variable_likely else _GLOBAL)
    paths = [path for path in candidates if not is_side_file(path)]
    # Unrelated classes and modules can share a name; the commit that removed it tells them apart.
    if touch and (len(paths) != 1 or _is_a_namesake(tip, touch, paths[0], name)):
        repo, defining = snapshot.library.repo, _MEMBER if is_member else _GLOBAL
        paths = [
            change.path
            for change in changes(repo, repo.commit(touch.commit).parents[0], touch.commit)
            if change.path in snapshot.sources
            and not is_side_file(change.path)
            and has_line(snapshot.read(change.path), name, defining)
            and not (
                change.old and change.old.is_file and has_line(repo.read(change.old.oid), name, defining)
            )
        ]
    places = [
        ".".join(filter(None, (snapshot.layout.dotted(stem_of(path)), owner)))
        for path, outline in snapshot.outlines(paths[:_HOMES_SEARCHED])
        for owner in owners(outline, name)
        if owner is not None and bool(owner) == is_member
    ]
    importable = [place for place in places if all(part.isidentifier() for part in place.split("."))]
    return importable[0] if len(importable) == 1 else None
