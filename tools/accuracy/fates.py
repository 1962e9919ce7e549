"""How often `verify` agrees with the labelled fates, and whether it notices a patch taken out."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from stack.compare.fates import account
from stack.compare.upstream import between
from stack.git.history import stack_commits
from stack.git.merge import Merger
from stack.git.repo import Repo
from stack.git.revisions import Range, Revision, find_commit, resolve_range
from stack.text import bare_subject, short
from tools.accuracy.corpus import STACK, UNREPAIRED_STACK, Corpus, table
from tools.accuracy.forks import fork_bumps
from tools.accuracy.score import Score, progress

Bumps = Mapping[tuple[Range, Range], Mapping[str, str]]


def labelled_bumps(repo: Repo) -> Bumps:
    """The labels for each pair of ranges that the corpus has both stacks of.

    The maintainers later restored what they had lost, so a lost patch is looked for in the unrepaired stack.
    """
    bumps: dict[tuple[Range, Range], dict[str, str]] = defaultdict(dict)
    for row in table("fates"):
        tip = (UNREPAIRED_STACK if row["fate"] == "lost" else STACK) + row["onto"]
        if find_commit(repo, tip):
            old = resolve_range(repo, f"{row['from']}..{STACK}{row['from']}")
            bumps[old, resolve_range(repo, f"{row['onto']}..{tip}")][row["commit"]] = row["fate"]
    return bumps


def without_hints(repo: Repo, stack: Range) -> Range:
    """The same changes with no subjects, authors or dates."""
    tip = stack.base.commit
    for commit in stack_commits(repo, stack):
        tip = repo.write_internal_commit(commit.tree, [tip])
    return Range(stack.base, Revision(stack.tip.ref, tip))


def score_labels(
    score: Score, title: str, repo: Repo, bumps: Bumps, disguise: Callable[[Repo, Range], Range]
) -> None:
    progress(title)
    outcomes: Counter[tuple[str, str]] = Counter()
    for (old, new), labels in bumps.items():
        for row in account(repo, old, disguise(repo, new)).patches:
            if label := labels.get(row.commit):
                outcomes[label, row.fate] += 1
                score.record(f"{title}: {short(row.commit)}, labelled {label}", row.fate)
    survivors = {pair: count for pair, count in outcomes.items() if pair[0] != "lost"}
    agreed = sum(count for (label, fate), count in survivors.items() if label == fate)
    false_alarms = sum(count for (_, fate), count in survivors.items() if fate == "lost")
    not_lost = sum(survivors.values())
    score.figures[title] = (
        f"{agreed} of {not_lost} not labelled lost agree, and {false_alarms} are called lost; "
        f"{outcomes['lost', 'lost']} of {outcomes.total() - not_lost} labelled lost are found"
    )


def score_reverts(score: Score, repo: Repo, old: Range, new: Range) -> None:
    """Revert each new commit in turn, where git can. The patches that it alone carried have to be lost."""
    before = account(repo, old, new)
    tip = repo.commit(new.tip.commit)
    planted = found = false_alarms = 0
    with Merger(repo) as merger:
        for commit in stack_commits(repo, new):
            carried = {row.commit for row in before.patches if row.into == (commit.oid,)}
            merge = merger.merge(commit.tree, tip.tree, repo.parent_tree(commit))
            if merge.unmerged or not carried:
                continue
            reverted = Revision(new.tip.ref, repo.write_internal_commit(merge.tree, [tip.oid]))
            lost = {row.commit for row in account(repo, old, Range(new.base, reverted)).lost}
            planted += len(carried)
            found += len(carried & lost)
            false_alarms += len(lost - carried - {row.commit for row in before.lost})
            score.record(f"Lost after reverting {short(commit.oid)}", " ".join(sorted(map(short, lost))))
    score.figures["With one commit reverted"] = (
        f"{found} of {planted} found, {false_alarms} others called lost"
    )


def on_sglang(corpus: Corpus) -> Score:
    score = Score()
    with Repo(corpus.sglang()) as repo:
        bumps = labelled_bumps(repo)
        score_labels(score, "As they are", repo, bumps, lambda _, stack: stack)
        score_labels(score, "With no subjects, authors or dates", repo, bumps, without_hints)
        score_reverts(score, repo, *list(bumps)[-1])
    return score


def on_forks(corpus: Corpus) -> Score:
    """These have no labels, but a patch whose subject lives on is unlikely to be lost."""
    score = Score()
    namesakes = 0
    for repo, bump in fork_bumps(corpus):
        subjects = list(between(repo, bump.old.base.commit, bump.new.base.commit).subjects.values())
        subjects += [commit.subject for commit in stack_commits(repo, bump.new)]
        living = set(map(bare_subject, subjects))
        for number, row in enumerate(account(repo, bump.old, bump.new).patches, 1):
            if row.fate != "dropped":  # one merge drops 71,000 commits of older releases
                score.record(f"{bump.name} patch {number}", row.fate)
            namesakes += row.fate == "lost" and bare_subject(row.subject) in living
    score.figures["Called lost, though upstream or the new stack has its subject"] = str(namesakes)
    return score
