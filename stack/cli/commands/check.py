"""`check`: find the references that broke without a conflict."""

import shlex
from collections.abc import Iterable
from itertools import chain

import click

from stack.bump.checking import check_current, current_ranges
from stack.bump.records.step import Step
from stack.bump.records.store import current_run
from stack.checks.findings import CheckResult
from stack.checks.run import check_each, check_stack
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import (
    next_steps,
)
from stack.errors import BadInput
from stack.git.diffs import unified
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, resolve_range
from stack.manifest.checks import CheckSettings
from stack.progress import Progress
from stack.repairs.apply import repair_files
from stack.repairs.find import with_repairs
from stack.report.findings import findings_document, findings_view, github_annotations
from stack.report.mends import repaired_view
from stack.report.run_json import pick_document
from stack.report.screen import Drawn, Line, Next, Notice, Verbatim, View
from stack.series.format.paths import quote
from stack.text import counted, short


@click.command("check")
@click.argument("typed_range", metavar="[RANGE]", required=False)
@click.option(
    "--previous",
    metavar="RANGE",
    help="The stack that this one was made from. It shows what has vanished, and which findings are old.",
)
@click.option("--each", is_flag=True, help="Check after every pick, so that the stack can be bisected.")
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
    each: bool,
    inherited: bool,
    fix: bool,
    diff: bool,
    likely: bool,
    form: str,
) -> Result:
    """Find references that broke without a conflict: imports, attributes, calls and names.

    With no RANGE, it checks the latest candidate and records the result, or else production. With one, it
    needs no manifest, no checkout and none of the fork's dependencies. Only what the base does not have
    is reported, with its repair where one is known. It exits 1 if there is a new error.
    """
    is_scoped = bool(typed_range or previous or each)
    _refuse_mixed_options(app, form, diff, fix, likely, is_scoped)
    if typed_range is None and app.optional_manifest is None:
        raise BadInput("there is no stack.yaml here to say what to check", "patchstack check BASE..TIP")
    with output.progress() as progress:
        made = _fixed(app, likely, progress) if fix else None
        if is_scoped:
            stack, before = _ranges(app, typed_range, previous)
            result = _check(app, stack, before, each, progress)
        else:
            stack, result = check_current(app.project, progress)

    document = {"base": stack.base.commit, "tip": stack.tip.commit, **findings_document(result)}
    if made is not None:
        document["repairs"] = [pick_document(pick, None) for pick in made]
    names = _pick_names(app, result, by_id=typed_range is None)
    view: Iterable[Drawn]
    if diff:
        view = _repairs_as_a_patch(app.repo, stack, result, likely)
    elif form == "github":
        view = map(Line, github_annotations(result, names))
    else:
        steps = _next_steps(app, stack, result, typed_range, previous, is_scoped)
        view = chain(repaired_view(made, stack.tip.ref), findings_view(result, names, inherited), steps)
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


def _ranges(app: App, typed_range: str | None, previous: str | None) -> tuple[Range, Range | None]:
    stack, before = (_range(app.repo, typed_range), None) if typed_range else current_ranges(app.project)
    return stack, _range(app.repo, previous) if previous else before


def _fixed(app: App, likely: bool, progress: Progress) -> list[Step]:
    from stack.bump.curate.fixing import fix

    return fix(app.project, likely, progress)


def _repairs_as_a_patch(repo: Repo, stack: Range, result: CheckResult, likely: bool) -> View:
    files = repair_files(repo, stack.tip.commit, result.findings, "likely" if likely else "sure")
    for file in files:
        old, new = quote(f"a/{file.path}"), quote(f"b/{file.path}")
        yield Verbatim(
            b"diff --git %s %s\n--- %s\n+++ %s\n" % (old, new, old, new) + unified(file.old, file.new)
        )
    mended = [finding for file in files for finding in file.findings]
    left = [finding for finding in result.new_errors if finding not in mended]
    said = f"this repairs {counted(len(mended), 'finding')}" if mended else "there is no repair to print"
    if old_ones := sum(finding.inherited for finding in mended):
        said += f" ({old_ones} inherited)"
    if left:
        said += f"; {counted(len(left), 'new error')} would be left"
    if not likely and (more := sum(bool(each.fix) and each not in mended for each in result.findings)):
        said += f"; --likely repairs {more} more"
    yield Notice(said)


def _range(repo: Repo, typed: str) -> Range:
    stack = resolve_range(repo, typed)
    if not is_ancestor(repo, stack.base.commit, stack.tip.commit):
        repo.require_history()
        raise BadInput(
            f"{stack} is not a stack: {stack.tip.ref} does not sit on {stack.base.ref}",
            f"give the release that it was built on as BASE; git describe --tags {stack.tip.ref} names it",
        )
    return stack


def _check(app: App, stack: Range, previous: Range | None, each: bool, progress: Progress) -> CheckResult:
    manifest = app.optional_manifest
    return (check_each if each else check_stack)(
        app.repo,
        stack.base.commit,
        stack.tip.commit,
        previous=(previous.base.commit, previous.tip.commit) if previous else None,
        settings=manifest.checks if manifest else CheckSettings(),
        progress=progress,
        propose=with_repairs,
    )


def _pick_names(app: App, result: CheckResult, by_id: bool) -> dict[Oid, str]:
    """A pick's id where the manifest or the run gives one, else its commit and subject."""
    commits = {commit for f in result.findings for commit in (f.commit, f.repaired_by) if commit}
    names = {commit: f"{short(commit)} {app.repo.commit(commit).subject}" for commit in commits}
    if by_id:
        run = current_run(app.project)
        names |= {Oid(patch.commit): patch.id for patch in app.project.patches()}
        names |= {
            pick.new_commit: pick.fold or pick.id for pick in (run.picks if run else ()) if pick.new_commit
        }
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
    steps = []
    confidences = {
        finding.fix.confidence for finding in result.findings if finding.fix and not finding.inherited
    }
    if confidences:
        words = ["patchstack", "check"]
        if typed_range:
            words.append(typed_range)
        if previous:
            words += ["--previous", previous]
        action, why = (
            ("--diff", "print the repairs as a patch") if words[2:] else ("--fix", "make the repairs")
        )
        words += [action, "--likely"] if "likely" in confidences else [action]
        steps.append((shlex.join(words), f"to {why}"))
    if result.new_errors and (commit := result.new_errors[0].commit):
        steps.append((f"git show {short(commit)}", "to see the pick behind the first error"))
    yield Next(*steps)
