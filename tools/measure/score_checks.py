"""Score `check` against the corpus's labels, and against definitions removed from a real stack.

tools/python -m tools.measure.score_checks LAB.git CORPUS_FOLDER [--seeds 100]
"""

import argparse
import ast
import csv
import json
import random
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from stack.git.diffs import changes
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.git.revisions import resolve_range
from tools.measure.timing import PATCHSTACK, scratch_clone

Row = dict[str, str]
Found = dict[str, Any]
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def check(clone: Path, stack: str, previous: str | None) -> list[Found]:
    options = ["--previous", previous] if previous else []
    done = subprocess.run([*PATCHSTACK, "check", stack, *options, "--json"], cwd=clone, capture_output=True)
    if done.returncode not in (0, 1):
        raise SystemExit(done.stderr.decode())
    findings: list[Found] = json.loads(done.stdout)["findings"]
    return findings


def read_rows(path: Path) -> list[Row]:
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def place(row: Row | Found) -> tuple[str, str]:
    return row["path"], row["symbol"]


def score_defects(clone: Path, rows: list[Row]) -> None:
    missed = []
    for stack, previous in dict.fromkeys((row["range"], row["previous"]) for row in rows):
        findings = check(clone, stack, None if previous == "-" else previous)
        errors = {place(finding) for finding in findings if finding["severity"] == "error"}
        missed += [row for row in rows if row["range"] == stack and place(row) not in errors]
    print(f"Defects reported as errors: {len(rows) - len(missed)} of {len(rows)}")
    for row in missed:
        print("  missed:", *place(row))


def score_latent(clone: Path, rows: list[Row]) -> None:
    print(
        "\n| Stack | Broken rows reported | Duplicate rows reported | Unlisted errors | Unlisted warnings |"
    )
    print("|---|--:|--:|--:|--:|")
    remarks: list[tuple[str, ...]] = []
    previous = None
    for tip in dict.fromkeys(row["tip"] for row in rows):
        stack = f"{tip[tip.rindex('-v') + 1 :]}..{tip}"
        findings = check(clone, stack, previous)
        previous = stack
        listed = {place(row): row["kind"] for row in rows if row["tip"] == tip}
        reported = {place(finding) for finding in findings}
        unlisted = {(f["severity"], *place(f)) for f in findings if place(f) not in listed}
        found = Counter(kind for key, kind in listed.items() if key in reported)
        total, others = Counter(listed.values()), Counter(severity for severity, _, _ in unlisted)
        shares = " | ".join(f"{found[kind]} of {total[kind]}" for kind in ("broken", "duplicate"))
        print(f"| {tip} | {shares} | {others['error']} | {others['warning']} |", flush=True)
        remarks += [(tip, "missed", *key) for key in listed.keys() - reported]
        remarks += [(tip, "unlisted", *key) for key in unlisted if key[0] != "note"]
    for remark in sorted(remarks):
        print(" ", *remark)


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


def score_seeds(clone: Path, stack: str, count: int) -> None:
    with Repo(clone) as repo:
        resolved = resolve_range(repo, stack)
        base, tip = resolved.base.commit, resolved.tip.commit
        candidates = list(fork_definitions(repo, base, tip))
        seeds = random.Random(0).sample(candidates, min(count, len(candidates)))
        mutants = [mutate(repo, base, tip, seed, remove=number % 2 == 0) for number, seed in enumerate(seeds)]
    standing = {(*place(finding), finding["scope"]) for finding in check(clone, stack, None)}
    print(f"\n{len(seeds)} of {len(candidates)} definitions of {stack}, half removed and half renamed")
    for title, previous in (("with the previous stack", stack), ("with no previous stack", None)):
        outcomes: Counter[str] = Counter()
        for seed, mutant in zip(seeds, mutants, strict=True):
            severities = {
                finding["severity"]
                for finding in check(clone, f"{base}..{mutant}", previous)
                if finding["symbol"] == seed.name and (*place(finding), finding["scope"]) not in standing
            }
            outcome = "error" if "error" in severities else "warning" if "warning" in severities else "missed"
            outcomes[outcome] += 1
            if previous and outcome != "error":
                print(f"  {outcome}: {seed.path} {seed.name}", flush=True)
        print(f"{title}:", ", ".join(f"{outcomes[kind]} {kind}" for kind in ("error", "warning", "missed")))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lab", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--seeds", type=int, default=100, help="how many definitions to remove or rename")
    parser.add_argument("--seeded-stack", default="v0.5.16..sglang-miles-v0.5.16")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clone = scratch_clone(options.lab.resolve(), Path(folder) / "clone")
        score_defects(clone, read_rows(options.corpus / "defects.tsv"))
        score_latent(clone, read_rows(options.corpus / "latent.tsv"))
        if options.seeds:
            score_seeds(clone, options.seeded_stack, options.seeds)


if __name__ == "__main__":
    main()
