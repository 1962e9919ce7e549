"""`publish --pull-request`: push the run, and make GitHub match it."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from stack.bump.candidate import with_hand_work_if_on_base
from stack.bump.project import Project
from stack.bump.records.store import current_run, is_live
from stack.bump.release.github import GitHub, Post
from stack.bump.release.posts import match_posts
from stack.bump.release.pushing import publish
from stack.bump.release.saved import fetch_and_take
from stack.bump.summary import Summary, gather
from stack.cli.result import Result
from stack.errors import BadInput, StackError
from stack.progress import Progress
from stack.report.links import links_to
from stack.report.posts import issue_for, issue_for_error, pull_request_for
from stack.report.remotes import published_document
from stack.report.screen import Drawn, Line


def publish_with_pull_request(project: Project, saved: Path | None, progress: Progress) -> Result:
    fork, push, pull_request = project.manifest.fork, None, None
    if fork is None:
        raise BadInput("the manifest names no fork to push to", "patchstack init --fork origin")
    github = _github(fork.url or project.repo.config(f"remote.{fork.remote}.url"))
    try:
        if saved:
            fetch_and_take(project, saved, progress)
        summary = _under_way(project, progress)
        if summary:
            _, push = publish(project, progress, for_pull_request=True)
        wanted = pull_request_for(project, summary) if summary else None
        pull_request = match_posts(project, github, "pulls", wanted)
    except StackError as error:
        try:
            match_posts(project, github, "issues", issue_for_error(project, error))
        except StackError as other:
            project.notify(f"no issue tells of this: {other.message}")
        raise
    issue = match_posts(project, github, "issues", issue_for(project, summary) if summary else None)
    if pull_request and pull_request.author == "github-actions[bot]":
        project.notify(
            "a pull request made with the workflow's own token starts no CI; give it another token"
        )
    document = published_document(fork.remote, push)
    document |= {"pull_request": pull_request and pull_request.url, "issue": issue and issue.url}
    exit_code = summary.ruling.exit_code(is_unattended=True) if summary else 0
    return Result(_view(pull_request, issue), document, exit_code)


def _github(url: str | None) -> GitHub:
    if home := links_to(url).home:
        address = urlsplit(home)
        return GitHub(address.netloc, address.path.strip("/"))
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        return GitHub(os.environ.get("GH_HOST", "github.com"), repository)
    raise BadInput("the fork's remote has no web address", 'give "fork" its "url" in the manifest')


def _under_way(project: Project, progress: Progress) -> Summary | None:
    run = current_run(project)
    if run is None or run.release or not is_live(project, run):
        return None
    return gather(project, run if run.stop else with_hand_work_if_on_base(project, run), progress)


def _view(pull_request: Post | None, issue: Post | None) -> list[Drawn]:
    view: list[Drawn] = []
    if issue:
        view.append(Line((issue.title, "bad"), f": {issue.url}"))
    if pull_request:
        view.append(Line(f"{pull_request.title}: {pull_request.url}"))
    return view or [Line("No bump is under way, and nothing is open.")]
