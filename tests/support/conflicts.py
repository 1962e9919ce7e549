"""One pick that conflicts, settled in memory."""

import textwrap

from stack.checks.gate import EditGate
from stack.compare.upstream import between
from stack.conflicts.context import PickContext
from stack.conflicts.draft import Draft
from stack.conflicts.memory import Memory
from stack.conflicts.settle import ResolveOptions, Settler
from stack.conflicts.stop.closing import close_conflicts
from stack.conflicts.stop.suggestions import suggest
from stack.git.merge import Merger
from stack.git.objects import FILE, Entry
from stack.manifest.checks import CheckSettings


def as_bytes(content):
    return textwrap.dedent(content).removeprefix("\n").encode() if isinstance(content, str) else content


def edited(repo, tree, files):
    entries = {
        path: None if content is None else Entry(FILE, repo.write("blob", as_bytes(content)))
        for path, content in files.items()
    }
    return repo.edit_tree(tree, entries)


class Clash:
    """Upstream and the fork each change the base. A side given as text stands for the file `a.py`."""

    def __init__(self, repo, base, upstream, fork, memory=None, auto=True, likely=False):
        base, upstream, fork = (s if isinstance(s, dict) else {"a.py": s} for s in (base, upstream, fork))
        self.repo = repo
        old = repo.write_internal_commit(edited(repo, repo.empty_tree, base), [], b"old\n")
        new, pick = (
            repo.commit(repo.write_internal_commit(edited(repo, old, side), [old], b"change\n"))
            for side in (upstream, fork)
        )
        with Merger(repo) as merger:
            merge = merger.pick(pick, new.tree)
        assert merge.unmerged, "git merges this by itself"
        self.settlement = Settler(
            between(repo, old, new.oid), memory or Memory(repo), ResolveOptions(auto, likely)
        ).settle(merge, pick, new.tree)
        self.conflicts = self.settlement.conflicts
        self._pick = between(repo, old, new.oid), pick, new.tree

    def offers(self, memory=None):
        """What a stop would suggest."""
        drafts = [Draft.at_stop(c, self.file(c.path)) for c in self.settlement.open]
        moves = {(draft.path, index): None for draft in drafts for index in draft.open}
        context = PickContext(*self._pick, self.settlement.tree, drafts)
        return suggest(
            context,
            memory or Memory(self.repo),
            moves,
            (),
            EditGate(self.repo, context.upstream.new, CheckSettings()),
        )

    @property
    def resolvers(self):
        return [hunk.resolver for conflict in self.conflicts for hunk in conflict.hunks]

    @property
    def endings(self):
        return [conflict.ended for conflict in self.conflicts]

    def file(self, path="a.py"):
        return self.repo.file(self.settlement.tree, path)

    def resolve(self, files, memory=None):
        """Close the conflicts as a person does who writes these files."""
        tree = self.settlement.tree
        resolved = edited(self.repo, tree, files if isinstance(files, dict) else {"a.py": files})
        closed = close_conflicts(self.repo, tree, resolved, self.conflicts)
        if memory:
            memory.learn("patch", closed)
        return closed
