"""Which lines production should hold, going by what people did and meant. Nothing here asks patchstack.

Every patch, repair and amendment adds one line that no other does, so a branch is a set of lines.
"""

from dataclasses import dataclass, replace

from tests.support.story import git

# v2 takes the patch `taken`, and v3 reverts it. `limit` conflicts on v2 and v4, and `notes` on v3.
RELEASES = {
    "v1": {"limit.txt": "upstream's limit 1"},
    "v2": {"limit.txt": "upstream's limit 2", "taken.txt": "taken"},
    "v3": {"limit.txt": "upstream's limit 2", "notes.txt": "upstream's notes"},
    "v4": {"limit.txt": "upstream's limit 4", "notes.txt": "upstream's notes"},
}
PATCHES = ("one", "limit", "taken", "notes", "five")
# Makes each resolution a blob of its own. It belongs to no patch.
REMARK = "# edit "


def upstream_lines(release):
    return frozenset(RELEASES[release].values())


def lines_at(repository, revision):
    """A list, so that a line which was applied twice shows."""
    lines = git(repository, "grep", "-h", "", revision).splitlines()
    return sorted(line for line in lines if not line.startswith(REMARK))


def lines_added(repository, commit):
    rows = git(repository, "diff", "--no-renames", f"{commit}~", commit).splitlines()
    return frozenset(row[1:] for row in rows if row[0] == "+" and not row.startswith(("+++", f"+{REMARK}")))


@dataclass(frozen=True)
class Production:
    base: str
    own: frozenset
    replaces: frozenset = frozenset()  # the earlier tips that it was made from, and so may be pushed over

    @property
    def lines(self):
        return sorted(self.own | upstream_lines(self.base))


@dataclass(frozen=True)
class Candidate:
    """What people did to a candidate. Its patches are not listed: they are production's at the release."""

    source: str | None = None  # the release of the candidate that it was replayed from
    own: frozenset = frozenset()  # repairs and amendments
    carried: frozenset = frozenset()  # those of the source, for a clone that does not have the source
    skipped: frozenset = frozenset()
    # The only slack. A replay that picks a patch afresh leaves a skip or an amendment of it behind.
    either_way: frozenset = frozenset()

    def repairs(self, candidates):
        """With those that were made on its sources, however late."""
        source = candidates.get(self.source)
        return self.own | (source.repairs(candidates) if source else self.carried)

    def slack(self, candidates):
        source = candidates.get(self.source)
        return self.either_way | (source.slack(candidates) | source.skipped if source else frozenset())

    def made_again(self, source, candidates, unsettled):
        """`unsettled` are the amendments whose patch may be picked afresh."""
        made = replace(self, source=source, carried=self.carried if source == self.source else frozenset())
        repairs = made.repairs(candidates)
        return replace(
            made, carried=repairs - self.own, either_way=made.slack(candidates) | (repairs & unsettled)
        )


def released(production, dropped, candidate, candidates, onto):
    """The fork's own lines after a promote. What the release has is upstream's from then on."""
    kept = (production.own | candidate.repairs(candidates)) - dropped - candidate.skipped
    return kept - upstream_lines(onto)
