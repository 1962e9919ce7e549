"""What a command needs in order to test a Python tree: the right imports, and pytest's results."""

import json
import os
import shlex
import sys
from collections.abc import Collection, Mapping, Sequence
from importlib.resources import files as package_files
from pathlib import Path

from stack.git.objects import Entry
from stack.languages.python.layout import Layout, join
from stack.masking import masked
from stack.testing.junit import MESSAGE_LENGTH, Results
from stack.testing.records import VARIANT, Failure

_INJECTED = {"pytest_hooks.py": "conftest.py", "right_tree.py": ".site/sitecustomize.py"}
_REPORT = "pytest.jsonl"


def import_roots(files: Mapping[str, Entry], given: Sequence[str], touched: Collection[str]) -> list[str]:
    """The main project's, and those that the stack changes.

    Another may hold a part that is installed built.
    """
    layout, roots = Layout(files, given), []
    for root in sorted(layout.roots, reverse=True):
        is_main = root in ("", "src", "python", "lib") or root in given
        is_touched = any(path.endswith(".py") and layout.roots_above(path)[0] == root for path in touched)
        names = (join(root, name) for name in sys.stdlib_module_names)
        hides_stdlib = any(f"{name}.py" in files or f"{name}/__init__.py" in files for name in names)
        if (is_main or is_touched) and not hides_stdlib:
            roots.append(root)
    return roots


def python_environment(
    folder: Path, roots: Sequence[str], checkouts: Sequence[Path], only: Collection[str] | None
) -> dict[str, str]:
    """For one run in the work tree `folder`. Our own files lie beside that."""
    home = folder.parent
    for source, name in _INJECTED.items():
        content, path = (package_files("stack.testing.injected") / source).read_bytes(), home / name
        if not path.is_file() or path.read_bytes() != content:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
    (home / _REPORT).write_bytes(b"")
    (home / f"{_REPORT}.only").write_text(json.dumps(None if only is None else sorted(only)))
    search = [str(home / ".site"), *(str(folder / root) for root in roots), os.environ.get("PYTHONPATH", "")]
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, search)),
        "PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} {shlex.quote(f'--confcutdir={home}')}",
        "PATCHSTACK_REPORT": str(home / _REPORT),
        "PATCHSTACK_TREE": str(folder),
        "PATCHSTACK_CHECKOUTS": "\n".join(str(checkout.resolve()) for checkout in checkouts),
    }


class PytestReport:
    """What every pytest that the command started has told."""

    def __init__(self, folder: Path, results: Results) -> None:
        self.began = self.ended = 0
        self.running: dict[str, None] = {}
        self.loaded: set[str] = set()
        self._sessions: dict[
            str, int
        ] = {}  # the first pytest to run each test; another may have other settings
        with (folder.parent / _REPORT).open() as lines:
            for line in lines:
                if line.endswith("\n"):  # the last may have been cut short
                    self._read(results, *json.loads(line))

    def _read(self, results: Results, event: str, name: str, message: str, line: int) -> None:
        name = name.encode(errors="backslashreplace").decode()
        if event in ("passed", "test", "file") and self._sessions.setdefault(name, self.began) != self.began:
            name += f"{VARIANT}{self.began}"
        if event == "begin":
            self.began += 1
        elif event == "end":
            self.ended += 1
        elif event == "start":
            self.running[name] = None
        elif event == "done":
            self.running.pop(name, None)
        elif event == "loaded":
            self.loaded.add(name)
        elif event == "passed":
            results.passed.add(name)
        else:
            said = masked(message.encode(errors="backslashreplace").decode())[:MESSAGE_LENGTH]
            path = name.partition("::")[0]
            results.add_failure(Failure(name, "file" if event == "file" else "test", said, path, line))
