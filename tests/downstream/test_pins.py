import codecs
import resource
import subprocess
import sys

import pytest

from stack.downstream.update import _swap
from tests.support.cli import PROJECT

TAG = 'pins: [{file: Dockerfile, line: "ARG TAG={base}"}]'
TWO_FILES = """
    pins:
      - {file: Dockerfile, line: "ARG TAG={base}"}
      - {file: other, line: "lib=={version}"}
"""


def test_update_rewrites_the_values_and_leaves_lookalikes(bump):
    bump.upstream()
    lookalikes = b"# ARG TAG=v1.0\nARG TAG=v1.0-rocm720-x\nARG BRANCH=${BRANCH}\n"
    bump.downstream(
        """
        pins:
          - {file: Dockerfile, line: "ARG TAG={base}"}
          - {file: Dockerfile, line: "ARG BRANCH={branch}"}
          - {file: build.py, line: '{"tag": "{base}-cu129", "pip": "lib=={version}"},'}
        """,
        {
            "Dockerfile": lookalikes + b"ARG TAG=v1.0\nARG BRANCH=fork\n",
            "build.py": b'\t  {"tag": "v0.8.2.post1-cu129", "pip": "lib==0.9rc1"},  ',
        },
    )
    assert [pin["ok"] for pin in bump.check("--json", code=1).json["pins"]] == [False] * 3

    assert "-ARG TAG=v1.0\n" in bump.update("--dry-run").out
    assert bump.read("Dockerfile").endswith(b"ARG TAG=v1.0\nARG BRANCH=fork\n")

    assert "+ARG TAG=v1.1\n" in bump.update().out
    assert bump.read("Dockerfile") == lookalikes + b"ARG TAG=v1.1\nARG BRANCH=fork-v1.1\n"
    assert bump.read("build.py") == b'\t  {"tag": "v1.1-cu129", "pip": "lib==1.1"},  '
    assert "is ready for v1.1" in bump.check().out
    assert bump.update("--json").json["files"] == []


def test_a_file_keeps_all_but_the_value(bump):
    bump.upstream()
    saved = [
        lambda tag: b"ARG TAG=%s\r\n# caf\xe9\nmixed\r" % tag,
        lambda tag: codecs.BOM_UTF8 + b"ARG  TAG=%s" % tag,
        lambda tag: f"# é\r\nARG TAG={tag.decode()}\r\n".encode("utf-16"),
    ]
    bump.downstream(TAG, {"real": b""})
    (bump.root / "Dockerfile").symlink_to("real")
    (bump.root / "real").chmod(0o751)
    for content in saved:
        bump.write({"real": content(b"v1.0")})
        bump.update()
        assert bump.read("real") == content(b"v1.1")
    assert (bump.root / "Dockerfile").is_symlink()
    assert (bump.root / "real").stat().st_mode & 0o777 == 0o751
    assert sorted(path.name for path in bump.root.iterdir()) == ["Dockerfile", "real"]


@pytest.mark.parametrize(
    ("old", "new", "held"),
    [("release-1.0", "release-1.1", "release-0.9.3rc1"), ("2024-01-05", "2024-03-01", "2023-12-24")],
)
def test_releases_may_be_named_in_other_ways(bump, old, new, held):
    bump.upstream(names=(old, new))
    bump.downstream(TAG, {"Dockerfile": f"ARG TAG={held}\nARG TAG=latest\n"})
    bump.update()
    assert bump.read("Dockerfile").decode() == f"ARG TAG={new}\nARG TAG=latest\n"


def test_a_branch_name_is_text(bump):
    bump.upstream()
    bump.downstream('pins: [{file: f, line: "B={branch} T={base}"}]', {"f": "B=fork T=v1.0\n"})
    bump.update("--branch", r"a\1&{base}\g<0>")
    assert bump.read("f") == rb"B=a\1&{base}\g<0> T=v1.1" + b"\n"
    assert "cannot be a branch name" in bump.update("--branch", "a\nb", code=2).err


def test_a_pin_with_the_wrong_number_of_lines_stops_the_whole_update(bump):
    bump.upstream()
    bump.downstream(TWO_FILES, {"Dockerfile": "ARG TAG=v1.0\n", "other": b"\nlib==1.0  # why\n"})
    said = bump.update(code=2).err
    assert "stack.yaml:9: the pin matches no line of other" in said
    assert "the nearest is other:2" in said

    bump.write({"other": "lib==1.0\nlib==0.9\n"})
    assert "2 lines (other:1, other:2)" in bump.update(code=2).err
    assert bump.read("Dockerfile") == b"ARG TAG=v1.0\n"

    bump.downstream(TWO_FILES.replace('{version}"', '{version}", count: 2'))
    bump.update()
    assert bump.read("other") == b"lib==1.1\nlib==1.1\n"


def test_a_write_that_fails_changes_no_file(bump):
    bump.upstream()
    files = {"Dockerfile": b"ARG TAG=v1.0\n", "other": b"lib==1.0\n" + b"#\n" * 50_000}
    bump.downstream(TWO_FILES, files)
    done = subprocess.run(
        [sys.executable, "-m", "stack", "-C", bump.story.folder, "downstream", "update", "v1.1"],
        cwd=PROJECT,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (90_000, 90_000)),
    )
    assert (done.returncode, b"cannot write other" in done.stderr) == (2, True)
    assert {path.name: path.read_bytes() for path in bump.root.iterdir()} == files


def test_a_rename_that_fails_puts_the_earlier_files_back(bump):
    bump.write({"a": "old", "a.old": "old", "a.new": "new", "b/in": "", "b.old": "old", "b.new": "new"})
    with pytest.raises(IsADirectoryError):
        _swap([tuple(bump.root / (name + end) for end in ("", ".old", ".new")) for name in "ab"])
    assert bump.read("a") == b"old"


def test_mistakes_in_a_pin_name_their_line(bump):
    bump.upstream()
    bump.write({"Dockerfile": "ARG TAG=v1.0\n"})
    for pins, message in {
        '{file: Dockerfile, line: "ARG TAG={bsae}"}': 'did you mean "{base}"',
        '{file: Dockerfil, line: "ARG TAG={base}"}': 'did you mean "Dockerfile"',
        '{file: Dockerfile, line: "ARG TAG={base}", count: 0}': "at least one line",
        '{file: Dockerfile, line: "ARG TAG={base}"}, {file: ./Dockerfile, line: "ARG {branch}"}': "both",
    }.items():
        bump.downstream(f"pins: [{pins}]")
        said = bump.update(code=2).err
        assert "stack.yaml:7" in said and message in said
