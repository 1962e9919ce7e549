"""Score repairs: on the corpus's defects, and on upstream's own commits with one file put back.

tools/python -m tools.measure.score_repairs defects LAB.git CORPUS_FOLDER
tools/python -m tools.measure.score_repairs history REPO.git TIP [--commits 100] [--blind]
tools/python -m tools.measure.score_repairs time LAB.git RANGE PREVIOUS
"""

import argparse
import ast
import random
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from stack.checks.findings import Finding
from stack.checks.repairs.apply import Repair, combine
from stack.checks.run import check_stack
from stack.git.diffs import Change, changes
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from tools.measure.score_checks import check, place, read_rows
from tools.measure.timing import PATCHSTACK, Contender, compare, git, scratch_clone

_SUBJECT = re.compile(r"\b(renam|mov(e|ing)|relocat)", re.IGNORECASE)
_WORD = re.compile(rb"[A-Za-z_][\w]*")
_IMPORT = re.compile(rb"^\s*(?:from|import) [\w.]+", re.MULTILINE)
_FILES_TRIED = 3
_OUTCOMES = ("as upstream wrote it", "same reference", "differs")


def score_defects(clone: Path, corpus: Path) -> None:
    rows = read_rows(corpus / "defects.tsv")
    print("| Base | File | Symbol | Confidence | Repair |\n|---|---|---|---|---|")
    for stack, previous in dict.fromkeys((row["range"], row["previous"]) for row in rows):
        findings = check(clone, stack, None if previous == "-" else previous)
        for row in (row for row in rows if row["range"] == stack):
            fix = next((each["fix"] for each in findings if place(each) == place(row)), None) or {}
            cells = stack.partition("..")[0], Path(row["path"]).name, row["symbol"]
            print(
                "|",
                " | ".join([*cells, fix.get("confidence", "none"), fix.get("summary", "")]),
                "|",
                flush=True,
            )


def put_back(repo: Repo, commit: Oid, is_blind: bool) -> tuple[Change, Oid, list[Finding]] | None:
    """The first of a few files, in a seeded order, whose old version has an error beside the commit."""
    parent = repo.commit(commit).parents[0]
    files = [each for each in changes(repo, parent, commit) if _may_be_a_user(repo, each)]
    for change in random.Random(commit).sample(files, min(len(files), _FILES_TRIED)):
        old = previous = parent
        new = commit
        if is_blind:  # the file is the fork's own, and upstream never had it
            old = _edited(repo, parent, change.path, None, [])
            new = _edited(repo, commit, change.path, None, [old])
            previous = _edited(repo, old, change.path, change.old, [old])
        tip = _edited(repo, new, change.path, change.old, [new])
        result = check_stack(
            repo, new, tip, previous=(old, previous), settings=CheckSettings(), only_paths=[change.path]
        )
        if result.new_errors:
            return change, tip, result.new_errors
    return None


def _edited(repo: Repo, commit: Oid, path: str, entry: Entry | None, parents: list[Oid]) -> Oid:
    return repo.write_internal_commit(repo.edit_tree(commit, {path: entry}), parents)


def _may_be_a_user(repo: Repo, change: Change) -> bool:
    """A changed Python file that lost a word or an import."""
    if not (change.path.endswith(".py") and change.old and change.new and change.old.is_file):
        return False
    old, new = repo.read(change.old.oid), repo.read(change.new.oid)
    return any(set(each.findall(old)) - set(each.findall(new)) for each in (_WORD, _IMPORT))


def facts(text: bytes) -> tuple[set[tuple[str, str]], set[tuple[str, str]]]:
    """A file's statements, and its references, each with its function. This shares no code with repairs."""
    statements, references = set(), set()
    pending: list[tuple[ast.AST, str]] = [(ast.parse(text), "")]
    for node, scope in pending:
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = "." * getattr(node, "level", 0) + (getattr(node, "module", None) or "")
            references |= {("", f"from {module} import {ast.unparse(each)}") for each in node.names}
            continue
        if isinstance(node, ast.stmt):
            statements.add((scope, ast.unparse(node).split("\n")[0]))
        if isinstance(node, ast.Name | ast.Attribute):
            references.add((scope, ast.unparse(node)))
        elif isinstance(node, ast.Call):
            callee = ast.unparse(node.func).rpartition(".")[2]
            references |= {(scope, f"{callee}({each.arg}=)") for each in node.keywords}
        inner = node.name if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) else scope
        pending += ((child, inner) for child in ast.iter_child_nodes(node))
    return statements, references


