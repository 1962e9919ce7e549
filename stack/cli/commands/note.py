"""`note`: add or change a note after the fact."""

import click

from stack.bump.review.notes import set_note
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.terminal import say, show
from stack.report.screen import Next, Wrapped


@click.command("note")
@click.argument("first", metavar="[ID] TEXT")
@click.argument("second", metavar="", required=False)
@json_option
@pass_app
def note_command(app: App, first: str, second: str | None, as_json: bool) -> int:
    """Add or change the note on the pick ID, or with no ID on the run as a whole.

    Notes go into the report. TEXT replaces the note that was there, and an empty TEXT removes it.
    """
    patch_id, text = (None, first) if second is None else (first, second)
    earlier = set_note(app.project, patch_id, text)
    if as_json:
        output.emit({"id": patch_id, "note": text.strip() or None, "replaced": earlier})
        return 0
    if text.strip():
        done = "Changed the note" if earlier else "Added a note"
    else:
        done = "Removed the note" if earlier else "There was no note"
    say(done, " on ", (patch_id or "the run", "name"), ".")
    if earlier:
        show(Wrapped(f"It was: {' '.join(earlier.split())}", style="dim"))
    show(Next("patchstack report"))
    return 0
