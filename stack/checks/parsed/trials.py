"""Judging text that is only being tried: a resolution, or a repair."""

from collections.abc import Collection, Mapping

from stack.checks.findings import Finding
from stack.checks.parsed.causes import problem_of
from stack.checks.parsed.checker import new_lines
from stack.checks.parsed.impact import sites_in
from stack.checks.parsed.lookup import holds
from stack.checks.parsed.rules import Judge
from stack.checks.parsed.tree import Tree
from stack.checks.parsed.trees import Trees
from stack.git.objects import Oid


def new_errors(
    trees: Trees, tried: Oid, texts: Mapping[str, Collection[bytes]], origin: Oid
) -> list[Finding]:
    """On the lines with these stripped texts, what held at `origin` and does not in the tree `tried`."""
    tree = trees.at(tried)
    lines = {
        path: {number for number, text in enumerate(tree.read(path).split(b"\n")) if text.strip() in asked}
        for path, asked in texts.items()
    }
    sites = [each for path in lines for each in sites_in(tree, path, tree.facts(path).used, lines[path])]
    trees.search_for(sites)
    judge = Judge(tree, trees.base, lambda: [trees.at(origin)], lambda path, n: n not in lines.get(path, ()))
    faults = ((judge.fault(site), placed) for site, placed in sites)
    return [problem_of(tree, fault, line).finding() for fault, placed in faults if fault for line in placed]


def is_mended(trees: Trees, tip: Oid, finding: Finding, text: bytes) -> bool:
    """Whether, with this text for its file, the name at fault and each new use resolve."""
    tree, path = trees.at(tip), finding.path
    entry = tree.files[path]._replace(oid=trees.library.adopt(text))
    tried = Tree(trees.library, tip, {**tree.files, path: entry})
    before = {use for uses in tree.facts(path).used.values() for use, _ in uses if use.name != finding.symbol}
    sites = sites_in(tried, path, tried.facts(path).used, new_lines(tree.read(path), text))
    fresh = [(site, lines) for site, lines in sites if site.use not in before and site.use.way != "unclear"]
    trees.search_for(fresh)
    return all(holds(tried, site) for site, _ in fresh)
