"""Settling files by the manifest's `resolve.paths`."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from stack.conflicts.draft import Draft
from stack.conflicts.records import RULE, Conflict
from stack.edits import FileEdit, tree_edits
from stack.git.objects import Commit, Entry, Oid
from stack.git.repo import Repo
from stack.manifest.checks import Command
from stack.manifest.patterns import covers
from stack.manifest.resolve import PathRule, rule_for
from stack.masking import masked

if TYPE_CHECKING:
    from stack.conflicts.settle import Settlement

MERGED = "merged"  # the kind of a record that is no conflict


def apply_rules(
    repo: Repo, rules: Sequence[PathRule], drafts: Sequence[Draft], change: Commit, merged: Oid
) -> None:
    first_drafts: dict[PathRule, Draft] = {}
    for draft in drafts:
        rule = rule_for(rules, draft.path)
        if rule is None:
            continue
        side = _side_to_take(repo, rule, draft.conflict, change)
        evidence = rule_evidence(rule, draft.conflict, has_run=False)
        draft.settle_whole(draft.conflict.settled_whole(RULE, evidence, side, likely=False))
        first_drafts.setdefault(rule, draft)
    conflicted = {draft.path for draft in drafts}
    for rule, draft in first_drafts.items():
        if rule.take == "fork" and draft.conflict.result is None:
            deletions = _deletions(repo, rules, rule, change, merged)
            follow_ups = tuple(edit for edit in deletions if edit.path not in conflicted)
            draft.conflict = replace(draft.conflict, follow_ups=follow_ups)


def merged_cleanly(
    repo: Repo, rules: Sequence[PathRule], settlement: "Settlement", change: Commit, before: Oid
) -> tuple[Conflict, ...]:
    """Generated files that both sides changed.

    What git's merge makes of those is no output of the command.
    """
    if not any(rule.regenerate for rule in rules):
        return ()
    conflicted, found = {conflict.path for conflict in settlement.conflicts}, []
    for edit in tree_edits(repo, repo.parent_tree(change), change.tree):
        rule, upstream = rule_for(rules, edit.path), repo.entry(before, edit.path)
        if (
            rule
            and rule.regenerate
            and edit.path not in conflicted
            and upstream not in (edit.before, edit.after)
        ):
            merged = Conflict(edit.path, MERGED, edit.before, upstream, edit.after)
            evidence = rule_evidence(rule, merged, has_run=False)
            found.append(
                merged.settled_whole(RULE, evidence, repo.entry(settlement.tree, edit.path), likely=False)
            )
    return tuple(found)


def _side_to_take(repo: Repo, rule: PathRule, conflict: Conflict, change: Commit) -> Entry | None:
    if rule.take != "fork":
        return conflict.upstream
    if conflict.has_one_path or conflict.kind == "file-location":
        return conflict.fork
    # The sides disagree on the file's name, so only a name that the fork's tree has is kept.
    if repo.entry(change.tree, conflict.path) is None:
        return None
    return conflict.fork


def rule_evidence(rule: PathRule, conflict: Conflict, has_run: bool) -> str:
    side = "the fork" if rule.take == "fork" else "upstream"
    evidence = f"{rule.path} takes {side}'s side"
    if conflict.kind == MERGED:
        evidence = f"{rule.path} was merged by git"
    if has_run and rule.regenerate:
        evidence += f", and then ran {command_label(rule.regenerate)}"
    return evidence


def command_label(command: Command) -> str:
    """Records are shared, so they hold only the program, and a digest that changes with the command."""
    digest = hashlib.sha256(os.fsencode(masked(command.run))).hexdigest()
    return f"{command.name} (command {digest[:6]})"


def follows_its_rule(rules: Sequence[PathRule], conflict: Conflict) -> bool:
    """False where a rule settled the file, or failed to, and the manifest now says otherwise."""
    rule = rule_for(rules, conflict.path)
    if conflict.kind == "regenerate":
        return bool(rule and rule.regenerate and command_label(rule.regenerate) in conflict.evidence)
    if conflict.resolver == RULE and conflict.ended == "auto":
        return rule is not None and conflict.evidence == rule_evidence(rule, conflict, has_run=True)
    return True


def _deletions(
    repo: Repo, rules: Sequence[PathRule], rule: PathRule, change: Commit, merged: Oid
) -> list[FileEdit]:
    """Where the pick deletes all that a rule covers, what upstream has added there goes too."""
    if any(covers(rule.path, path) for path in repo.files(change.tree)):
        return []
    files = repo.files(merged)
    return [FileEdit(path, entry, None) for path, entry in files.items() if rule_for(rules, path) is rule]
