"""`check`: find the references that broke without a conflict."""

import functools
import shlex
from collections.abc import Iterable, Sequence
from itertools import chain

import click

from stack.bump.checking import check_current, current_ranges
from stack.bump.records.step import Step
from stack.bump.records.store import current_run
from stack.bump.testing import bench_of_range, with_tests, with_tests_of_each_pick
from stack.checks.findings import CheckResult, Finding
from stack.checks.run import check_each, check_stack
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.discovery import discovery, range_of
from stack.cli.result import Result
from stack.cli.runs import next_steps
from stack.errors import BadInput
from stack.git.diffs import unified
from stack.git.history import is_ancestor, not_on_base
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.manifest.checks import CheckSettings
from stack.progress import Progress
from stack.repairs.apply import repair_files
from stack.repairs.find import with_repairs
from stack.report.findings import findings_document, findings_view, github_annotations
from stack.report.mends import repaired_view
from stack.report.run_json import pick_document
from stack.report.screen import Drawn, Line, Next, Verbatim, View
from stack.series.format.paths import quote
from stack.text import counted, short


@click.command("check")
@click.argument("typed_range", metavar="[RANGE]", required=False)
@click.option(
    "--previous",
    metavar="RANGE",
    help="The stack that this one was made from. It shows what has vanished, and which findings are old.",
)
@click.option(
    "--each", "every_pick", is_flag=True, help="Check after every pick, so that the stack can be bisected."
)
@click.option("--inherited", is_flag=True, help="List the findings that the previous stack had too.")
@click.option("--fix", is_flag=True, help="Fold the sure repairs into the patches that own their lines.")
@click.option("--diff", is_flag=True, help="Print only the sure repairs, as a patch that git apply takes.")
@click.option("--likely", is_flag=True, help="Take the likely repairs too. They wait for patchstack review.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="github prints annotations for GitHub Actions.",
)
@json_option
@pass_app
def check_command(
    app: App,
    typed_range: str | None,
    previous: str | None,
    every_pick: bool,
    inherited: bool,
    fix: bool,
    diff: bool,
    likely: bool,
    form: str,
) -> Result:
    """Find references that broke without a conflict: imports, attributes, calls and names.

    With no RANGE, it checks the latest candidate and records the result, or else production. It needs no
    manifest: then RANGE may be a branch, or left out. It needs none of the fork's dependencies.
    Only what the base does not have is reported, with its repair where one is known. It exits 1 if there is
    a new error.
    """
    is_scoped = bool(typed_range or previous or every_pick)
    _refuse_mixed_options(app, form, diff, fix, likely, is_scoped)
    with output.progress() as progress:
        if typed_range is None and not (app.has_stack or fix):
            typed_range, is_scoped = str(discovery(app, progress).stack().stack), True
        repairs = _fix(app, likely, progress) if fix else None
        if is_scoped:
            stack, before = _ranges(app, typed_range, previous, progress)
            result = _check(app, stack, before, every_pick, progress)
        else:
            stack, result = check_current(app.project, progress)

    document = {"base": stack.base.commit, "tip": stack.tip.commit, **findings_document(result)}
    if repairs is not None:
        document["repairs"] = [pick_document(pick, None) for pick in repairs]
    names = _pick_names(app, result, by_id=typed_range is None)
    view: Iterable[Drawn]
    if diff:
        view = _repairs_as_a_patch(app.repo, stack, result, likely)
    elif form == "github":
        view = map(Line, github_annotations(result, names))
    else:
        steps = _next_steps(app, stack, result, typed_range, previous, is_scoped)
        view = chain(repaired_view(repairs, stack.tip.ref), findings_view(result, names, inherited), steps)
    return Result(view, document, 1 if result.new_errors else 0)


def _refuse_mixed_options(app: App, form: str, diff: bool, fix: bool, likely: bool, is_scoped: bool) -> None:
    if app.wants_json and form == "github":
        raise BadInput("--json and --format github both want the output", "give one of them")
    if diff and (app.wants_json or form != "text"):
        raise BadInput(
            "--diff and --json or --format both want the output",
            'give one; in JSON, each finding has its "fix"',
        )
    if likely and not (diff or fix):
        raise BadInput("--likely says which repairs to take, and none are asked for", "add --fix or --diff")
    if fix and (diff or is_scoped):
        raise BadInput(
            "--fix changes the candidate, so it takes no RANGE, --previous, --each or --diff",
            "leave those out; or only print the repairs, with --diff in its place",
        )


