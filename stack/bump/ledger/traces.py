"""Looking for a change that is no commit of a stack, such as a repair that was folded into a patch."""

from collections import Counter

from stack.bump.ledger.lines import Line, read_hunks, word_counts, words
from stack.bump.ledger.upstream import Upstream
from stack.git.diffs import changes
from stack.git.objects import Commit
from stack.git.repo import Repo
from stack.git.revisions import Range


def _lines(repo: Repo, commit: Commit) -> list[Line]:
    changed = changes(repo, repo.parent_tree(commit), commit.tree)
    return [
        line for c in changed for hunk in read_hunks(repo, c, c.path) for line in hunk.lines if line.has_words
    ]


def overwrites(repo: Repo, later: Commit, earlier: Commit) -> bool:
    written = {line.key for line in _lines(repo, earlier) if line.sign == "+"}
    return any(line.opposite in written for line in _lines(repo, later))


def has_no_trace(repo: Repo, commit: Commit, stack: Range) -> bool:
    """Whether the stack's tip has none of the commit's lines, and none of the words that it brought."""
    lines = _lines(repo, commit)
    upstream = Upstream(repo, commit.oid, stack.tip.commit)
    for path in {line.file for line in lines}:
        now = upstream.new_path(path)
        if repo.entry(commit.tree, path) == repo.entry(stack.tip.commit, now):
            return False
        before = repo.file(repo.parent_tree(commit), path) or b""
        tip, base = (repo.file(side.commit, now) or b"" for side in (stack.tip, stack.base))
        had, has = (Counter(b" ".join(row.split()) for row in text.split(b"\n")) for text in (before, tip))
        added, removed = ([line for line in lines if (line.file, line.sign) == (path, sign)] for sign in "+-")
        if any(has[line.text] > had[line.text] for line in added):
            return False
        if not added and any(has[line.text] < had[line.text] for line in removed):
            return False
        gained = word_counts(tip) - word_counts(base) - word_counts(before)
        if any(gained[word] for word in words(added) - words(removed)):
            return False
    return bool(lines)
