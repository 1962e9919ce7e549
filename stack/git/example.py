"""Making a repository the way a person would, for the demo."""

from pathlib import Path

from stack.git.process import Git

# The demo works whatever the user's identity, signing and hooks are.
_SETTINGS = {
    "user.name": "patchstack demo",
    "user.email": "demo@example.com",
    "commit.gpgsign": "false",
    "tag.gpgsign": "false",
    "core.autocrlf": "false",
    "core.hooksPath": ".git/hooks",
}


class ExampleRepo:
    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True)
        self._git = Git(path)
        self._git.run("init", "--initial-branch=main")
        for key, value in _SETTINGS.items():
            self._git.run("config", key, value)

    def commit(self, subject: str) -> None:
        self._git.run("add", "--all", "--force")
        self._git.run("commit", "--message", subject)

    def tag(self, name: str) -> None:
        self._git.run("tag", name)

    def switch(self, *args: str) -> None:
        self._git.run("switch", *args)
