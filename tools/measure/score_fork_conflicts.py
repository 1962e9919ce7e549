"""For forks in other languages: the hunks that are cleared, and the patches that `verify` calls lost.

Hunks are scored as in score_resolvers. A lost patch is listed with where its subject is found.
"""

import argparse
from pathlib import Path

from stack.compare.fates import account
from stack.compare.upstream import between
from stack.git.history import stack_commits
from stack.git.repo import Repo
from stack.text import bare_subject, short
from tools.measure.forks import Bump, bumps_in
from tools.measure.score_resolvers import Case, replay, report, summary


def namesakes_called_lost(repo: Repo, bump: Bump) -> int:
    theirs = between(repo, bump.old.base.commit, bump.new.base.commit).subjects.values()
    subjects = {bare_subject(subject): "upstream" for subject in theirs}
    subjects |= {bare_subject(commit.subject): "in the new stack" for commit in stack_commits(repo, bump.new)}
    lost = account(repo, bump.old, bump.new).lost
    for row in lost:
        where = subjects.get(bare_subject(row.subject), "nowhere")
        print(f"{bump.name}: lost {short(row.commit)} {row.subject} ({row.reason}); its subject is {where}")
    return sum(bare_subject(row.subject) in subjects for row in lost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repo", type=Path, help="a scratch repository with the objects of all the forks")
    parser.add_argument("corpus", type=Path, help="the folder of forks.tsv")
    parser.add_argument("bumps", nargs="*", help="only the bumps whose names start so")
    parser.add_argument("--likely", action="store_true")
    parser.add_argument("--verify", action="store_true", help="score verify, and not the resolvers")
    parser.add_argument("--show", action="store_true", help="print each disagreement")
    options = parser.parse_args()
    everything: list[tuple[bool, list[Case]]] = []
    with Repo(options.repo) as repo:
        bumps = bumps_in(repo, options.corpus / "forks.tsv", options.bumps)
        if options.verify:
            print(f"{sum(namesakes_called_lost(repo, bump) for bump in bumps)} namesakes are lost")
            return
        for bump in bumps:
            picks = list(replay(repo, bump.old, bump.new, options.likely))
            print(f"{bump.name}: {summary(picks)}", flush=True)
            everything += picks
    report(everything, options.show)


if __name__ == "__main__":
    main()
