"""Repairs against upstream's own commits: one changed file is put back, repaired, and compared."""

import ast
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from stack.checks.findings import Finding, Fix
from stack.checks.language import Scope
from stack.checks.run import check_stack
from stack.git.diffs import Change, changes
from stack.git.objects import Entry, Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.repairs.apply import repair_files
from stack.repairs.find import with_repairs
from stack.text import short
from tools.accuracy.corpus import Corpus, table
from tools.accuracy.score import Score, progress
from tools.measure.timing import git

_SUBJECT = re.compile(r"\b(renam|mov(e|ing)|relocat)", re.IGNORECASE)
_WORD = re.compile(rb"[A-Za-z_][\w]*")
_IMPORT = re.compile(rb"^\s*(?:from|import) [\w.]+", re.MULTILINE)
_FILES_TRIED = 3
_OUTCOMES = ("as upstream wrote it", "same reference", "differs")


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
            repo,
            new,
            tip,
            previous=(old, previous),
            settings=CheckSettings(),
            scope=Scope([change.path]),
            propose=with_repairs,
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
) -> Iterator[tuple[Fix, Sequence[Finding], str]]:
    """Each repair with its outcome."""
    assert change.old and change.new
    together = repair_files(repo, tip, errors, "likely")
    if not together:
        return
    texts = repo.read(change.old.oid), repo.read(change.new.oid), together[0].new
    (old_statements, old_references), (statements, references), (whole, _) = map(facts, texts)
    for fix, ended in together[0].made.items():
        own_statements, own_references = facts(repair_files(repo, tip, ended, "likely")[0].new)
        strange = _lacking(own_references - old_references, references)
        # A statement that several repairs change is compared once all are made.
        written = own_statements - old_statements
        written = written if written <= whole else whole - old_statements
        yield fix, ended, _OUTCOMES[2 if strange else bool(_lacking(written, statements))]


def _lacking(ours: set[tuple[str, str]], theirs: set[tuple[str, str]]) -> list[str]:
    """Where upstream renamed the function too, any place in the file will do."""
    scopes, texts = {scope for scope, _ in theirs}, {text for _, text in theirs}
    return sorted({text for scope, text in ours - theirs if scope in scopes or text not in texts})


def on_history(corpus: Corpus) -> Score:
    score = Score()
    score_history(score, "sglang", corpus.sglang(), "v0.5.18", is_blind=False)
    sphinx = next(row for row in table("sound-ranges") if row["repo"] == "sphinx-doc/sphinx")
    clone = corpus.repository({sphinx["tip"]: sphinx["repo"]})
    score_history(score, "sphinx, blind", clone, sphinx["tip"], is_blind=True)
    return score


def score_history(score: Score, project: str, clone: Path, tip: str, is_blind: bool) -> None:
    """A blind run hides upstream's change of the file itself."""
    log = git(clone, "log", "--first-parent", "--min-parents=1", "--format=%H %s", tip).splitlines()
    commits = [Oid(row.split()[0]) for row in log if _SUBJECT.search(row.partition(" ")[2])]
    files: Counter[str] = Counter()
    repairs: Counter[tuple[str, str]] = Counter()
    for number, commit in enumerate(commits, 1):
        progress(f"{project}: {number} of {len(commits)}")
        with Repo(clone) as repo:
            case = put_back(repo, commit, is_blind)
            if not case:
                continue
            results = list(judged(repo, *case))
        change, _, errors = case
        repaired = {finding for _, ended, _ in results for finding in ended}
        extent = "wholly" if repaired == set(errors) else "partly" if repaired else "not at all"
        files[extent] += 1
        score.record(f"{short(commit)} {change.path}", f"repaired {extent}")
        for fix, ended, outcome in results:
            repairs[fix.confidence, outcome] += 1
            subject = f"{short(commit)} {change.path} {ended[0].symbol}"
            score.record(subject, f"{fix.confidence} {fix.kind}: {outcome}")
    score.figures[f"{project}: commits with a file that breaks"] = f"{files.total()} of {len(commits)}"
    extents = (f"{files[extent]} {extent}" for extent in ("wholly", "partly", "not at all"))
    score.figures[f"{project}: files repaired"] = ", ".join(extents)
    for confidence in ("sure", "likely"):
        counts = (f"{repairs[confidence, outcome]} {outcome}" for outcome in _OUTCOMES)
        score.figures[f"{project}: {confidence} repairs"] = ", ".join(counts)