def _ranges(
    app: App, typed_range: str | None, previous: str | None, progress: Progress
) -> tuple[Range, Range | None]:
    """The stack to check, and the one that it was made from."""
    before = None
    if typed_range:
        stack = _range(app, typed_range, progress)
    else:
        stack, before = current_ranges(app.project)
    if previous:
        before = _range(app, previous, progress)
    return stack, before


def _fix(app: App, likely: bool, progress: Progress) -> list[Step]:
    from stack.bump.curate.fixing import fix

    return fix(app.project, likely, progress)


def _repairs_as_a_patch(repo: Repo, stack: Range, result: CheckResult, likely: bool) -> list[Verbatim]:
    files = repair_files(repo, stack.tip.commit, result.findings, "likely" if likely else "sure")
    diffs = []
    repaired: list[Finding] = []
    for file in files:
        old, new = quote(f"a/{file.path}"), quote(f"b/{file.path}")
        header = b"diff --git %s %s\n--- %s\n+++ %s\n" % (old, new, old, new)
        diffs.append(Verbatim(header + unified(file.old, file.new)))
        repaired += file.findings
    output.notice(_patch_summary(result, repaired, likely))
    return diffs


def _patch_summary(result: CheckResult, repaired: Sequence[Finding], likely: bool) -> str:
    summary = "there is no repair to print"
    if repaired:
        summary = f"this repairs {counted(len(repaired), 'finding')}"
    if inherited := sum(finding.inherited for finding in repaired):
        summary += f" ({inherited} inherited)"
    if left := [finding for finding in result.new_errors if finding not in repaired]:
        summary += f"; {counted(len(left), 'new error')} would be left"
    repairable = [finding for finding in result.findings if finding.fix and finding not in repaired]
    if repairable and not likely:
        summary += f"; --likely repairs {len(repairable)} more"
    return summary


def _range(app: App, typed: str, progress: Progress) -> Range:
    stack = range_of(app, typed, progress)
    if not is_ancestor(app.repo, stack.base.commit, stack.tip.commit):
        app.repo.require_history()
        raise not_on_base(stack)
    return stack


def _check(
    app: App, stack: Range, previous: Range | None, every_pick: bool, progress: Progress
) -> CheckResult:
    manifest = app.optional_manifest
    check = check_each if every_pick else functools.partial(check_stack, stepwise=True)
    result = check(
        app.repo,
        stack.base.commit,
        stack.tip.commit,
        previous=(previous.base.commit, previous.tip.commit) if previous else None,
        settings=manifest.checks if manifest else CheckSettings(),
        progress=progress,
        propose=with_repairs,
    )
    if not (manifest and manifest.checks.commands):
        return result
    result = with_tests(result, bench_of_range(app.project, stack, previous, progress))
    if every_pick:
        return with_tests_of_each_pick(result, bench_of_range(app.project, stack, previous, progress))
    return result


def _pick_names(app: App, result: CheckResult, by_id: bool) -> dict[Oid, str]:
    """A pick's id where the manifest or the run gives one, else its commit and subject."""
    names = {}
    for finding in result.findings:
        for commit in (finding.commit, finding.repaired_by):
            if commit:
                names[commit] = f"{short(commit)} {app.repo.commit(commit).subject}"
    if not by_id:
        return names
    run = current_run(app.project)
    for patch in app.project.patches():
        names[Oid(patch.commit)] = patch.id
    if run:
        for pick in run.picks:
            if pick.new_commit:
                names[pick.new_commit] = pick.fold or pick.id
    return names


def _next_steps(
    app: App,
    stack: Range,
    result: CheckResult,
    typed_range: str | None,
    previous: str | None,
    is_scoped: bool,
) -> View:
    run = None if is_scoped else current_run(app.project)
    if run and run.checked == stack.tip.commit and run.release != "promoted":
        yield from next_steps(app.project)
        return
    steps = _repair_steps(result, typed_range, previous)
    if result.new_errors and (commit := result.new_errors[0].commit):
        steps.append((f"git show {short(commit)}", "to see the pick behind the first error"))
    yield Next(*steps)


def _repair_steps(
    result: CheckResult, typed_range: str | None, previous: str | None
) -> list[tuple[str, str]]:
    fixes = [finding.fix for finding in result.findings if finding.fix and not finding.inherited]
    if not fixes:
        return []
    words = ["patchstack", "check"]
    if typed_range:
        words.append(typed_range)
    if previous:
        words += ["--previous", previous]
    if typed_range or previous:
        words.append("--diff")
        why = "to print the repairs as a patch"
    else:
        words.append("--fix")
        why = "to make the repairs"
    if any(fix.confidence == "likely" for fix in fixes):
        words.append("--likely")
    return [(shlex.join(words), why)]
