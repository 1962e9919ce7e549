"""`review`: what a machine decided as likely."""

import click

from stack.bump.review import review
from stack.cli import output
from stack.cli.app import App, json_option, pass_app
from stack.cli.runs import conclude
from stack.cli.terminal import say, show
from stack.errors import BadInput
from stack.report.review import review_document, review_view
from stack.text import some


@click.command("review")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--accept", is_flag=True, help="Accept the resolutions of these picks.")
@click.option("--accept-all", is_flag=True, help="Accept all that wait.")
@click.option("--reject", is_flag=True, help="Stop at these picks again. Later work is kept.")
@json_option
@pass_app
def review_command(
    app: App, ids: tuple[str, ...], accept: bool, accept_all: bool, reject: bool, as_json: bool
) -> int:
    """Show the likely resolutions that wait for review: each as a diff, with its evidence.

    Promote refuses until all are accepted. An acceptance lapses if the resolution changes.
    With --reject it exits 3 at the stop, like replay.
    """
    project = app.project
    if accept + accept_all + reject > 1 or (accept_all and ids):
        raise BadInput("that asks for two things at once", "give ID --accept, ID --reject, or --accept-all")
    if (accept or reject) and not ids:
        raise BadInput("no pick is named", "give its ID, which patchstack review shows; or use --accept-all")
    if reject:
        with output.progress() as progress:
            run = review.reject(project, ids, progress)
        return conclude(project, run, as_json)
    accepted = [pick.id for pick in review.accept(project, ids)] if accept or accept_all else []
    reviews = [
        review.read_review(project.repo, *each) for each in review.chosen(project, () if accepted else ids)
    ]
    if as_json:
        output.emit(review_document(reviews, accepted))
        return 0
    if accepted:
        say(("Accepted ", "good"), some(accepted, 10))
    show(review_view(reviews, in_full=not accepted))
    return 0
