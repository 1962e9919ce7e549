"""The upstream commit that removed a missing name, and where the name lives now."""

import re
from collections.abc import Sequence
from dataclasses import replace

from stack.checks.findings import Finding, Removal
from stack.checks.problems import Problem
from stack.checks.python.definitions import definitions
from stack.checks.python.layout import is_side_file, stem_of
from stack.checks.python.snapshot import has_line
from stack.checks.survey import Survey
from stack.git.diffs import changes, changes_with_renames
from stack.git.file_log import Touch

_RULES = (
    "missing-import",
    "missing-module-attribute",
    "missing-attribute",
    "vanished-attribute",
    "undefined-name",
    "call-arguments",
)
_HOMES_SEARCHED = 12


def explain_removals(tip: Survey, problems: Sequence[Problem]) -> dict[Problem, Finding]:
    missing = [problem for problem in problems if problem.rule in _RULES]
    tip.past.upstream_touches({path for problem in missing for path in problem.homes[:_HOMES_SEARCHED]})
    findings = {problem: problem.finding() for problem in problems}
    traced: dict[tuple[object, ...], tuple[Removal | None, str | None]] = {}
    for problem in missing:
        key = problem.rule, problem.symbol, problem.homes
        if key not in traced:
            traced[key] = _trace(tip, problem)
        removal, place = traced[key]
        said = f"; {'moved to' if removal else 'it is defined in'} {place}" if place else ""
        findings[problem] = replace(
            findings[problem], message=problem.message + said, removed_by=removal, moved_to=place
        )
    return findings


def _trace(tip: Survey, problem: Problem) -> tuple[Removal | None, str | None]:
    repo = tip.snapshot.library.repo
    touch = _removing_touch(tip, problem)
    removal = touch and Removal(touch.commit, repo.commit(touch.commit).subject)
    if problem.rule in ("call-arguments", "vanished-attribute"):
        return removal, None
    if _is_module(problem) or (
        touch and touch.status == "D" and stem_of(touch.path).endswith(f"/{problem.symbol}")
    ):
        return removal, _moved_module(tip, problem, touch)
    return removal, _moved_name(tip, problem, touch)


def _is_module(problem: Problem) -> bool:
    return (
        (problem.rule == "missing-import"
        and problem.symbol != problem.subject[-1])
        or "no module" in problem.message
    )


def _removing_touch(tip: Survey, problem: Problem) -> Touch | None:
    repo, name = tip.snapshot.library.repo, problem.symbol
    word = re.escape(name.encode("utf-8", "replace"))
    if problem.rule == "call-arguments":
        defining = re.compile(rb"(^\s*|def .*[(,]\s*)%s\s*(:| = |,|\)|=)" % word)
    elif "attribute" in problem.rule and problem.rule != "missing-module-attribute":
        defining = re.compile(rb"def %s\b|(^\s+|self\.)%s\s*(:|=\s)" % (word, word))
    else:
        defining = re.compile(rb"(def|class) %s\b|^%s\s*[:=]|import .*\b%s\b|^    %s,\s*$" % ((word,) * 4))
    for path, touches in tip.past.upstream_touches(problem.homes[:_HOMES_SEARCHED]).items():
        if (
            touches
            and touches[0].status == "D"
            and (_is_module(problem) or stem_of(path).endswith(f"/{name}"))
        ):
            return touches[0]
        if _is_module(problem) or has_line(tip.past.base.snapshot.read(path), name, defining):
            continue
        for touch in touches:
            if touch.status in "MD" and has_line(repo.read(touch.old_blob), name, defining):
                return touch
    return None


def _moved_module(tip: Survey, problem: Problem, touch: Touch | None) -> str | None:
    repo, layout = tip.snapshot.library.repo, tip.snapshot.layout
    if touch:
        for change in changes_with_renames(repo, repo.commit(touch.commit).parents[0], touch.commit):
            if change.old_path == touch.path and change.path in tip.snapshot.sources:
                return layout.dotted(stem_of(change.path))
    stems = layout.stems_named(problem.symbol.rpartition(".")[2])
    return layout.dotted(stems.pop()) if len(stems) == 1 else None


def _moved_name(tip: Survey, problem: Problem, touch: Touch | None) -> str | None:
    repo = tip.snapshot.library.repo
    is_member = problem.rule == "missing-attribute"
    # Many unrelated classes share an attribute's name; only the commit that removed it tells them apart.
    if is_member and not touch:
        return None
    places = [
        found
        for found in definitions(tip.snapshot, problem.symbol)
        if found.owner is not None and bool(found.owner) == is_member and not is_side_file(found.path)
    ]
    if touch and (is_member or len(places) > 1):
        declared = re.compile(rb"(def |class |^\s*|self\.)%s\b\s*[(:=]" % re.escape(problem.symbol.encode()))
        gained = {
            change.path
            for change in changes(repo, repo.commit(touch.commit).parents[0], touch.commit)
            if change.path == touch.path
            or (
                any(change.path == place.path for place in places)
                and not (change.old and has_line(repo.read(change.old.oid), problem.symbol, declared))
            )
        }
        places = [place for place in places if place.path in gained]
    if len(places) != 1:
        return None
    return ".".join(filter(None, (tip.snapshot.layout.dotted(stem_of(places[0].path)), places[0].owner)))
