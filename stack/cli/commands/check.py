"""`check`: find the references that broke without a conflict."""

import click

from stack.bump.checking import check_current, current_ranges
from stack.bump.records.store import current_run
from stack.checks.findings import CheckResult
from stack.checks.run import check_each, check_stack
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.errors import BadInput
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.git.revisions import Range, resolve_range
from stack.manifest.checks import CheckSettings
from stack.progress import Progress
from stack.report.findings import findings_document, findings_view, github_annotations
from stack.report.screen import Next
from stack.text import short


@click.command("check")
@click.argument("typed_range", metavar="[RANGE]", required=False)
@click.option(
    "--previous",
    metavar="RANGE",
    help="The stack that this one was made from. It shows what has vanished, and which findings are old.",
)
@click.option("--each", is_flag=True, help="Check after every pick, so that the stack can be bisected.")
@click.option("--inherited", is_flag=True, help="List the findings that the previous stack had too.")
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
    form: str,
    as_json: bool,
) -> int:
    """Find references that broke without a conflict: imports, attributes, calls and names.

    With no RANGE, it checks the latest candidate and records the result, or else production. With one, it
    needs no manifest, no checkout and none of the fork's dependencies. Only what the base does not have
    is reported. It exits 1 if there is a new error.
    """
    if as_json and form == "github":
        raise BadInput("--json and --format github both want the output", "give one of them")
    if typed_range is None and app.optional_manifest is None:
        raise BadInput("there is no stack.yaml here to say what to check", "patchstack check BASE..TIP")
    recorded = typed_range is None and previous is None and not each
    with output.progress() as progress:
        if recorded:
            stack, result = check_current(app.project, progress)
        else:
            stack, before = (
                current_ranges(app.project) if typed_range is None else (_range(app.repo, typed_range), None)
            )
            result = _check(
                app, stack, before if previous is None else _range(app.repo, previous), each, progress
            )
    if as_json or form == "json":
        output.emit({"base": stack.base.commit, "tip": stack.tip.commit, **findings_document(result)})
        return 1 if result.new_errors else 0
    names = _pick_names(app, result, by_id=typed_range is None)
    if form == "github":
        for annotation in github_annotations(result, names):
            say(annotation)
    else:
        show(findings_view(result, names, inherited))
        _show_next_step(app, stack, result, recorded)
    return 1 if result.new_errors else 0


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


def _show_next_step(app: App, stack: Range, result: CheckResult, recorded: bool) -> None:
    run = current_run(app.project) if recorded else None
    on_candidate = run is not None and run.checked == stack.tip.commit and run.release != "promoted"
    if result.new_errors and on_candidate:
        show(
            Next(
                (
                    "patchstack fixup",
                    f"after committing a repair on {stack.tip.ref}, to fold it into its patch",
                ),
                "patchstack check",
            )
        )
    elif on_candidate:
        show(Next(("patchstack verify", "to account for every commit"), "patchstack tag"))
    elif result.new_errors and (first := result.new_errors[0]).commit:
        show(Next((f"git show {short(first.commit)}", "to see the pick behind the first error")))
