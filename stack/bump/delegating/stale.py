"""What the checker finds in a stopped pick, with the patch's side of each open hunk."""

from collections.abc import Iterator
from dataclasses import replace

from stack.bump.delegating.brief import Exhibit
from stack.bump.picking.explain import stop_context
from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.checks.findings import Finding
from stack.checks.run import check_stack
from stack.edits import rewritten
from stack.git.diffs import changes
from stack.text import decode, split_lines


def stale_names(project: Project, run: Run, stop: Stop) -> Iterator[Exhibit]:
    repo = project.repo
    files = stop_context(repo, run, stop).files
    filled = {
        path: rewritten(repo, path, repo.entry(stop.tree, path), file.as_it_stands("fork")).after
        for path, file in files.items()
        if file.draft.hunks
    }
    tree = repo.edit_tree(stop.tree, filled)
    result = check_stack(
        repo,
        stop.head,
        repo.write_internal_commit(tree, [stop.head]),
        previous=(run.source.stack.base.commit, stop.change),
        settings=replace(project.manifest.checks, commands=()),
    )
    added = {
        change.path: set(split_lines(repo.file(stop.change, change.path) or b""))
        - set(split_lines(repo.file(repo.parent_tree(repo.commit(stop.change)), change.path) or b""))
        for change in changes(repo, stop.head, tree)
    }
    found: dict[Finding, list[str]] = {}
    for finding in result.findings:
        if finding.severity == "note" or finding.inherited:
            continue
        line = b"".join(split_lines(repo.file(tree, finding.path) or b"")[finding.line - 1 : finding.line])
        # The patch's side of a hunk also has the old base's lines, which are nobody's concern.
        if finding.path not in filled or line in added.get(finding.path, ()) or finding.rule == "syntax":
            rows = found.setdefault(finding.without_place, [finding.message])
            rows += [f"in {finding.scope or 'the file'}: {decode(line).strip()}"]
            for fix in filter(None, (finding.fix, *finding.candidates)):
                rows += [f"a {fix.confidence} repair, not made yet: {fix.summary}"]
                rows += [
                    f"{sign}{text}"
                    for e in fix.edits
                    for sign, side in (("-", e.old), ("+", e.new))
                    for text in side.splitlines()
                ]
    for finding, rows in found.items():
        title = f"{finding.severity.title()} in {finding.path}, with the patch's side of each conflict"
        yield Exhibit("error", title, "\n".join(dict.fromkeys(rows)), "patchstack check")
