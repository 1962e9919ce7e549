"""One bump of the example, with the real commands."""

import shlex
import sys
from pathlib import Path

from stack.cli.demo import example
from stack.cli.main import main
from stack.cli.terminal import say, show
from stack.errors import StackError
from stack.git.example import ExampleRepo
from stack.manifest.model import FILE_NAME
from stack.report.screen import Wrapped

_CLONE, _PRODUCTION = "tinyserve", "tinyserve-rl"


def _edit(folder: Path, edits: example.Edits) -> None:
    for name, edit in edits.items():
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        if isinstance(edit, str):
            path.write_text(edit)
        else:
            old, new = edit
            path.write_text(path.read_text().replace(old, new))


class Tour:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.clone = folder / _CLONE
        self.repo = ExampleRepo(self.clone)

    def go(self) -> None:
        self._build()
        self._tell("The fork has six commits on tinyserve v1.0. A manifest lists them, and says how to test.")
        test = shlex.join([sys.executable, "-m", "unittest"])
        self._run(f"init v1.0..{_PRODUCTION} --repo {_CLONE} --test {shlex.quote(test)}")
        with (self.folder / FILE_NAME).open("a") as manifest:
            manifest.write(example.SETTINGS)
        self._tell("The last one only completes the first, so they become one.")
        self._run("fold hold-batches-while-paused --into pause-scheduler")
        self._tell("Upstream has released v1.1. What will the bump take?")
        self._run("plan v1.1")
        self._tell(
            "Overnight, one command merges the imports, repairs a moved one, and hands the conflict that "
            "needs thought to a resolver. This one is a line of shell; yours may be a coding agent."
        )
        self._run(f"bump --resolver {shlex.quote(example.RESOLVER)}", expected=1)
        self._tell("A patch merged cleanly and is wrong: seconds became milliseconds. Its test caught that.")
        self._run("edit")
        self._tell("We divide by 1000 in tinyserve/pausing.py, and fold that into its patch.")
        _edit(self.clone, example.REPAIR)
        self._run("fixup --note 'Upstream counts in milliseconds now'")
        self._tell("We read what the resolver decided, and agree.")
        self._run("review")
        self._run("review --accept-all")
        self._tell("We move production to the candidate, and repoint the project that uses it.")
        self._run("promote")
        self._run("downstream update v1.1")
        self._tell("The stack can also ship as patch files, and the way back is one command.")
        self._run("patches export")
        self._run("rollback")

    def _build(self) -> None:
        self._commit("Release v1.0", example.FIRST_RELEASE)
        self.repo.tag("v1.0")
        for subject, edits in example.SECOND_RELEASE:
            self._commit(subject, edits)
        self.repo.tag("v1.1")
        self.repo.switch("--create", _PRODUCTION, "v1.0")
        for subject, edits in example.FORK:
            self._commit(subject, edits)
        _edit(self.folder, {"trainer/Dockerfile": example.DOCKERFILE})

    def _commit(self, subject: str, edits: example.Edits) -> None:
        _edit(self.clone, edits)
        self.repo.commit(subject)

    def _tell(self, text: str) -> None:
        say()
        show(Wrapped(f"# {text}", style="warn"))

    def _run(self, command: str, expected: int = 0) -> None:
        say()
        say((f"$ patchstack {command}", "bold"))
        code = main(["-C", str(self.folder), *shlex.split(command)])
        if code == 130:
            raise KeyboardInterrupt
        if code != expected:
            raise StackError(f'the demo\'s "{command}" exited {code}', "see the message above")
