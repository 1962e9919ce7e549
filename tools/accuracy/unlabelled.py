"""Bumps that have no labels: what is cleared, and all that is called an error, a doubt or lost."""

from collections import Counter

from stack.checks.run import check_stack
from stack.compare.fates import account
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.text import short
from tools.accuracy.corpus import Corpus
from tools.accuracy.forks import Bump, fork_bumps
from tools.accuracy.resolvers import ConflictingPick, compare_with_maintainers, replay, summary
from tools.accuracy.score import Score


def on_more_forks(corpus: Corpus) -> Score:
    return _score(corpus, "more-forks")


def on_unseen_forks(corpus: Corpus) -> Score:
    return _score(corpus, "unseen-forks")


def _score(corpus: Corpus, name: str) -> Score:
    score = Score()
    picks: list[ConflictingPick] = []
    for repo, bump in fork_bumps(corpus, name):
        own = list(replay(repo, bump.old, bump.new, likely=True))
        picks += own
        score.figures[bump.name] = f"{summary(own)}; {_alarms(score, repo, bump)}"
    score.figures["With --likely"] = summary(picks)
    compare_with_maintainers(score, [case for _, cases in picks for case in cases], corpus.shows_diffs)
    return score


def _alarms(score: Score, repo: Repo, bump: Bump) -> str:
    """On the stack as the maintainers finished it."""
    previous = bump.old.base.commit, bump.old.tip.commit
    base, tip = bump.new.base.commit, bump.new.tip.commit
    counts: Counter[str] = Counter()
    for finding in check_stack(repo, base, tip, previous=previous, settings=CheckSettings()).findings:
        if finding.severity != "note":
            kind = f"inherited {finding.severity}" if finding.inherited else finding.severity
            counts[kind] += 1
            score.record(f"{bump.name} {' '.join(finding.identity)}", kind)
    for row in account(repo, bump.old, bump.new).lost:
        counts["lost"] += 1
        score.record(f"{bump.name} {short(row.commit)}", "lost")
    return ", ".join(f"{kind}: {counts[kind]}" for kind in sorted(counts)) or "no alarm"
