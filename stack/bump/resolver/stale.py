"""What the checker finds in a stopped pick, with the patch's side of each open hunk."""

from collections.abc import Iterator, Sequence

from stack.bump.project import Project
from stack.bump.records.run import Run, Stop
from stack.bump.resolver.brief import BriefSection
from stack.checks.checker import Checker
from stack.checks.findings import Finding
from stack.checks.language import Scope
from stack.checks.run import check_stack
from stack.conflicts.context import PickContext
from stack.edits import rewritten
from stack.repairs.find import with_repairs
from stack.rules import Rule
from stack.text import decode, split_lines


def stale_names(project: Project, run: Run, stop: Stop, pick: PickContext) -> Iterator[BriefSection]:
    repo = project.repo
    filled = {}
    added = {}
    for path, file in pick.files.items():
        if file.draft.hunks:
            filled[path] = rewritten(repo, path, repo.entry(stop.tree, path), file.as_it_stands("fork")).after
            # The patch's side of a hunk also has the old base's lines, which are nobody's concern.
            added[path] = _lines(file.versions.fork) - _lines(file.versions.base)
    tree = repo.edit_tree(stop.tree, filled)
    result = check_stack(
        repo,
        stop.head,
        repo.write_internal_commit(tree, [stop.head]),
        previous=(run.source.stack.base.commit, stop.change),
        settings=project.manifest.checks,
        scope=Scope(lines=added),
        propose=_with_repairs_of_the_new,
    )
    found: dict[Finding, list[str]] = {}
    for finding in result.findings:
        if finding.severity == "note":
            continue
        lines = split_lines(repo.file(tree, finding.path) or b"")
        line = b"".join(lines[finding.line - 1 : finding.line]).strip()
        if finding.path not in added or line in added[finding.path] or finding.rule is Rule.SYNTAX:
            rows = found.setdefault(finding.without_place, [finding.message])
            rows += [f"in {finding.scope or 'the file'}: {decode(line)}", *_repairs(finding)]
    for finding, rows in found.items():
        title = f"{finding.severity.title()} in {finding.path}, with the patch's side of each conflict"
        yield BriefSection("error", title, "\n".join(dict.fromkeys(rows)), "patchstack check")


def _with_repairs_of_the_new(checker: Checker, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    """The brief leaves out what is inherited."""
    return with_repairs(checker, [finding for finding in findings if not finding.inherited])


def _lines(text: bytes) -> set[bytes]:
    return set(map(bytes.strip, text.split(b"\n")))


def _repairs(finding: Finding) -> Iterator[str]:
    for repair in filter(None, (finding.fix, *finding.candidates)):
        yield f"a {repair.confidence} repair, not made yet: {repair.summary}"
        for edit in repair.edits:
            for line in edit.old.splitlines():
                yield f"-{line}"
            for line in edit.new.splitlines():
                yield f"+{line}"
