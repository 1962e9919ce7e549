"""Running the commands of `resolve.paths`, once a pick has no conflict left."""

from collections.abc import Sequence
from dataclasses import replace

from stack.bump.project import Project
from stack.conflicts.records import RULE, Conflict
from stack.conflicts.rules import command_label, rule_evidence
from stack.edits import tree_edits
from stack.errors import Refused
from stack.git.artifacts import without_artifacts
from stack.git.checkouts import snapshot
from stack.git.conflicted import read_state
from stack.git.objects import Oid
from stack.git.worktree import temporary_worktree
from stack.manifest.resolve import PathRule, rule_for
from stack.progress import Progress
from stack.testing.shell import ending, run_command

_LINES_SHOWN = 10


def regenerated(
    project: Project, onto: Oid, tree: Oid, conflicts: Sequence[Conflict], progress: Progress
) -> tuple[Oid, tuple[Conflict, ...]]:
    """The tree once the rules that settled a file have run their commands, and the records of that."""
    repo, rules = project.repo, project.manifest.resolve.paths
    records = list(conflicts)
    due: dict[PathRule, list[int]] = {}
    for number, conflict in enumerate(conflicts):
        is_current = conflict.ended == "auto" and conflict.result == repo.entry(tree, conflict.path)
        if conflict.resolver == RULE and is_current and (rule := rule_for(rules, conflict.path)):
            due.setdefault(rule, []).append(number)
    for rule, numbers in due.items():
        if rule.regenerate is None:
            continue
        progress(f"Running {rule.regenerate.name}", 0, 0)
        edits = tree_edits(repo, tree, tree := _run(project, rule, onto, tree))
        for number in numbers:
            conflict = records[number]
            evidence = rule_evidence(rule, conflict, has_run=True)
            records[number] = replace(conflict, result=repo.entry(tree, conflict.path), evidence=evidence)
        first = records[numbers[0]]
        records[numbers[0]] = replace(first, follow_ups=(*first.follow_ups, *edits))
    return tree, tuple(records)


def _run(project: Project, rule: PathRule, onto: Oid, tree: Oid) -> Oid:
    repo, command = project.repo, rule.regenerate
    commit = repo.write_internal_commit(tree, [onto])
    assert command
    with temporary_worktree(repo, commit) as folder:
        run = run_command(command, folder, onto, commit)
        state = read_state(folder)
        if run.exit_code != 0 or state is None:
            for line in run.output.splitlines()[-_LINES_SHOWN:]:
                project.notify(f"  {line}")
            raise Refused(
                f"{command_label(command)}, which regenerates {rule.path}, {ending(run)}",
                "mend the command or the files; to go on without it: patchstack continue --force",
            )
        made = without_artifacts(repo, folder, tree, snapshot(repo, folder, state.index, untracked=True))
    # A new file outside the rule's paths is the command's litter.
    edits = (e for e in tree_edits(repo, tree, made) if e.before or rule_for([rule], e.path))
    return repo.edit_tree(tree, {edit.path: edit.after for edit in edits})
