"""Marking a run's picks with whether upstream already has them."""

import contextlib
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace

from stack.bump.picking.engine import advance, with_verdict
from stack.bump.project import Project
from stack.bump.records.run import Pick, Run
from stack.conflicts.memory import Memory
from stack.conflicts.records import Verdict
from stack.conflicts.upstream import judge_picks
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.progress import Progress, silent


def judged(project: Project, run: Run, picks: Sequence[Pick], progress: Progress) -> Run:
    """The run, with a verdict on each of these picks."""
    return _marked(run, _judge(project.repo, run, picks, progress))


def advance_and_judge(project: Project, run: Run, memory: Memory, progress: Progress) -> Run:
    """Both at once, since each mostly waits for git and neither needs the other."""
    found: list[dict[Oid, Verdict]] = []

    def judge_apart() -> None:
        with contextlib.suppress(Exception), Repo(project.repo.path) as own:
            found.append(_judge(own, run, run.picks, silent))

    judging = threading.Thread(target=judge_apart, daemon=True)
    judging.start()
    try:
        advanced = advance(project, run, memory, progress)
        progress("Looking for the picks upstream", 0, 0)
    finally:
        judging.join()
    # What the thread failed at is done here, where an error can be reported.
    return _marked(advanced, found[0] if found else _judge(project.repo, run, run.picks, progress))


def _judge(repo: Repo, run: Run, picks: Sequence[Pick], progress: Progress) -> dict[Oid, Verdict]:
    commits = [repo.commit(pick.commit) for pick in picks if pick.origin != "repair"]
    return judge_picks(repo, run.source.stack.base.commit, run.onto.commit, commits, progress=progress)


def _marked(run: Run, verdicts: Mapping[Oid, Verdict]) -> Run:
    picks = (with_verdict(pick, verdicts.get(pick.commit, pick.upstream)) for pick in run.picks)
    return replace(run, picks=tuple(picks))
