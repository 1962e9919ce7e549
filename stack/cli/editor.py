"""The user's editor and pager, as git would choose them."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

from stack.errors import BadInput
from stack.git.repo import Repo

_TAKE_A_LINE = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak", "editor")


def edit(repo: Repo, path: Path, line: int) -> None:
    is_chosen = any(map(os.environ.get, ("GIT_EDITOR", "VISUAL", "EDITOR"))) or repo.config("core.editor")
    if not (is_chosen or sys.stdin.isatty()):
        raise BadInput("there is no terminal, and no editor is set", "set EDITOR, or use: patchstack edit")
    editor = repo.git.line("var", "GIT_EDITOR")
    place = [f"+{line}"] if Path(editor.partition(" ")[0]).name in _TAKE_A_LINE else []
    if code := subprocess.call(["sh", "-c", f'{editor} "$@"', "editor", *place, str(path)]):
        raise BadInput(f"the editor exited with code {code}, so nothing was changed", "set EDITOR to another")


def page(repo: Repo, text: str) -> None:
    """With less's own defaults as git sets them, a text that fits the screen is only printed."""
    pager, env = repo.git.line("var", "GIT_PAGER"), {"LESS": "FRX", **os.environ}
    with contextlib.suppress(KeyboardInterrupt):
        if subprocess.run(pager, shell=True, input=text.encode(errors="replace"), env=env).returncode == 127:
            sys.stdout.write(text)
