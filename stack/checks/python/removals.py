"""The upstream commit that removed a missing name, and where the name lives now."""

import re
from collections.abc import Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Removal
from stack.checks.problems import Problem
from stack.checks.python.definitions import owners
from stack.checks.python.tree_check import TreeCheck
from stack.compare.upstream import in_commit, through_merges
from stack.git.diffs import changes, deltas
from stack.git.file_log import Touch
from stack.languages.python.layout import is_side_file, stem_of
from stack.languages.python.words import has_line, line_pattern
from stack.languages.source import NAME, as_name, word

_DEFINED = line_pattern(r"^(async def|def|class) WORD\b")
_GLOBAL = line_pattern(r"^(async def|def|class) WORD\b|^WORD\s*[:=]")
_GLOBAL_OR_IMPORT = line_pattern(r"(def|class) WORD\b|^WORD\s*[:=]|import .*\bWORD\b|^    WORD,\s*$")
_MEMBER = line_pattern(r"def WORD\b|(^\s+|self\.)WORD\s*(:|=\s)")
_PARAMETER = line_pattern(r"(^\s*|def .*[(,]\s*)WORD\s*[:,)=]")
_DEFINED_BY_RULE = {
    "missing-import": _GLOBAL_OR_IMPORT,
    "missing-module-attribute": _GLOBAL_OR_IMPORT,
    "undefined-name": _GLOBAL_OR_IMPORT,
    "missing-attribute": _MEMBER,
    "vanished-attribute": _MEMBER,
    "stale-name": _MEMBER,
    "orphaned-override": _MEMBER,
    "missing-fixture": _MEMBER,
    "call-arguments": _PARAMETER,
}
_HOMES_SEARCHED = 12


def explain_removals(tip: TreeCheck, problems: Sequence[Problem]) -> dict[Problem, Finding]:
    missing = [problem for problem in problems if problem.rule in _DEFINED_BY_RULE]
    findings = {problem: problem.finding() for problem in problems}
    traced: dict[tuple[object, ...], tuple[Removal | None, str | None]] = {}
    for problem in missing:
        key = problem.rule, problem.symbol, problem.homes
        if key not in traced:
            traced[key] = _trace(tip, problem)
        removal, place = traced[key]
        said = f"; {'moved to' if removal else 'it is defined in'} {place}" if place else ""
        if removal is None and (new_name := _renamed_by_the_stack(tip, problem)):
            is_upstreams = tip.history.base.snapshot.mentions(problem.path, problem.symbol)
            said = (
                f'; the stack itself renamed it to "{new_name}"'
                + ", and this use is upstream's" * is_upstreams
            )
            place = None
        findings[problem] = replace(
            findings[problem], message=problem.message + said, removed_by=removal, moved_to=place
        )
    return findings


def _trace(tip: TreeCheck, problem: Problem) -> tuple[Removal | None, str | None]:
    repo = tip.snapshot.library.repo
    touch = _removing_touch(tip, problem)
    removal = Removal(touch.commit, repo.commit(touch.commit).subject) if touch else None
    if problem.rule not in (
        "missing-import",
        "missing-module-attribute",
        "undefined-name",
        "missing-attribute",
    ):
        return removal, None
    if _is_module(problem) or (
        touch and touch.status == "D" and stem_of(touch.path).endswith(f"/{problem.symbol}")
    ):
        return removal, _moved_module(tip, problem, touch)
    return removal, _moved_name(tip, problem, touch)


def _is_module(problem: Problem) -> bool:
    return problem.rule == "missing-import" and problem.subject[1:] != (problem.symbol,)


def _removing_touch(tip: TreeCheck, problem: Problem) -> Touch | None:
    repo, name = tip.snapshot.library.repo, problem.symbol
    defining = _DEFINED_BY_RULE[problem.rule]

    def removes(touch: Touch) -> bool:
        had = touch.status in "MD" and has_line(repo.read(touch.old_blob), name, defining)
        return had and (touch.status == "D" or not has_line(repo.read(touch.new_blob), name, defining))

    for path, touches in tip.history.upstream_touches(problem.homes[:_HOMES_SEARCHED]).items():
        if (
            touches
            and touches[0].status == "D"
            and (_is_module(problem) or stem_of(path).endswith(f"/{name}"))
        ):
            return through_merges(repo, touches[0], lambda touch: touch.status == "D")[0]
        if _is_module(problem) or has_line(tip.history.base.snapshot.read(path), name, defining):
            continue
        for touch in touches:
            if touch.status in "MD" and has_line(repo.read(touch.old_blob), name, defining):
                return through_merges(repo, touch, removes)[0]
    return None


def _moved_module(tip: TreeCheck, problem: Problem, touch: Touch | None) -> str | None:
    repo, layout = tip.snapshot.library.repo, tip.snapshot.layout
    if touch and (path := in_commit(repo, touch.commit).renames.get(touch.path)) in tip.snapshot.sources:
        return layout.dotted(stem_of(path or ""))
    stems = layout.stems_named(problem.symbol.rpartition(".")[2])
    return layout.dotted(min(stems)) if len(stems) == 1 else None


def _is_a_namesake(tip: TreeCheck, touch: Touch, path: str, name: str) -> bool:
    """Whether two files each defined the name, until one of them stopped."""
    repo = tip.snapshot.library.repo
    before = repo.file(repo.commit(touch.commit).parents[0], path) or b""
    return has_line(before, name, _GLOBAL) and has_line(repo.read(touch.old_blob), name, _GLOBAL)


def _renamed_by_the_stack(tip: TreeCheck, problem: Problem) -> str | None:
    """The new name, where the stack itself replaced the definition of the old one."""
    base, defining = tip.history.base.snapshot, _DEFINED_BY_RULE[problem.rule]
    for path in problem.homes[:_HOMES_SEARCHED]:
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
                    and has_line(line, problem.symbol, defining)
                    and not word(problem.symbol.encode()).search(changed)
                ):
                    return fresh[0]
    return None


def _moved_name(tip: TreeCheck, problem: Problem, touch: Touch | None) -> str | None:
    snapshot, name = tip.snapshot, problem.symbol
    is_member = problem.rule == "missing-attribute"
    # An undefined variable is most often a local one, whatever other modules call theirs.
    is_variable_likely = problem.rule == "undefined-name" and not touch and name.islower()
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