def judged(
    repo: Repo, change: Change, tip: Oid, errors: list[Finding]
) -> Iterator[tuple[Repair, str, list[str]]]:
    """Each repair with its outcome, and what it writes that upstream did not."""
    assert change.old and change.new
    together = combine(repo, tip, errors, "likely")
    if not together.made:
        return
    texts = repo.read(change.old.oid), repo.read(change.new.oid), together.files[0].new
    (old_statements, old_references), (statements, references), (whole, _) = map(facts, texts)
    for repair in together.made:
        own_statements, own_references = facts(combine(repo, tip, repair.findings, "likely").files[0].new)
        strange = _lacking(own_references - old_references, references)
        # A statement that several repairs change is compared once all are made.
        written = own_statements - old_statements
        written = written if written <= whole else whole - old_statements
        outcome = _OUTCOMES[2 if strange else bool(_lacking(written, statements))]
        yield repair, outcome, strange or _lacking(written, statements)


def _lacking(ours: set[tuple[str, str]], theirs: set[tuple[str, str]]) -> list[str]:
    """Where upstream renamed the function too, any place in the file will do."""
    scopes, texts = {scope for scope, _ in theirs}, {text for _, text in theirs}
    return sorted({text for scope, text in ours - theirs if scope in scopes or text not in texts})


def score_history(clone: Path, tip: str, wanted: int, is_blind: bool) -> None:
    log = git(clone, "log", "--first-parent", "--min-parents=1", "--format=%H %s", tip).splitlines()
    commits = [Oid(row.split()[0]) for row in log if _SUBJECT.search(row.partition(" ")[2])]
    tally: Counter[object] = Counter()
    for commit in commits:
        if tally["commits"] == wanted:
            break
        tally["tried"] += 1
        with Repo(clone) as repo:
            if not (case := put_back(repo, commit, is_blind)):
                continue
            tally.update(commits=1, errors=len(case[2]))
            results = list(judged(repo, *case))
        mended = {finding for repair, _, _ in results for finding in repair.findings}
        tally["whole" if len(mended) == len(set(case[2])) else "partly" if mended else "alone"] += 1
        for repair, outcome, strange in results:
            tally[repair.fix.confidence, outcome] += 1
            tally["mended"] += len(repair.findings)
            print(
                commit[:10], repair.path, repair.fix.confidence, f"[{outcome}]", repair.summary, *strange[:3]
            )
        if left := sorted({each.symbol for each in case[2] if each not in mended}):
            print(commit[:10], case[0].path, "left:", *left, flush=True)
    print(f"\n{tally['commits']} of {tally['tried']} commits had a file that breaks when it is put back")
    print(f"Files repaired: {tally['whole']} wholly, {tally['partly']} partly, {tally['alone']} not at all")
    print(f"Errors: {tally['mended']} repaired, {tally['errors'] - tally['mended']} left alone")
    print("\n| Repairs |", " | ".join(_OUTCOMES), "|\n|---|--:|--:|--:|")
    for confidence in ("sure", "likely"):
        print(f"| {confidence} |", " | ".join(str(tally[confidence, each]) for each in _OUTCOMES), "|")


def score_time(clone: Path, stack: str, previous: str) -> None:
    def forget() -> None:
        shutil.rmtree(clone / ".git/patchstack/cache", ignore_errors=True)

    command = [*PATCHSTACK, "check", stack, "--previous", previous]
    for title, prepare, rounds in (("Empty cache", forget, 1), ("Checked before", lambda: None, 5)):
        contenders = [
            Contender(" ".join(["check", *options]), [*command, *options], clone, prepare, ok=(0, 1))
            for options in ([], ["--diff", "--likely"])
        ]
        compare(title, contenders, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=("defects", "history", "time"))
    parser.add_argument("repository", type=Path)
    parser.add_argument("arguments", nargs="+")
    parser.add_argument("--commits", type=int, default=100, help="how many to score")
    parser.add_argument("--blind", action="store_true", help="hide upstream's change of the file itself")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        clone = scratch_clone(options.repository.resolve(), Path(folder) / "clone")
        if options.measure == "defects":
            score_defects(clone, Path(options.arguments[0]))
        elif options.measure == "history":
            score_history(clone, options.arguments[0], options.commits, options.blind)
        else:
            score_time(clone, *options.arguments)


if __name__ == "__main__":
    main()
