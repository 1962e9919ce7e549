"""What an edit of Python files brings: within each file, and in the references between files."""

from collections.abc import Iterable, Sequence

from stack.checks.findings import Finding, beyond
from stack.checks.language import Lines, Overlay, Trial, line_numbers
from stack.checks.python.history import History
from stack.checks.python.impact import find_impact
from stack.checks.python.judge import Suspect, judge
from stack.checks.python.lint import Linter, duplicate_finding, is_unreadable
from stack.checks.python.resolver import Resolver
from stack.checks.python.snapshot import Snapshot
from stack.checks.python.suspects import importers_of, select
from stack.checks.python.tree_check import is_checked
from stack.git.repo import Repo
from stack.languages.python.layout import stem_of
from stack.rules import Rule


def new_within_files(repo: Repo, linter: Linter, trial: Trial) -> list[Finding]:
    texts = {path: text for path, text in trial.after.texts.items() if path.endswith(".py")}
    linted = linter.in_texts(texts, compiles=True)
    found = [finding for finding in linted if finding.rule is not Rule.UNUSED_IMPORT]
    paths, compiles = {finding.path for finding in found}, any(map(is_unreadable, found))

    def findings_in(version: Overlay) -> list[Finding]:
        return linter.in_texts({path: version.read(repo, path) for path in paths}, compiles)

    return beyond(found, map(findings_in, trial.before))


def new_in_references(near: Resolver, history: History | None, trial: Trial) -> list[Finding]:
    """`near` is a tree like the trial's. Without a `history`, that tree is all the past that is known."""
    after = _resolver(near, trial.after)
    if trial.lines is None:
        before = _resolver(near, trial.before[0])
        suspects = _affected_by_edit(before, after, list(trial.after.texts))
        found = _new_duplicates(near, after, trial)
    else:
        suspects, found = _on_lines(after.snapshot, trial.lines), []
    # A name that has vanished from objects of unknown class takes a search of the whole project.
    history = history or History(near, kept={suspect.reference.chain[-1] for suspect in suspects})
    broken = judge(after, history, suspects)
    for version in reversed(trial.before):
        if broken:
            had = {finding.identity for finding in _judged_alike(_resolver(near, version), history, broken)}
            broken = [finding for finding in broken if finding.identity not in had]
    return found + broken


def _resolver(near: Resolver, version: Overlay) -> Resolver:
    tree = near if near.snapshot.commit == version.tree else near.at(version.tree)
    for path, text in version.texts.items():
        if is_checked(tree.snapshot, path) and text != tree.snapshot.read(path):
            tree = tree.edited(path, text)
    return tree


def _on_lines(snapshot: Snapshot, lines: Lines) -> list[Suspect]:
    paths = [path for path in lines if is_checked(snapshot, path)]
    snapshot.load_uses(paths)
    suspects = []
    for path in paths:
        numbers = line_numbers(snapshot.read(path), lines[path])
        for reference, places in snapshot.uses(path).references:
            if asked := [place for place in places if place in numbers]:
                suspects.append(Suspect(path, reference, asked))
    return suspects


def _affected_by_edit(before: Resolver, after: Resolver, edited: Sequence[str]) -> list[Suspect]:
    """What the edit adds or could break: in its files, and wherever a name that it loses is used."""
    paths = [path for path in edited if is_checked(after.snapshot, path)]
    replaced = [path for path in paths if path in before.snapshot.sources]
    blobs = [after.snapshot.sources[path] for path in paths]
    after.snapshot.library.load_uses(blobs + [before.snapshot.sources[path] for path in replaced])
    impact = find_impact(before, after, replaced)
    suspects = list(select(after.snapshot, before.snapshot, paths, impact.affected()))
    for path in replaced:
        unbound = before.snapshot.outline(path).names.keys() - after.snapshot.outline(path).names.keys()
        users: set[str] = set()
        for name in unbound:
            users.update(importers_of(after.snapshot, stem_of(path), name))
        for user in sorted(users.difference(paths)):
            for reference, lines in after.snapshot.uses(user).references:
                if reference.chain[-1] in unbound:
                    suspects.append(Suspect(user, reference, lines))
    return suspects


def _judged_alike(tree: Resolver, history: History, models: Sequence[Finding]) -> list[Finding]:
    broken = {(model.path, model.chain) for model in models}
    suspects = []
    for path in {model.path for model in models}:
        for reference, lines in tree.snapshot.uses(path).references:
            if (path, reference.chain) in broken:
                suspects.append(Suspect(path, reference, lines))
    return judge(tree, history, suspects)


def _new_duplicates(near: Resolver, after: Resolver, trial: Trial) -> list[Finding]:
    """The duplicates that ruff does not see, such as a field or an option that is given twice."""

    def duplicates(tree: Resolver, paths: Iterable[str]) -> list[Finding]:
        found = []
        for path in paths:
            for duplicate in tree.snapshot.uses(path).duplicates:
                found.append(duplicate_finding(path, duplicate))
        return found

    found = duplicates(after, trial.after.texts)
    paths = {finding.path for finding in found}
    return beyond(found, (duplicates(_resolver(near, version), paths) for version in trial.before))
