"""What `bump` has to say besides where the candidate stands."""

import shlex
from collections.abc import Iterable
from typing import Any

from stack.bump.downstream import NotChecked, Readiness
from stack.bump.overnight import Bumped
from stack.bump.project import Project
from stack.bump.release.newest import ADD_UPSTREAM
from stack.bump.summary import Summary
from stack.git.history import is_ancestor
from stack.git.objects import Oid
from stack.git.revisions import find_commit
from stack.report import downstream
from stack.report.description.as_json import report_document
from stack.report.run_json import idle_document
from stack.report.screen import Drawn, Line, Next, View, Wrapped
from stack.report.standing import standing_view


def bumped_view(project: Project, bumped: Bumped, stop: Iterable[Drawn]) -> View:
    facts = bumped.summary
    if facts is None:
        yield from nothing_new_view(project, bumped.why_none)
        return
    if not bumped.is_new:
        yield Line(f"Nothing new since the bump to {facts.run.onto.ref}.")
    more = list(_downstream(facts))
    if bumped.published_to:
        more.append(Line(f"Published to {bumped.published_to}."))
    yield from standing_view(facts.ruling, stop, more)


def nothing_new_view(project: Project, why: str) -> View:
    stack, upstream, fork = project.stack, project.upstream, project.manifest.fork
    yield Line("Nothing new: ", (stack.branch, "name"), f" is on {stack.base.ref}{why and ', and '}{why}.")
    if why and upstream and not (fork and fork.remote == upstream.remote):
        theirs = find_commit(project.repo, f"refs/remotes/{upstream.remote}/{stack.branch}")
        if stack.patches and theirs and is_ancestor(project.repo, Oid(project.patches()[0].commit), theirs):
            yield Line(f"{upstream.remote} has the fork's own patches too. If it is not upstream:")
            yield Next(ADD_UPSTREAM, "patchstack init --upstream upstream")


def _downstream(facts: Summary) -> View:
    if facts.run.stop or facts.downstream is None:
        return
    if isinstance(facts.downstream, NotChecked):
        yield Wrapped(f"The downstream was not checked: {facts.downstream.reason}", style="warn")
    else:
        yield Wrapped(downstream.summary(facts.downstream))
    if not (isinstance(facts.downstream, Readiness) and facts.downstream.is_ok_once_repointed):
        yield Line("  see: ", (f"patchstack downstream check {shlex.quote(facts.run.onto.ref)}", "name"))


def bumped_document(project: Project, bumped: Bumped) -> dict[str, Any]:
    run = report_document(bumped.summary, project) if bumped.summary else idle_document(project)
    production = {"branch": project.stack.branch, "base": project.stack.base.ref}
    return {**run, "production": production, "new": bumped.is_new, "published_to": bumped.published_to}
