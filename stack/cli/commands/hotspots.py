"""`hotspots`: rank the files and patches that conflict most."""

import os
import shlex
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import click

from stack.bump.current import stack_now, stack_with_ids
from stack.bump.records.store import run_history
from stack.bump.release.fetching import fetch_releases
from stack.bump.release.newest import newest_release
from stack.bump.testing import found_obsolete
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.discovery import range_of, unsaved_project
from stack.cli.result import Result
from stack.errors import BadInput
from stack.files import replace_file
from stack.git.revisions import resolve
from stack.hotspots.audit import Audit, audit
from stack.hotspots.bumps import gather
from stack.progress import Progress
from stack.report.hotspots import audit_view, hotspots_document
from stack.report.hotspots_html import hotspots_page
from stack.report.links import upstream_links
from stack.report.screen import Line, Next, View

_REBUILD = "patchstack hotspots v1..fork-v1 v2..fork-v2 --onto v3"


@click.command("hotspots")
@click.argument("ranges", metavar="[RANGE]...", nargs=-1)
@click.option("--onto", metavar="NEW", help="Replay the last stack onto NEW.")
@click.option(
    "--html",
    "page",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Also write the audit as one page that needs no network.",
)
@json_option
@pass_app
def hotspots_command(app: App, ranges: tuple[str, ...], onto: str | None, page: Path | None) -> Result:
    """Say which patches to drop, fold, send upstream or reshape, and rank what past bumps cost.

    It uses the recorded runs. Given past stacks as ranges, oldest first, it also replays each onto the next
    one's base, which needs no manifest and changes no ref or file.
    """
    target = _page_path(app, page) if page else None
    with output.progress() as progress:
        found = _audit(app, ranges, onto, progress)
    manifest = app.optional_manifest
    links = upstream_links(app.repo, manifest)
    if target:
        name = manifest.optional_stack.name if manifest and manifest.optional_stack else None
        replace_file(target, hotspots_page(found, links, name).encode())
    if not app.wants_json:
        return Result(chain(audit_view(found), _closing_view(found, target, ranges, onto)), {})
    if not found.bumps:
        output.notice(f"no bump has been recorded yet; replay past stacks, oldest first: {_REBUILD}")
    return Result((), {**hotspots_document(found, links), "html": str(target) if target else None})


def _closing_view(found: Audit, page: Path | None, ranges: Sequence[str], onto: str | None) -> View:
    if not found.bumps:
        yield Next(("patchstack hotspots --onto NEW", "audit the next bump"), (_REBUILD, "or past ones"))
    elif page:
        yield Line()
        yield Line("Wrote ", (str(page), "name"), ": open it in a browser.")
    elif found.spots:
        again = ["patchstack", "hotspots", *ranges]
        if onto:
            again += ["--onto", onto]
        yield Next((shlex.join([*again, "--html", "hotspots.html"]), "every row, down to its hunks"))


def _page_path(app: App, typed: Path) -> Path:
    """Checked first, so that a slip does not cost a whole audit."""
    path = Path(os.path.realpath(app.path(typed)))
    if path.exists() and not path.is_file():
        raise BadInput(f"{typed} is not a regular file", "name a file, as in --html hotspots.html")
    if not path.parent.is_dir():
        raise BadInput(f"the folder {path.parent} does not exist", "make it, or give --html another path")
    return path


def _audit(app: App, ranges: Sequence[str], onto: str | None, progress: Progress) -> Audit:
    repo, manifest = app.repo, app.optional_manifest
    project = app.project if app.has_stack else None
    stacks = [range_of(app, text, progress) for text in ranges]
    if not stacks and project is None:
        unsaved, _ = unsaved_project(app, None, progress)
        stacks = [unsaved.production()]
        onto = onto or newest_release(unsaved, fetch_releases(unsaved, progress)).name
    stacks = stacks or [app.project.production()]
    target = resolve(repo, onto) if onto is not None else None
    runs = run_history(project) if project else []
    bumps = gather(repo, stacks, target, runs, progress)
    if ranges and not bumps:
        raise BadInput(
            "one stack makes no bump: it needs a release to be replayed onto",
            f"patchstack hotspots {shlex.quote(ranges[0])} --onto NEW",
        )
    now, obsolete = stack_with_ids(repo, stacks[-1], tuple(project.patches()) if project else ()), set[str]()
    if project and not ranges:
        now = now if onto else stack_now(project)
        obsolete = found_obsolete(project, target.commit if target else now.stack.base.commit)
    remote = manifest.upstream.remote if manifest and manifest.upstream else "upstream"
    return audit(repo, bumps, now, obsolete, remote, progress)
