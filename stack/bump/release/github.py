"""The fork's pull requests and issues, through the `gh` program.

Every request names the repository, since `gh` by itself would prefer the remote named upstream.
"""

import json
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote

from stack.errors import BadInput, Refused
from stack.text import decode

Kind = Literal["pulls", "issues"]

_RIGHTS = {"pulls": "Pull requests: write", "issues": "Issues: write", "git": "Contents: write"}
_OUTSIDERS = ("NONE", "CONTRIBUTOR", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR")
_PAGE = 100
_SECONDS = 120


@dataclass(frozen=True)
class Post:
    """A pull request or an issue."""

    kind: Kind
    number: int
    url: str
    title: str
    body: str
    author: str
    base: str | None


class GitHub:
    def __init__(self, host: str, repository: str) -> None:
        if shutil.which("gh") is None:
            raise BadInput("--pull-request needs the program gh", "install GitHub's command line, and log in")
        self._host, self._repository = host, repository

    def open_posts(self, kind: Kind) -> list[Post]:
        """Not those of outsiders, who can write anything into theirs."""
        posts, page = [], 1
        while True:
            found = self._ask("GET", f"{kind}?state=open&per_page={_PAGE}&page={page}") or []
            for fields in found:
                is_bot = fields["user"].get("type") == "Bot"
                is_ours = is_bot or fields.get("author_association") not in _OUTSIDERS
                # The list of issues has the pull requests too.
                if is_ours and "pull_request" not in fields:
                    posts.append(_post(kind, fields))
            if len(found) < _PAGE:
                return posts
            page += 1

    def create(self, kind: Kind, **fields: object) -> Post:
        return _post(kind, self._ask("POST", kind, fields))

    def change(self, post: Post, **fields: object) -> Post:
        return _post(post.kind, self._ask("PATCH", f"{post.kind}/{post.number}", fields))

    def delete_branch(self, name: str) -> None:
        self._ask("DELETE", f"git/refs/heads/{quote(name)}")

    def _ask(self, method: str, path: str, fields: object = None) -> Any:
        command = [
            "gh",
            "api",
            "--hostname",
            self._host,
            "--method",
            method,
            f"repos/{self._repository}/{path}",
        ]
        with tempfile.NamedTemporaryFile("w") as file:
            if fields:
                json.dump(fields, file)
                file.flush()
                command += ["--input", file.name]
            try:
                done = subprocess.run(
                    command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
                )
            except subprocess.TimeoutExpired:
                raise Refused(f"{self._host} did not answer", "run the command again") from None
        if done.returncode == 0:
            return json.loads(done.stdout or "null")
        said, subject = " ".join(decode(done.stderr).split()), path.replace("?", "/").partition("/")[0]
        # A repository with no issues has none to close, and a branch may be gone already.
        if (method == "GET" and "(HTTP 410)" in said) or (method == "DELETE" and "(HTTP 422)" in said):
            return None
        if "(HTTP 410)" in said:
            raise Refused(
                f"{self._repository} has no issues, as is usual for a fork", "turn them on in its settings"
            )
        if "(HTTP 403)" in said or "(HTTP 404)" in said:
            raise Refused(
                f'{self._repository} refused: {said}; the token needs the right "{_RIGHTS[subject]}"',
                "give GH_TOKEN a token that has it, and run the command again",
            )
        raise Refused(f"the request to {self._repository} failed: {said}", "run the command again")


def _post(kind: Kind, fields: dict[str, Any]) -> Post:
    base = fields["base"]["ref"] if kind == "pulls" else None
    body = (fields["body"] or "").replace("\r\n", "\n")
    return Post(
        kind, fields["number"], fields["html_url"], fields["title"], body, fields["user"]["login"], base
    )
