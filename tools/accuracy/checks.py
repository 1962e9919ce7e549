"""`check` against the labels, on well-tested projects, and with definitions removed from a real stack."""

import ast
import hashlib
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from stack.git.diffs import changes
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.git.revisions import resolve_range
from tools.accuracy.corpus import STACK, Corpus, Row, patchstack, table
from tools.accuracy.score import Score, progress, share

Found = dict[str, Any]
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SEEDED_STACK = f"v0.5.16..{STACK}v0.5.16"
_SEEDS = 100


def check(clone: Path, stack: str, previous: str | None) -> list[Found]:
    options = ["--previous", previous] if previous else []
    findings: list[Found] = patchstack(clone, "check", stack, *options, ok=(0, 1))["findings"]
    return findings


def place(row: Row | Found) -> tuple[str, str]:
    return row["path"], row["symbol"]


def record_findings(score: Score, stack: str, findings: list[Found]) -> None:
    for finding in findings:
        outcome = finding["severity"]
        if finding["inherited"]:
            outcome += ", inherited"
        if fix := finding["fix"]:
            outcome += f", {fix['confidence']} {fix['kind']} repair"
        score.record(f"{stack} {finding['path']} {finding['rule']} {_as_a_name(finding['symbol'])}", outcome)


def _as_a_name(symbol: str) -> str:
    """What is stored holds names, and no other text of the corpus."""
    is_name = re.fullmatch(r"[\w.:/@$-]*", symbol)
    return symbol if is_name else hashlib.sha256(symbol.encode()).hexdigest()[:12]


def on_sglang(corpus: Corpus) -> Score:
    score, clone = Score(), corpus.sglang()
    score_defects(score, clone)
    score_repaired_stacks(score, clone)
    return score


def score_defects(score: Score, clone: Path) -> None:
    rows = table("defects")
    found = 0
    repairs: Counter[str] = Counter()
    for stack, previous in dict.fromkeys((row["range"], row["previous"]) for row in rows):
        progress(stack)
        findings = check(clone, stack, None if previous == "-" else previous)
        record_findings(score, stack[:19], findings)
        for row in rows:
            hits = [finding for finding in findings if row["range"] == stack and place(finding) == place(row)]
            found += any(finding["severity"] == "error" for finding in hits)
            if hits and hits[0]["fix"]:
                repairs[hits[0]["fix"]["confidence"]] += 1
    score.figures["Defects reported as errors"] = share(found, len(rows))
    score.figures["Defects with a repair"] = f"{share(repairs.total(), len(rows))}, {repairs['sure']} sure"


def score_repaired_stacks(score: Score, clone: Path) -> None:
    rows = table("latent")
    reported: Counter[str] = Counter()
    unlisted: Counter[str] = Counter()
    previous = None
    for tip in dict.fromkeys(row["tip"] for row in rows):
        stack = f"{tip.removeprefix(STACK)}..{tip}"
        progress(stack)
        findings = check(clone, stack, previous)
        record_findings(score, tip, findings)
        previous = stack
        listed = {place(row): row["kind"] for row in rows if row["tip"] == tip}
        reported.update(listed[key] for key in listed.keys() & map(place, findings))
        others = {(finding["severity"], place(finding)) for finding in findings}
        unlisted.update(severity for severity, key in others if key not in listed)
    labelled = Counter(row["kind"] for row in rows)
    score.figures["Broken references in the repaired stacks"] = share(reported["broken"], labelled["broken"])
    score.figures["Duplicates in them"] = share(reported["duplicate"], labelled["duplicate"])
    score.figures["Other findings on them"] = f"{unlisted['error']} errors, {unlisted['warning']} warnings"


