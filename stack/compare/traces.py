"""Following a change by way of a stack or a release in between."""

from collections import Counter
from collections.abc import Sequence

from stack.compare.lines import Line, essence_of, read_hunks, word_counts, words
from stack.compare.presence import Judge
from stack.compare.stacks import read_commit
from stack.compare.upstream import between
from stack.git.diffs import changes
from stack.git.history import is_ancestor
from stack.git.objects import Commit, Oid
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
    upstream = between(repo, commit.oid, stack.tip.commit)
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


def taken_back(repo: Repo, old: Oid, middle: Oid, new: Oid, commits: Sequence[Commit]) -> set[Oid]:
    """The commits with lines that the release `middle` had taken, and that `new` has in no form."""
    earlier, later = (Judge(between(repo, old, base)) for base in (middle, new))
    found = set()
    for commit in commits:
        then = read_commit(repo, commit, earlier.upstream.new_path)
        had = earlier.presence(then).made
        if had.isdisjoint(essence_of(then)):
            continue
        now = read_commit(repo, commit, later.upstream.new_path)
        has = later.presence(now)
        if any(
            one in had
            and other not in has.made
            and other not in has.displaced
            and not (other.sign == "+" and later.has_reworded(other))
            for one, other in zip(essence_of(then), essence_of(now), strict=True)
        ):
            found.add(commit.oid)
    return found


def is_in_effect(repo: Repo, commit: Oid, stack: Range) -> bool:
    """Whether a commit of the stack changes code, and its tip still shows that."""
    own = repo.commit(commit)
    has_code = any(line.is_code for line in _lines(repo, own))
    return has_code and is_ancestor(repo, commit, stack.tip.commit) and not has_no_trace(repo, own, stack)
