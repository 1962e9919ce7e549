"""Past a limit comes a quick, clear answer. The command runs with its memory and processor time capped."""

import json
import subprocess
import sys

import pytest

from tests.support.cli import PROJECT
from tests.support.story import write_files

CAPS = 'ulimit -v 2000000 && ulimit -t 10 && exec "$@"'
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def capped(folder, *args):
    command = ["sh", "-c", CAPS, "-", sys.executable, "-m", "stack", "-C", folder, *args, "--json"]
    done = subprocess.run(command, cwd=PROJECT, capture_output=True)
    return done.returncode, json.loads(done.stdout)


def grow(path, gigabytes=4):
    """Larger than the memory cap, without taking up space."""
    with path.open("ab") as file:
        file.truncate(gigabytes << 30)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(None, "larger than"), ("patches: " + "[" * 400_000, "nested"), (LAUGHS, "alias")],
    ids=["size", "nesting", "aliases"],
)
def test_a_manifest(tmp_path, text, cause):
    (tmp_path / "stack.yaml").write_text(text or "version: 1\n")
    if text is None:
        grow(tmp_path / "stack.yaml")
    code, printed = capped(tmp_path, "status")
    assert code == 2
    assert cause in printed["error"]["message"]


@pytest.mark.parametrize("name", ["set/one.patch", "set/series", "site/a.txt"])
def test_a_patch_its_series_and_its_target(tmp_path, name):
    patch = "--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n"
    write_files(tmp_path, {"set/one.patch": patch, "set/series": "one.patch\n", "site/a.txt": "old\n"})
    grow(tmp_path / name)
    code, printed = capped(tmp_path, "patches", "apply", "set", "--to", "site")
    assert code == 2
    assert name.partition("/")[2] in printed["error"]["message"]
    assert [path.name for path in (tmp_path / "site").iterdir()] == ["a.txt"]


@pytest.mark.parametrize(
    "source",
    ["x = 1\n" * 500_000, "x = " + "-" * 100_000 + "1\n", "x = 1" + " + 1" * 100_000 + "\n"],
    ids=["size", "nesting", "chain"],
)
def test_a_python_file(story, source):
    story.release("v1", {"app.py": "x = 0\n"})
    story.commit("Generate", {"app.py": source})
    code, printed = capped(story.path, "check", "v1..main")
    assert (code, [finding["rule"] for finding in printed["findings"]]) == (0, ["not-checked"])


def test_a_requirements_file(story):
    story.release("v1", {"requirements.txt": "lib==1\n"})
    story.commit("Ours", {"ours.txt": "ours\n"})
    story.init("v1..main")
    with story.manifest.open("a") as manifest:
        manifest.write("downstream: {dependencies: {upstream: requirements.txt, files: [huge.txt]}}\n")
    grow(story.folder / "huge.txt")
    code, printed = capped(story.folder, "downstream", "check", "v1")
    assert code == 2
    assert "huge.txt is larger than" in printed["error"]["message"]