def on_sound_ranges(corpus: Corpus) -> Score:
    score = Score()
    for row in table("sound-ranges"):
        progress(row["repo"])
        findings = check(corpus.repository({row["tip"]: row["repo"]}), f"{row['base']}..{row['tip']}", None)
        record_findings(
            score, row["repo"], [finding for finding in findings if finding["severity"] != "note"]
        )
        errors = sum(finding["severity"] == "error" for finding in findings)
        score.figures[row["repo"]] = f"{errors} errors"
    return score


class Seed(NamedTuple):
    path: str
    name: str
    lines: range
    header: int


def fork_definitions(repo: Repo, base: Oid, tip: Oid) -> Iterator[Seed]:
    """Functions, classes and methods that the stack adds under a new name, and uses outside themselves.

    This shares no code with the checker. A use is a name, attribute or import in a parse tree.
    """
    sources = {
        c.path: repo.read(c.new.oid) for c in changes(repo, base, tip) if c.new and c.path.endswith(".py")
    }
    trees = {path: ast.parse(source) for path, source in sources.items()}
    uses = Counter(name for tree in trees.values() for name in used_names(tree))
    for path, tree in trees.items():
        upstream = repo.file(base, path) or b""
        for body in (tree.body, *(node.body for node in tree.body if isinstance(node, ast.ClassDef))):
            for node in body:
                if not isinstance(node, _DEFINITIONS) or node.name.startswith("__"):
                    continue
                is_new = not re.search(rb"\b%s\b" % node.name.encode(), upstream)
                if is_new and uses[node.name] > Counter(used_names(node))[node.name]:
                    start = min(part.lineno for part in (node, *node.decorator_list))
                    yield Seed(path, node.name, range(start - 1, node.end_lineno or 0), node.lineno - 1)


def used_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            yield node.id if isinstance(node, ast.Name) else node.attr
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names)


def mutate(repo: Repo, base: Oid, tip: Oid, seed: Seed, remove: bool) -> Oid:
    """The stack as one commit, so that no earlier pick shows what the definition was."""
    lines = (repo.file(tip, seed.path) or b"").splitlines(keepends=True)
    header = lines[seed.header]
    if remove:
        lines[seed.lines.start : seed.lines.stop] = [header[: len(header) - len(header.lstrip())] + b"pass\n"]
    else:
        lines[seed.header] = header.replace(b" " + seed.name.encode(), b" %s_renamed" % seed.name.encode(), 1)
    tree = repo.edit_tree(tip, {seed.path: Entry("100644", repo.write("blob", b"".join(lines)))})
    return repo.write_internal_commit(tree, [base])


def on_seeded_definitions(corpus: Corpus) -> Score:
    """Half of the definitions are removed, and half are renamed."""
    score, clone = Score(), corpus.sglang()
    with Repo(clone) as repo:
        resolved = resolve_range(repo, _SEEDED_STACK)
        base, tip = resolved.base.commit, resolved.tip.commit
        seeds = random.Random(0).sample(list(fork_definitions(repo, base, tip)), _SEEDS)
        mutants = [mutate(repo, base, tip, seed, remove=number % 2 == 0) for number, seed in enumerate(seeds)]
    standing = {(*place(finding), finding["scope"]) for finding in check(clone, _SEEDED_STACK, None)}
    for title, previous in (("With the previous stack", _SEEDED_STACK), ("With no previous stack", None)):
        outcomes: Counter[str] = Counter()
        for seed, mutant in zip(seeds, mutants, strict=True):
            progress(f"{title}: {outcomes.total() + 1} of {len(seeds)}")
            severities = {
                finding["severity"]
                for finding in check(clone, f"{base}..{mutant}", previous)
                if finding["symbol"] == seed.name and (*place(finding), finding["scope"]) not in standing
            }
            outcome = next((worst for worst in ("error", "warning") if worst in severities), "missed")
            outcomes[outcome] += 1
            score.record(f"{title}: {seed.path} {seed.name}", outcome)
        score.figures[title] = ", ".join(
            f"{outcomes[kind]} {kind}" for kind in ("error", "warning", "missed")
        )
    return score
