"""What a commit's subject asks for: to be squashed as git would, or to be dropped."""

import re
from collections.abc import Sequence

from stack.bump.picking.messages import squash_request
from stack.git.objects import Commit, Oid
from stack.git.repo import Repo
from stack.git.revisions import find_commit

_MARKS = r"drop|drop[ -]?me|do[ -]not[ -]merge|don't merge|dnm"
_DROP = re.compile(
    rf"[<\[(](?:{_MARKS})[>\])]|(?:^|: )(?:{_MARKS}) ?[:!]|^(?:drop[ -]?me\b|(?-i:DNM|DO NOT MERGE)\b)", re.I
)


def asks_to_be_dropped(commit: Commit) -> bool:
    return bool(_DROP.search(commit.subject))


def squash_targets(repo: Repo, commits: Sequence[Commit]) -> dict[Oid, Oid | None]:
    """For each fixup!, squash! and amend!, the earlier commit that `git rebase --autosquash` would choose."""
    targets: dict[Oid, Oid | None] = {}
    for number, commit in enumerate(commits):
        if request := squash_request(commit):
            _, wanted = request
            named = None if " " in wanted else find_commit(repo, wanted)
            earlier = commits[:number]
            found = (
                *(each for each in earlier if each.subject == wanted),
                *(each for each in earlier if each.oid == named),
                *(each for each in earlier if each.subject.startswith(wanted)),
            )
            targets[commit.oid] = (targets.get(found[0].oid) or found[0].oid) if found else None
    return targets
