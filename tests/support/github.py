"""Stand-ins for GitHub: its API on loopback, and a runner that takes a workflow's own steps."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from ruamel.yaml import YAML

from tests.support.cli import PROJECT
from tests.support.story import git

# For this host gh speaks plain HTTP, and so takes the stand-in as its proxy.
SERVER = "http://github.localhost"
FORK = "acme/app"
READ_TOKEN, WRITE_TOKEN = "ghs_read0123456789", "ghp_write0123456789"


class Api(ThreadingHTTPServer):
    """`remote` is the fork's bare repository."""

    def __init__(self, remote):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.remote, self.posts, self.requests = remote, [], []
        self.failures = {}  # by method and kind, the status of the next such request
        threading.Thread(target=self.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()

    @property
    def env(self):
        proxy = f"http://127.0.0.1:{self.server_port}"
        names = ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy")
        quiet = {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "0", "NO_PROXY": "", "no_proxy": ""}
        return dict.fromkeys(names, proxy) | quiet

    def open(self, kind):
        return [post for post in self.posts if post["kind"] == kind and post["state"] == "open"]

    def answer(self, method, url, token, fields):
        address = urlsplit(url)
        self.requests.append((method, address.netloc, address.path))
        kind, _, rest = address.path.removeprefix(f"/repos/{FORK}/").partition("/")
        if token != f"token {WRITE_TOKEN}":
            return 403, {"message": "Resource not accessible by integration"}
        if status := self.failures.pop((method, kind), None):
            return status, {"message": "Not now"}
        if method == "GET":
            as_issues = [{**post, "pull_request": {}} for post in self.open("pulls") if kind == "issues"]
            return 200, self.open(kind) + as_issues
        if method == "DELETE":
            git(self.remote, "update-ref", "-d", rest)
            return 200, {}
        if method == "PATCH":
            self.posts[int(rest) - 1].update(fields)
            return 200, self.posts[int(rest) - 1]
        if kind == "pulls":
            if not git(self.remote, "rev-list", f"{fields['base']}..{fields['head']}", check=False):
                return 422, {"message": "Validation Failed"}
            fields["base"] = {"ref": fields["base"]}
        number = len(self.posts) + 1
        own = {"kind": kind, "number": number, "state": "open", "html_url": f"{SERVER}/{FORK}/{number}"}
        self.posts.append({**fields, **own, "user": {"login": "keeper"}, "author_association": "MEMBER"})
        return 201, self.posts[-1]


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        given = (self.command, self.path, self.headers.get("Authorization"), json.loads(body or "{}"))
        status, document = self.server.answer(*given)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    do_GET = do_POST = do_PATCH = do_DELETE = answer

    def log_message(self, *args):
        pass


class Night:
    """One run of docs/nightly-bump.yml, each job in a new folder. `home` is the repository that has it."""

    def __init__(self, folder, home, api, **inputs):
        self.folder, self.home, self.api, self.inputs = Path(tempfile.mkdtemp(dir=folder)), home, api, inputs
        self.artifact, self.log = self.folder / "artifact", ""
        workflow = YAML(typ="safe").load(PROJECT / "docs/nightly-bump.yml")
        assert workflow["permissions"] == {"contents": "read"}
        self.codes = tuple(self._job(name, job) for name, job in workflow["jobs"].items())

    def _job(self, name, job):
        work, temp = self.folder / name / "work", self.folder / name / "temp"
        program = temp / "patchstack/bin/patchstack"
        program.parent.mkdir(parents=True)
        program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m stack "$@"\n')
        program.chmod(0o755)
        checkout, use = job["steps"]
        assert checkout["with"] == {"fetch-depth": 0, "persist-credentials": False}
        git(self.folder, "clone", "-q", "--no-tags", self.home, work)
        return self._action(use["with"], work, temp)

    def _action(self, given, work, temp):
        action = YAML(typ="safe").load(PROJECT / "action.yml")
        values = {"github.token": READ_TOKEN, "secrets.PATCHSTACK_TOKEN": WRITE_TOKEN}
        values |= {"github.server_url": SERVER, "runner.temp": str(temp)}

        def filled(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values[found[1]], text)

        for name, declared in action["inputs"].items():
            values[f"inputs.{name}"] = self.inputs.get(name) or filled(
                given.get(name, declared.get("default"))
            )
        code = 0
        for step in action["runs"]["steps"]:
            always, wanted = re.fullmatch(
                r"(always\(\) && )?(?:inputs.step == '(\w+)')?", step.get("if", "")
            ).groups()
            if wanted not in (None, values["inputs.step"]) or (code and not always):
                continue
            if "uses" in step:
                folders = [Path(filled(step["with"]["path"])), self.artifact]
                source, target = folders if "upload" in step["uses"] else folders[::-1]
                if source.exists():
                    shutil.copytree(source, target)
                continue
            assert "${{" not in step["run"]
            env = {**os.environ, **self.api.env, "RUNNER_TEMP": str(temp)}
            env |= {name: filled(text) for name, text in step["env"].items()}
            shell = ["bash", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(shell, cwd=work, env=env, capture_output=True, text=True)
            code, self.log = done.returncode, self.log + done.stdout + done.stderr
        return code
