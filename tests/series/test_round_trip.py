"""Export, then import or another tool."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stack.series.commits import commit_patches
from stack.series.exporting.export import plan_export, write_export
from stack.series.format.listing import read_patches
from tests.series.support import CORE, FASTER, SCALE, diff, snapshot, trees, write_series, write_tree
from tests.support.story import write_files

QUOTING = (
    b"[3/14] [lora] fix\n\nBefore:\n---\n"
    + diff("core.py", CORE, CORE + "QUOTED = 1\n")
    + b"\nFrom here on\n"
)
MESSAGE_LINES = (
    *(
        b"[3/14] [lora] fix",
        b"[PATCH v2] x",
        b"",
        b"",
        b"---",
        b"-- ",
        b"# note",
        b"  indented ",
        b"cr\r",
        b"x\r@@ -1 +1 @@",
        b"> q",
    ),
    *(
        b"diff --git a/x b/x",
        b"--- a/x\n+++ b/x\n@@ -1 +1 @@",
        b"From: Other <o@x>",
        b"Index: x",
        b"=?utf-8?q?x?=",
    ),
    *(
        b"From 0 Mon Sep 17 00:00:00 2001\nSubject: x",
        "naïve 日本語 ".encode() * 9,
        b"latin \xe9",
        b"\x1b[31m\x0c",
    ),
    *(
        b" x | 1 +\n 1 file changed",
        b"Content-Type: multipart/mixed; charset=utf-16",
        b"Binary files a and b differ",
    ),
)
messages = st.builds(
    lambda lines, end: b"\n".join(lines) + end,
    st.lists(st.sampled_from(MESSAGE_LINES), max_size=6),
    st.sampled_from([b"\n", b"\n", b"", b"\n\n"]),
)
authors = st.builds(
    lambda *parts: b"%s <%s> %d %s" % parts,
    st.sampled_from([b"Ann", b'Lee, "Bo" (x) Jr.', "Zoë 王".encode(), b"Ren\xe9", b"bot[bot]"]),
    st.sampled_from([b"a@example.com", b"", b"1+x[bot]@example.com"]),
    st.integers(0, 4_000_000_000),
    st.sampled_from([b"+0000", b"-0000", b"+0545", b"-0330"]),
)


def significant_lines(commit):
    return commit.tree, commit.message, commit.author, commit.encoding


def test_any_stack_comes_back_the_same(story):
    repo = story.repo
    commits = st.tuples(trees, messages, authors, st.sampled_from([None, None, b"ISO-8859-1"]))

    @settings(max_examples=30 * SCALE)
    @given(trees, st.lists(commits, min_size=1, max_size=3))
    def check(files, steps):
        base = tip = repo.write_internal_commit(write_tree(repo, files), [])
        stack = {}
        for number, (files, message, author, encoding) in enumerate(steps):
            tip = repo.write_commit(write_tree(repo, files), [tip], message, author, encoding)
            stack[f"patch-{9 - number}"] = repo.commit(tip)
        with tempfile.TemporaryDirectory(dir=story.folder) as scratch:
            write_export(repo, plan_export(repo, stack, Path(scratch)))
            imported = commit_patches(repo, base, read_patches([Path(scratch)]))
        assert list(map(significant_lines, imported)) == list(map(significant_lines, stack.values()))

    check()


@pytest.fixture
def fork(story):
    files = {"core.py": CORE, "old name.py": CORE.upper(), "gone": "x\n", "run": "x\n", "dos": b"a\r\nb\r\n"}
    story.release("v1", files)
    story.branch("fork", "v1")
    story.commit(QUOTING, {"core.py": FASTER})
    (story.path / "run").chmod(0o755)
    (story.path / "link").symlink_to("core.py")
    story.commit(
        "Move things", {"old name.py": None, "new/né w.py": CORE.upper(), "gone": None, "empty": b""}
    )
    story.commit("End lines oddly", {"dos": b"a\r\nB\r\n", "open": b"no newline"})
    return story


def exported(story, stack="v1..fork"):
    story.run("patches", "export", story.folder / "out", stack)
    return [story.folder / "out" / name for name in (story.folder / "out/series").read_text().split()]


def test_git_apply_and_git_am_take_an_export_and_leave_the_quoted_diff_alone(fork):
    fork.commit("Add a picture", {"picture": bytes(range(256))})
    files = exported(fork)
    fork.branch("applied", "v1")
    for file in files:
        fork.git("apply", "--index", file)
    assert fork.git("write-tree") == fork.oid("fork^{tree}")
    fork.git("reset", "--hard")
    fork.git("am", "-k", "--keep-cr", *files)
    described = ("log", "--format=%T %s %an %ae %ai")
    assert fork.git(*described, "applied") == fork.git(*described, "fork")


@pytest.mark.skipif(
    not shutil.which("quilt"), reason="quilt is not installed, so exports are not tried with it"
)
def test_quilt_pushes_and_pops_an_export(fork):
    exported(fork)
    fork.branch("pushed", "v1")
    (fork.path / ".git/info").mkdir(exist_ok=True)
    (fork.path / ".git/info/exclude").write_text(".pc\n")
    for command, wanted in (("push", "fork"), ("pop", "v1")):
        quilt = ["env", f"QUILT_PATCHES={fork.folder / 'out'}", "quilt", "--quiltrc=-", command, "-a"]
        subprocess.run(quilt, cwd=fork.path, check=True)
        fork.git("add", "-A")
        assert fork.git("diff", "--cached", "--stat", wanted) == ""


def test_an_empty_commit_and_a_submodule_come_back_too(fork):
    fork.commit("Mark the spot")
    fork.git("update-index", "--add", "--cacheinfo", f"160000,{fork.oid('v1')},vendor")
    fork.git("commit", "-m", "Add a submodule")
    said = fork.run("patches", "export", "../out", "v1..fork")
    assert "mark-spot.patch changes nothing" in said.err
    assert "git am needs --keep-cr" in said.err
    fork.run("patches", "import", "../out", "--base", "v1", "--branch", "again")
    described = ("log", "--format=%T %B %an %ae %ai")
    assert fork.git(*described, "again") == fork.git(*described, "fork")


def test_a_header_that_a_message_quotes_is_not_obeyed(fork):
    fork.commit("Quote\n\nContent-Type: text/plain; charset=cp037", {"core.py": CORE})
    fork.run("patches", "import", *exported(fork), "--base", "v1", "--branch", "again")
    assert fork.git("log", "--format=%B", "again") == fork.git("log", "--format=%B", "fork")


def test_an_edit_to_an_exported_message_counts(fork):
    first = exported(fork)[0]
    first.write_bytes(first.read_bytes().replace(b"[lora] fix", b"[lora] mend"))
    fork.run("patches", "import", first, "--base", "v1", "--branch", "again")
    assert fork.git("log", "-1", "--format=%s", "again") == "[3/14] [lora] mend"


def test_a_newer_export_format_is_refused_by_name(fork):
    first = exported(fork)[0]
    first.write_bytes(first.read_bytes().replace(b"X-Patchstack-Exact: 1", b"X-Patchstack-Exact: 2"))
    said = fork.run("patches", "import", first, "--base", "v1", "--branch", "again", code=2)
    assert "format version 2" in said.err


def test_exporting_again_gives_the_same_bytes_whatever_git_is_set_to(fork):
    exported(fork)
    for setting in ("diff.noprefix", "diff.suppressBlankEmpty", "core.quotePath"):
        fork.git("config", setting, "true")
    fork.run("patches", "export", "../second", "v1..fork")
    assert snapshot(fork.folder / "second") == snapshot(fork.folder / "out")


def test_a_bump_changes_only_the_files_whose_patch_changed(story):
    story.release("v1", {"core.py": CORE, "other.py": CORE})
    story.branch("fork", "v1")
    story.commit("Speed up core", {"core.py": FASTER})
    story.commit("Speed up other", {"other.py": FASTER})
    story.commit("Add stopgap", {"stopgap.py": "X = 1\n"})
    out = exported(story)[0].parent
    write_files(out, {"README": "mine\n", "copy.patch": (out / "add-stopgap.patch").read_bytes()})
    before = snapshot(out)
    story.release(
        "v2", {"core.py": "import os\n" * 5 + CORE, "other.py": CORE.replace("return 4", "return 44")}
    )
    story.branch("bumped", "v2")
    story.git("cherry-pick", "fork~2", "fork~1")

    said = story.run("patches", "export", out, "v2..bumped", "--json")

    differing = {name for name, file in before.items() if snapshot(out).get(name) != file}
    assert differing == {"speed-up-other.patch", "add-stopgap.patch", "series"}
    assert [patch["change"] for patch in said.json["patches"]] == ["unchanged", "changed"]
    assert said.json["removed"] == ["add-stopgap.patch"]


def test_old_line_numbers_are_not_kept_where_they_now_lead_elsewhere(story):
    story.release("v1", {"core.py": CORE})
    story.branch("fork", "v1")
    story.commit("Speed up", {"core.py": FASTER})
    out = exported(story)[0].parent
    story.release("v2", {"core.py": CORE + CORE})
    story.branch("bumped", "v2")
    write_files(story.path, {"core.py": CORE + FASTER})
    story.git("commit", "-aC", "fork")
    story.run("patches", "export", out, "v2..bumped")
    story.run("patches", "import", out, "--base", "v2", "--branch", "again")
    assert story.show("again", "core.py") == CORE + FASTER


def test_a_file_that_no_export_wrote_is_not_overwritten(fork):
    write_files(fork.folder, {"out/move-things.patch": "mine\n"})
    assert "is in the way" in fork.run("patches", "export", "../out", "v1..fork", code=2).err
    assert [path.name for path in (fork.folder / "out").iterdir()] == ["move-things.patch"]


def test_without_a_folder_it_writes_under_patches_by_base(fork):
    fork.run("patches", "export", "v1..fork")
    assert (fork.path / "patches/v1/series").read_text().split()[0] == "fix.patch"


def test_imported_patches_are_bumped_and_exported_under_the_manifests_ids(story):
    story.release("v1", {"widget/core.py": CORE, "widget/legacy/old.py": "OLD = 1\n"})
    story.release("v2", {"widget/core.py": "import os\n" + CORE})
    story.run("patches", "import", write_series(story.folder / "set"), "--base", "v1", "--branch", "fork")
    story.init("v1..fork")
    story.manifest.write_text(story.manifest.read_text().replace("3-probe", "hook"))
    story.run("replay", "v2", "--no-check")

    story.run("patches", "export")
    story.run("patches", "export", "v2..fork-v2")

    for base in ("v1", "v2"):
        assert (
            story.folder / f"patches/{base}/series"
        ).read_text() == "1-fast.patch\n2-fastest.patch\nhook.patch\n"
    story.run("patches", "import", "patches/v2", "--base", "v2", "--branch", "again")
    assert story.oid("again^{tree}") == story.oid("fork-v2^{tree}")
    story.run("undo")
    assert story.git("branch", "--list", "again") == ""
