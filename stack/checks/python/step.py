"""Which files must be judged again, when a tip is a small edit of one that was checked."""

import re
from dataclasses import dataclass

from stack.checks.findings import Finding
from stack.checks.python.definitions import members
from stack.checks.python.impact import Affected, find_impact
from stack.checks.python.resolver import Resolver
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.suspects import changed_subclasses, spread
from stack.git.diffs import many_changes
from stack.git.objects import Oid
from stack.languages.python.facts import Outline
from stack.languages.python.layout import PROJECT_FILES, stem_of
from stack.storage.words import tokens

_MOST_FILES = 40
_ON_SELF = re.compile(rb"\b(?:self|cls)\.(\w+)")


@dataclass(frozen=True)
class Known:
    """What the check of one tip found in its files, and what it had to look at for that."""

    tip: Oid
    findings: tuple[Finding, ...]
    affected: Affected
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Step:
    paths: set[str]  # to judge again
    affected: Affected
    kept: list[Finding]  # those of all other files


def step_from(known: Known, tree: Resolver) -> Step | None:
    """None where a whole check is as quick, or files have come, gone or changed how all are read."""
    tip, repo = tree.snapshot, tree.snapshot.library.repo
    if not repo.has(known.tip):
        return None
    changes = many_changes(repo, known.tip, tip.commit)
    if len(changes) > _MOST_FILES:
        return None
    for change in changes:
        if not (change.old and change.new and change.old.mode == change.new.mode):
            return None
        if change.path.endswith(PROJECT_FILES):
            return None
    earlier = tree.at(known.tip)
    sources = [change.path for change in changes if change.path in tip.sources]
    tip.load_uses(sources)
    impact = find_impact(earlier, tree, sources)
    for path in sources:
        # What led nowhere may now lead to something that does not fit.
        new_names = tip.outline(path).names.keys() - earlier.snapshot.outline(path).names.keys()
        impact.globals.update((stem_of(path), name) for name in new_names)
    paths = {change.path for change in changes} | spread(impact, earlier, tip)
    paths.update(suspect.path for suspect in changed_subclasses(impact, tree))
    for path in sources:
        paths |= _resting_on(path, known, earlier.snapshot, tip)
    kept = [finding for finding in known.findings if finding.path not in paths]
    return Step(paths, known.affected | impact.affected(), kept)


def _resting_on(edited: str, known: Known, earlier: Snapshot, tip: Snapshot) -> set[str]:
    """The files whose findings, or whose lack of them, may have rested on what the edit changed."""
    before, now = earlier.outline(edited), tip.outline(edited)
    if before.unreadable != now.unreadable:
        return set(known.paths)
    old, new = earlier.read(edited), tip.read(edited)
    changed = set(tokens(old)) ^ set(tokens(new))
    # What a class asks of its subclasses also shows in how it uses itself.
    for line in set(old.split(b"\n")) ^ set(new.split(b"\n")):
        changed.update(_ON_SELF.findall(line))
    words = {token.lstrip(b".\"'").decode(errors="replace") for token in changed}
    paths = set()
    if before != now:
        words |= _names(before) ^ _names(now)
        paths = {finding.path for finding in known.findings if edited in finding.homes}
    for word in filter(str.isidentifier, words):
        paths.update(set(known.paths).intersection(tip.mentioning(word)))
    return paths


def _names(outline: Outline) -> set[str]:
    return {*outline.names, *outline.writes, *members(outline)}
