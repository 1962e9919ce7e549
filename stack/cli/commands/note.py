"""`note`: add or change a note after the fact."""

import click

from stack.bump.review.notes import set_note
from stack.cli.app import App, json_option, pass_app
from stack.cli.result import Result
from stack.cli.runs import next_steps
from stack.report.screen import Line, View, Wrapped


@click.command("note")
@click.argument("first", metavar="[ID] TEXT")
@click.argument("second", metavar="", required=False)
@json_option
@pass_app
def note_command(app: App, first: str, second: str | None) -> Result:
    """Add or change the note on the pick ID, or with no ID on the run as a whole.

    Notes go into the report. TEXT replaces the note that was there, and an empty TEXT removes it.
    """
    patch_id, text = (None, first) if second is None else (first, second)
    earlier = set_note(app.project, patch_id, text)
    note = text.strip() or None
    return Result(_view(app, patch_id, note, earlier), {"id": patch_id, "note": note, "replaced": earlier})


def _view(app: App, patch_id: str | None, note: str | None, earlier: str | None) -> View:
    if note:
        done = "Changed the note" if earlier else "Added a note"
    else:
        done = "Removed the note" if earlier else "There was no note"
    yield Line(done, " on ", (patch_id or "the run", "name"), ".")
    if earlier:
        yield Wrapped(f"It was: {' '.join(earlier.split())}", style="dim")
    yield from next_steps(app.project)
