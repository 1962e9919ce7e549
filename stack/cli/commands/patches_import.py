"""`patches import`: patch files to a new branch."""

import contextlib
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.commands.patches import strip_option
from stack.cli.new_branch import create_branch, init_step, require_new_branch
from stack.cli.streams import repeat_option
from stack.cli.terminal import say, show
from stack.errors import BadInput, Refused
from stack.git.objects import Oid
from stack.git.revisions import Range, Revision, resolve
from stack.manifest.model import label
from stack.report.screen import Columns, Next
from stack.series.applying.staging import DoesNotApply
from stack.series.commits import commit_patches
from stack.series.exporting.imported import note_import
from stack.series.format.listing import read_patches
from stack.series.format.model import PatchFile
from stack.series.origin import NoOrigin
from stack.text import counted, short

_RESULTS = {"clean": "clean", "empty": "empty"}


class _Imported(NamedTuple):
    name: str
    commit: Oid | None
    subject: str
    result: str = "clean"


@click.command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--base", metavar="REF", required=True, help="The commit that the patches apply to.")
@click.option("--branch", metavar="NAME", required=True, help="The branch to create.")
@strip_option
@click.option(
    "--3way", "three_way", is_flag=True, help="Merge the patches that have drifted, as a replay does."
)
@json_option
@pass_app
def import_command(
    app: App,
    paths: tuple[str, ...],
    base: str,
    branch: str,
    strip: int | None,
    three_way: bool,
    as_json: bool,
) -> int:
    """Make a new branch with one commit for each patch. The checkout is not touched.

    A PATH is a git diff, a unified diff, a mailbox, a folder or a glob. A folder goes by its series or
    .patches, or else by name. It exits 1, and creates nothing, if a patch does not apply. With --3way it
    exits 3 at a conflict that needs you, and the branch is made once you continue to the end.
    """
    repo = app.repo
    require_new_branch(app, branch, "import")
    start = resolve(repo, base)
    patches = read_patches(map(app.path, paths), strip, output.notice)
    try:
        with output.progress() as progress:
            commits = commit_patches(repo, start.commit, patches, progress)
    except DoesNotApply as error:
        if error.surplus:
            level = (1 if strip is None else strip) + len(error.surplus.split("/"))
            hint = f"{base} has the file at a shorter path, so add -p {level}"
        else:
            hint = f"if the patches were not made on {base}, give their commit as --base, or add --3way"
        if three_way:
            with contextlib.suppress(*[NoOrigin] if error.surplus else ()):
                return _merge(app, patches, start, branch, as_json)
        raise Refused(error.message, f"no branch was made; {hint}") from None
    rows = [_Imported(p.name, c.oid, c.subject) for p, c in zip(patches, commits, strict=True)]
    return _finish(app, patches, rows, Range(start, Revision(branch, commits[-1].oid)), None, as_json)


def _merge(app: App, patches: Sequence[PatchFile], onto: Revision, branch: str, as_json: bool) -> int:
    from stack.bump.resolver.unattended import carry_on
    from stack.bump.setup.drifted import keep_stopped, merge_patches
    from stack.cli.runs import conclude

    existing, path = app.optional_manifest, app.new_manifest_path
    is_taken = existing and existing.optional_stack
    path = app.path(f"{label(branch)}.yaml") if is_taken else existing.path if existing else path
    with output.progress() as progress:
        project, run = merge_patches(
            app.repo, patches, onto, branch, path, None if is_taken else existing, output.notice, progress
        )
        if needs_a_person := bool(run.stop):
            if is_taken and path.exists():
                raise BadInput(
                    f"{path} exists, and the merge needs that name", "move it, or choose another --branch"
                )
            note_import(app.repo, _files(patches))
            run = carry_on(project, keep_stopped(project, run, progress), progress)
    if run.tip and not needs_a_person:
        rows = [
            _Imported(patch.name, pick.new_commit, pick.subject, _RESULTS.get(pick.outcome, "resolved"))
            for patch, pick in zip(patches, run.picks, strict=True)
        ]
        return _finish(
            app, patches, rows, Range(onto, Revision(branch, run.tip)), run.production.base, as_json
        )
    output.notice(
        f"the patches apply unmerged on {run.production.base.ref}, as {run.production.tip.ref}; "
        f"{path.name} carries them to {branch}"
    )
    if is_taken:
        context = click.get_current_context().find_root()
        assert isinstance(context.command, click.Group)
        repeat_option(f"-f {shlex.quote(str(path))} ", context.command.list_commands(context))
    return conclude(project, run, as_json)


def _finish(
    app: App,
    patches: Sequence[PatchFile],
    rows: Sequence[_Imported],
    stack: Range,
    origin: Revision | None,
    as_json: bool,
) -> int:
    branch = stack.tip.ref
    note_import(app.repo, _files(patches))
    create_branch(app, branch, stack.tip.commit, f"patches import as {branch}")
    if as_json:
        ends = {"branch": branch, "base": stack.base.commit, "tip": stack.tip.commit}
        output.emit(
            {**ends, "merged_from": origin and origin.commit, "patches": [row._asdict() for row in rows]}
        )
        return 0
    say(
        (f"Imported {counted(sum(bool(row.commit) for row in rows), 'patch', 'patches')}", "good"),
        f" on {stack.base.ref} as ",
        (branch, "name"),
        f", merged from {origin.ref}" if origin else "",
    )
    remarks = {"resolved": "(conflicts resolved) ", "empty": "(left out: nothing is left to change) "}
    show(
        Columns([(short(row.commit or ""), "dim"), remarks.get(row.result, "") + row.subject] for row in rows)
    )
    steps = [(shlex.join(["patchstack", "check", str(stack)]), "to see whether the merge broke a reference")]
    steps = [
        *(steps if origin else ()),
        init_step(app, stack.base.ref, branch),
    ]
    show(Next(*steps))
    return 0


def _files(patches: Sequence[PatchFile]) -> list[Path]:
    return [patch.source for patch in patches if patch.source]
