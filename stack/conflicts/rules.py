"""Settling files by the manifest's `resolve.paths`."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import replace

from stack.conflicts.draft import Draft
from stack.conflicts.records import RULE, Conflict
from stack.edits import FileEdit
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.manifest.checks import Command
from stack.manifest.patterns import covers
from stack.manifest.resolve import PathRule, rule_for
from stack.masking import masked


def apply_rules(
    repo: Repo, rules: Sequence[PathRule], drafts: Sequence[Draft], change: Commit, merged: Oid
) -> None:
    first: dict[PathRule, Draft] = {}
    for draft in drafts:
        rule, conflict = rule_for(rules, draft.path), draft.conflict
        if rule is None:
            continue
        # Where the sides disagree on a file's name, each name is as that side's tree has it.
        side = conflict.fork if rule.take == "fork" else conflict.upstream
        if not conflict.has_one_path and rule.take == "fork" and repo.entry(change.tree, draft.path) is None:
            side = side if conflict.kind == "file-location" else None
        draft.settle_whole(
            conflict.settled_whole(RULE, rule_evidence(rule, has_run=False), side, likely=False)
        )
        first.setdefault(rule, draft)
    for rule, draft in first.items():
        if rule.take == "fork" and draft.conflict.result is None:
            strays, conflicted = _newcomers(repo, rules, rule, change, merged), {each.path for each in drafts}
            draft.conflict = replace(
                draft.conflict, follow_ups=tuple(e for e in strays if e.path not in conflicted)
            )


def rule_evidence(rule: PathRule, has_run: bool) -> str:
    side = f"{rule.path} takes {'the fork' if rule.take == 'fork' else 'upstream'}'s side"
    return f"{side}, and then ran {command_label(rule.regenerate)}" if has_run and rule.regenerate else side


def command_label(command: Command) -> str:
    """Records travel, so they hold only the program, and a digest that tells when the command has changed."""
    digest = hashlib.sha256(os.fsencode(masked(command.run))).hexdigest()
    return f"{command.name} (command {digest[:6]})"


def follows_its_rule(rules: Sequence[PathRule], conflict: Conflict) -> bool:
    """False where a rule settled the file, or failed to, and the manifest now says otherwise."""
    rule = rule_for(rules, conflict.path)
    if conflict.kind == "regenerate":
        return bool(rule and rule.regenerate and command_label(rule.regenerate) in conflict.evidence)
    if conflict.resolver == RULE and conflict.ended == "auto":
        return rule is not None and conflict.evidence == rule_evidence(rule, has_run=True)
    return True


def _newcomers(
    repo: Repo, rules: Sequence[PathRule], rule: PathRule, change: Commit, merged: Oid
) -> list[FileEdit]:
    """Where the pick deletes all that a rule covers, what upstream has added there goes too."""
    if any(covers(rule.path, path) for path in repo.files(change.tree)):
        return []
    return [
        FileEdit(path, entry, None)
        for path, entry in repo.files(merged).items()
        if rule_for(rules, path) is rule
    ]
