"""Stacks for the checker, written straight into a repository so that hundreds of cases stay quick."""

import textwrap

from stack.checks.run import check_stack
from stack.git.objects import FILE, Entry
from stack.manifest.checks import CheckSettings
from stack.repairs.find import with_repairs


def commit_files(repo, parent, files):
    """Text is dedented, bytes are kept as they are, and None deletes."""
    edits = {}
    for path, content in files.items():
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        edits[path] = None if content is None else Entry(FILE, repo.write("blob", content))
    tree = repo.edit_tree(parent or repo.empty_tree, edits)
    return repo.write_internal_commit(tree, [parent] if parent else [])


def check_files(*files, **options):
    return check_result(*files, **options).findings


def check_result(repo, upstream, fork, *, release=None, old_fork=None, **settings):
    """Check `fork` on `upstream`. With a `release`, check it on that, with the old stack as the previous."""
    base = commit_files(repo, None, upstream)
    previous = None
    if release is not None:
        previous = base, commit_files(repo, base, fork if old_fork is None else old_fork)
        base = commit_files(repo, base, release)
    tip = commit_files(repo, base, fork)
    return check_stack(
        repo, base, tip, previous=previous, settings=CheckSettings(**settings), propose=with_repairs
    )


def brief(findings):
    return [f"{finding.severity} {finding.rule} {finding.symbol}".strip() for finding in findings]
