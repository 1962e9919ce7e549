"""The pull request for a candidate, and the issue for what needs a person."""

import shlex
from collections.abc import Iterable

from stack.bump.project import Project
from stack.bump.records.privacy import shareable
from stack.bump.release.posts import Wanted
from stack.bump.release.pushing import pull_request_base
from stack.bump.summary import Summary
from stack.errors import StackError
from stack.masking import masked
from stack.report import markdown
from stack.report.description.as_markdown import as_markdown
from stack.report.description.describe import describe
from stack.report.description.facts import facts_of

_LISTED = 20
_NO_MERGE = "Merging this releases nothing: its base is the bare release. In your clone:"


def pull_request_for(project: Project, summary: Summary) -> Wanted | None:
    run = summary.run
    if run.stop or run.head == run.onto.commit:
        return None
    description = describe(facts_of(project, summary), full=False)
    promote = f"patchstack promote {shlex.quote(run.branch)} --push"
    steps = _commands([_take(run.branch), "patchstack review", promote])
    fields: dict[str, object] = {"head": run.branch, "base": pull_request_base(run), "draft": True}
    return Wanted(
        run.branch, description.title, f"{_NO_MERGE}\n\n{steps}\n\n{as_markdown(description)}", fields
    )


def issue_for(project: Project, summary: Summary) -> Wanted | None:
    run, ruling = summary.run, summary.ruling
    if not ruling.exit_code(is_unattended=True):
        return None
    facts = [objection.message for objection in ruling.objections]
    if run.stop:
        pick = run.pick(run.stop.picks[0])
        facts += [
            f"{pick.id} conflicts in {conflict.path}"
            for conflict in pick.conflicts
            if conflict.ended == "open"
        ]
        steps = ["patchstack explain", 'patchstack continue --note "what you decided"']
    else:
        facts += [error.sentence for error in shareable(run).checks.new_errors]
        steps = ["patchstack check", *(step.command for step in ruling.steps)]
    listed = markdown.bullets(markdown.text(masked(fact)) for fact in facts[:_LISTED])
    commands = _commands([_take(run.branch), *steps, "patchstack publish --pull-request"])
    title = f"The bump of {project.stack.name} to {run.onto.ref} needs you"
    return Wanted(run.branch, title, f"{listed}\n\nIn your clone:\n\n{commands}")


def issue_for_error(project: Project, error: StackError) -> Wanted:
    listed = markdown.bullets(markdown.text(masked(text)) for text in (error.message, f"Next: {error.hint}"))
    return Wanted("an error", f"The bump of {project.manifest.stack.name} failed", listed)


def _take(branch: str) -> str:
    return f"patchstack fetch --take {shlex.quote(branch)}"


def _commands(commands: Iterable[str]) -> str:
    return "\n".join(f"    {command}" for command in commands)
