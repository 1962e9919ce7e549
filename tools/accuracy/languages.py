"""How many labelled breaks `check` finds in forks in other languages, and what it says of finished ones."""

import gc
from collections import Counter

from stack.checks.findings import Finding, Fix
from stack.checks.run import check_stack
from stack.git.repo import Repo
from stack.git.revisions import Range
from stack.manifest.checks import CheckSettings
from stack.repairs.find import with_repairs
from tools.accuracy.corpus import Corpus, Row, table
from tools.accuracy.forks import Bump, fork_bumps
from tools.accuracy.score import Score


def findings_of(repo: Repo, stack: Range, previous: Range | None) -> list[Finding]:
    gc.collect()  # what the last check read
    before = (previous.base.commit, previous.tip.commit) if previous else None
    found = check_stack(
        repo,
        stack.base.commit,
        stack.tip.commit,
        previous=before,
        settings=CheckSettings(),
        propose=with_repairs,
    )
    return [finding for finding in found.findings if not finding.path.endswith(".py")]


def is_the_maintainers(repo: Repo, bump: Bump, fix: Fix) -> bool:
    """Whether their file has each of the repair's new lines, whatever the spacing."""
    theirs = b"".join((repo.file(bump.new.tip.commit, fix.edits[0].path) or b"").split())
    return all(b"".join(edit.new.encode().split()) in theirs for edit in fix.edits)


def outcomes_of(repo: Repo, bump: Bump, defect: Row, findings: list[Finding]) -> list[str]:
    wanted = "error", defect["path"], defect["symbol"]
    hits = [hit for hit in findings if (hit.severity, hit.path, hit.symbol) == wanted and not hit.inherited]
    if not hits:
        return ["missed"]
    outcomes = ["found"]
    if any(hit.removed_by and hit.removed_by.commit == defect["upstream_commit"] for hit in hits):
        outcomes.append("with the labelled commit")
    fixes = [hit.fix for hit in hits if hit.fix]
    if fixes:
        is_same = is_the_maintainers(repo, bump, fixes[0])
        outcomes.append("with the maintainers' repair" if is_same else "with another repair")
    return outcomes


def on_forks(corpus: Corpus) -> Score:
    score = Score()
    with_previous, alone = "With the previous stack", "With no previous stack"
    defects: dict[str, Counter[str]] = {with_previous: Counter(), alone: Counter()}
    errors: Counter[str] = Counter()
    for repo, bump in fork_bumps(corpus):
        labels = [row for row in table("fork-defects") if row["bump"] == bump.name]
        for title, previous in ((with_previous, bump.old), (alone, None)):
            for finding in findings_of(repo, bump.new, previous):
                errors[title] += finding.severity == "error"
                score.record(f"{title}: {bump.name} {' '.join(finding.identity)}", finding.severity)
            carried = findings_of(repo, bump.carried(repo), previous) if labels else []
            for row in labels:
                outcomes = outcomes_of(repo, bump, row, carried)
                defects[title].update(outcomes)
                score.record(
                    f"{title}: {bump.name} defect {row['path']} {row['symbol']}", ", ".join(outcomes)
                )
    for title, counts in defects.items():
        score.figures[f"{title}, defects"] = ", ".join(f"{counts[kind]} {kind}" for kind in sorted(counts))
        score.figures[f"{title}, errors on the finished stacks"] = str(errors[title])
    return score
