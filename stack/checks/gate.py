"""The edit gate, for callers that have no check under way."""

from stack.checks.checker import Checker
from stack.checks.findings import Finding
from stack.checks.language import Overlay, Trial
from stack.checks.python.library import open_library
from stack.git.objects import Oid
from stack.git.repo import Repo
from stack.manifest.checks import CheckSettings
from stack.ruff import ruff_build


class EditGate:
    """Many edits on one base. A resolver, the user's command and a person all get the same answer."""

    def __init__(self, repo: Repo, base: Oid, settings: CheckSettings) -> None:
        self._repo, self._base, self._settings = repo, base, settings
        self._checker: Checker | None = None

    def new_errors(self, trial: Trial) -> list[Finding]:
        with open_library(self._repo) as library:
            checker = self._checker = self._checker or Checker(library, self._base, None, self._settings)
            if trial.lines == {}:
                return checker.new_errors(trial)
            lines = trial.lines and {path: sorted(texts) for path, texts in sorted(trial.lines.items())}
            trees = [version.tree for version in (trial.after, *trial.before)]
            question = (
                "gate",
                self._base,
                trees,
                sorted(trial.after.texts),
                lines,
                trial.is_mechanical,
                self._settings.digest,
                ruff_build(),
            )
            return library.cache.remembered(question, list[Finding], lambda: checker.new_errors(trial))

    def errors_in_tree(self, tree: Oid, paths: set[str], before: tuple[Overlay, ...]) -> list[Finding]:
        """For an edit of these whole files, with all the references that it bears on."""
        texts = {path: text for path in sorted(paths) if (text := self._repo.file(tree, path)) is not None}
        return self.new_errors(Trial(Overlay(tree, texts), before, is_mechanical=False))
