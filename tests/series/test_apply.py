"""Applying to an installed package, seeing how it stands, and reverting."""

import compileall
import json
import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from stack.series.format.paths import STATE_FOLDER
from tests.series.support import CORE, FASTER, FASTEST, diff, install, record_row, snapshot, write_series
from tests.support.cli import PROJECT, patchstack
from tests.support.story import git, write_files

RECORD = "widget-1.0.dist-info/RECORD"


def test_apply_then_revert_restores_every_byte_inside_a_git_checkout(site, patches):
    git(site.parent, "init", "-q")
    (site / "widget/core.py").chmod(0o440)
    compileall.compile_dir(site, quiet=1)
    before, written = snapshot(site), (site / "widget/core.py").stat().st_mtime_ns

    assert "Applied 3 patches" in patches("apply", "set").out

    assert (site / "widget/core.py").read_text() == FASTEST
    assert snapshot(site)["widget/core.py"][0] == "-r--r-----"
    assert not (site / "widget/legacy").exists()
    assert [path.name.split(".")[0] for path in site.rglob("*.pyc")] == ["__init__"]
    assert [patch["state"] for patch in patches("status", "--json").json["patches"]] == ["applied"] * 3
    compileall.compile_dir(site / "widget", quiet=1)
    patches("revert")
    assert snapshot(site) == before
    assert (site / "widget/core.py").stat().st_mtime_ns == written
    assert patches("status", "--json").json["state"] == "not-applied"


def test_applying_or_reverting_twice_changes_nothing(site, patches):
    assert "Nothing changed" in patches("revert").out
    patches("apply", "set")
    before = snapshot(site)
    assert patches("apply", "set", "--json").json["changed"] is False
    assert snapshot(site) == before


def test_record_lists_what_is_there_now(site, patches):
    patches("apply", "set")
    rows = (site / RECORD).read_bytes().decode().split("\r\n")
    assert record_row("widget/core.py", FASTEST.encode()) in rows
    assert record_row("widget/probe/hook.py", b"HOOK = 1\n") in rows
    assert not any("old.py" in row for row in rows)


def test_patches_applied_one_after_another_are_reverted_together(site, patches):
    before = snapshot(site)
    patches("apply", "set/1-fast.patch")
    assert "Already applied: 1 patch" in patches("apply", "set").out
    patches("revert")
    assert snapshot(site) == before


def test_another_version_of_an_applied_patch_is_refused(site, patches):
    patches("apply", "set/1-fast.patch")
    write_files(site.parent, {"set/1-fast.patch": diff("widget/core.py", CORE, CORE + "X = 1\n")})
    assert "another version of 1-fast.patch" in patches("apply", "set/1-fast.patch", code=1).err


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (diff("widget/core.py", CORE, FASTEST), "widget/core.py: hunk 1 does not apply"),
        (diff("widget/core.py", CORE, FASTER), "the patch's change is already there"),
        (diff("widget/core.py", FASTER, FASTER + "def (\n"), "widget/core.py would not compile: line 25"),
        (diff("widget/new.py", None, "return 1\n"), "would not compile"),
        (diff("widget/core.py", None, "X = 1\n"), "it exists"),
        (diff("widget/legacy", None, "x\n"), "this is a folder"),
        (diff("widget/core.py/x", None, "x\n"), "is not a folder"),
        (diff("widget/absent.py", CORE, FASTER), "--exclude widget/absent.py"),
        (diff("tests/test_new.py", None, "X = 1\n"), "--exclude tests/test_new.py"),
        (diff("python/widget/core.py", FASTER, FASTEST), "--subdir python"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_when_the_second_patch_fails_nothing_changes(site, patches, second, cause):
    write_files(site.parent, {"set/2-fastest.patch": second})
    before = snapshot(site)
    said = patches("apply", "set", code=1)
    assert "2-fastest.patch" in said.err
    assert cause in said.err
    assert snapshot(site) == before


def test_a_file_that_never_compiled_is_patched_with_a_notice(site, patches):
    write_files(site.parent, {"site/widget/core.py": CORE + "print 'old'\n"})
    assert "did not compile before" in patches("apply", "set").err


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_files_linked_from_an_installers_cache_leave_the_cache_unchanged(site, patches, link):
    cache = site.rename(site.parent / "cache")
    shutil.copytree(cache, site, copy_function=link)
    cached, before = snapshot(cache), snapshot(site)
    patches("apply", "set")
    assert (site / "widget/core.py").read_text() == FASTEST
    assert snapshot(cache) == cached
    patches("status")
    patches("revert")
    assert (snapshot(cache), snapshot(site)) == (cached, before)


SYMLINK_OUT = (
    b"diff --git a/door b/door\nnew file mode 120000\n--- /dev/null\n+++ b/door\n"
    b"@@ -0,0 +1 @@\n+../outside\n\\ No newline at end of file\n"
)


@pytest.mark.parametrize(
    "text",
    [
        diff("../outside/new", None, "x\n"),
        diff("widget/../../outside/core.py", CORE, FASTER),
        b"--- /dev/null\n+++ {outside}/new\n@@ -0,0 +1 @@\n+x\n",
        b'--- /dev/null\n+++ "b/\\056\\056/outside/new"\n@@ -0,0 +1 @@\n+x\n',
        b"diff --git a/widget/core.py b/x\nrename from widget/core.py\nrename to ../outside/new\n",
        b"diff --git a/x b/y\ncopy from ../outside/core.py\ncopy to y\n",
        diff("linked/core.py", CORE, FASTER),
        diff("linked/new", None, "x\n"),
        SYMLINK_OUT + diff("door/new", None, "x\n"),
        diff("door/new", None, "x\n") + SYMLINK_OUT,
        diff(".GIT/config", None, "x\n"),
        diff(f"{STATE_FOLDER}/state.json", None, "x\n"),
    ],
    ids=range(12),
)
def test_a_path_that_leaves_the_target_is_refused(site, patches, text):
    outside = site.parent / "outside"
    write_files(
        site.parent, {"outside/core.py": CORE, "bad.patch": text.replace(b"{outside}", bytes(outside))}
    )
    (site / "linked").symlink_to(outside)
    before = snapshot(site.parent)
    patches("apply", "bad.patch", code=2)
    assert snapshot(site.parent) == before


def test_a_file_that_the_wheel_lacks_must_be_excluded_by_name(site, patches):
    write_files(
        write_series(site.parent / "set", "python/"), {"4-test.patch": diff("test/new.py", None, "x\n")}
    )
    assert "--exclude test/new.py" in patches("apply", "set", "--subdir", "python", code=1).err
    said = patches("apply", "set", "--subdir", "./python/", "--exclude", "test/**")
    assert "Excluded: test/new.py" in said.out
    assert (site / "widget/core.py").read_text() == FASTEST
    assert "Already applied" in patches("apply", "set", "--subdir", "python", "--exclude", "test").out


def test_a_later_edit_is_seen_and_never_discarded_unasked(site, patches):
    clean = snapshot(site)
    patches("apply", "set")
    write_files(site, {"widget/core.py": FASTEST + "DEBUG = 1\n"})
    edited = snapshot(site)
    status = patches("status", "--json", code=1).json
    assert [patch["state"] for patch in status["patches"]] == ["edited", "edited", "applied"]
    assert "edited  widget/core.py" in patches("status", code=1).out
    refusal = patches("revert", code=1).err
    assert "widget/core.py" in refusal and f"revert --force --to {site}" in refusal
    patches("apply", "set", code=1)
    assert snapshot(site) == edited
    patches("revert", "--force")
    assert snapshot(site) == clean


def test_a_file_that_someone_put_in_an_added_folder_stays(site, patches):
    patches("apply", "set")
    write_files(site, {"widget/probe/notes.txt": "mine\n"})
    patches("revert")
    assert os.listdir(site / "widget/probe") == ["notes.txt"]


def test_after_a_reinstall_status_says_so_and_apply_patches_again(site, patches):
    clean = snapshot(site)
    patches("apply", "set")
    install(site)
    assert patches("status", "--json", code=1).json["state"] == "reinstalled"
    patches("apply", "set")
    assert (site / "widget/core.py").read_text() == FASTEST
    patches("revert")
    assert snapshot(site) == clean


@pytest.mark.parametrize("core", [CORE + "NEW = 2\n", FASTEST], ids=["changed", "has the patch"])
def test_revert_after_an_upgrade_leaves_the_new_release_alone(site, patches, core):
    patches("apply", "set")
    install(site, "2.0", {"widget/core.py": core})
    upgraded = {path: file for path, file in snapshot(site).items() if STATE_FOLDER not in path}
    assert patches("status", "--json", code=1).json["state"] == "reinstalled"
    patches("revert")
    assert snapshot(site) == {path: file for path, file in upgraded.items() if path != "widget/probe"}


def test_a_half_restored_tree_is_patched_whole_again(site, patches):
    clean = snapshot(site)
    patches("apply", "set")
    write_files(site, {"widget/legacy/old.py": "OLD = 1\n"})
    assert patches("status", "--json", code=1).json["state"] == "partial"
    assert "still in place" in patches("apply", "set/1-fast.patch", code=1).err
    patches("apply", "set")
    patches("status")
    patches("revert")
    assert snapshot(site) == clean


def test_two_packages_in_one_folder_are_patched_and_reinstalled_apart(site, patches):
    clean = snapshot(install(site, name="gadget"))
    write_files(site.parent, {"gadget.patch": diff("gadget/core.py", CORE, FASTER)})
    patches("apply", "set")
    patches("apply", "gadget.patch")
    install(site, name="gadget")
    patches("apply", "gadget.patch")
    assert len(patches("status", "--json").json["patches"]) == 4
    patches("revert")
    assert snapshot(site) == clean


def test_rows_that_another_tool_added_to_record_survive_a_revert(site, patches):
    patches("apply", "set")
    write_files(site, {RECORD: (site / RECORD).read_bytes() + b"widget/extra,,\r\n"})
    patches("revert")
    rows = (site / RECORD).read_text().split()
    assert {"widget/extra,,", record_row("widget/core.py", CORE.encode())} <= set(rows)
    assert not any("hook.py" in row for row in rows)


def test_pip_uninstalls_added_files_from_an_interpreter_that_was_patched_without_git(tmp_path):
    tags = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    built = install(tmp_path / "built", files={"widget-1.0.dist-info/WHEEL": tags})
    with zipfile.ZipFile(tmp_path / "widget-1.0-py3-none-any.whl", "w") as wheel:
        for file in filter(Path.is_file, built.rglob("*")):
            wheel.write(file, file.relative_to(built))
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "-q", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", "--no-index", wheel.filename], check=True)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "stack",
        "patches",
        "apply",
        write_series(tmp_path / "set"),
    ]
    bare = {"PATH": "", "PYTHONPATH": str(PROJECT)}

    done = subprocess.run(
        [*command, "--python", python], env=bare, capture_output=True, text=True, check=True
    )

    assert "pygit2" not in done.stderr
    assert len(list(tmp_path.glob("env/lib/*/site-packages/widget/probe/hook.py"))) == 1
    subprocess.run([*pip, "uninstall", "-y", "widget"], check=True)
    assert list(tmp_path.glob("env/lib/*/site-packages/widget*")) == []
    assert "reinstalled" in patchstack(tmp_path, "patches", "status", "--python", python, code=1).out


def test_state_of_version_1_can_be_reverted(tmp_path):
    for name, files in json.loads((Path(__file__).parent / "applied-v1.json").read_text()).items():
        write_files(tmp_path / name, {path: text.encode() for path, text in files.items()})
    write_series(tmp_path / "set")
    assert "Already applied" in patchstack(tmp_path, "patches", "apply", "set", "--to", "patched").out
    patchstack(tmp_path, "patches", "revert", "--to", "patched")
    contents = [
        {path: content for path, (_, content) in snapshot(tmp_path / name).items()}
        for name in ("patched", "installed")
    ]
    assert contents[0] == contents[1]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 2', "has format version 2"),
        ('"version": 1', "", "is damaged"),
        ('"widget/probe"', '"../outside"', "outside the folder"),
    ],
)
def test_state_that_is_newer_or_damaged_is_refused_by_name(site, patches, old, new, cause):
    patches("apply", "set")
    state = site / STATE_FOLDER / "state.json"
    state.write_text(state.read_text().replace(old, new))
    before = snapshot(site)
    assert cause in patches("revert", code=2).err
    assert snapshot(site) == before


def test_a_damaged_original_stops_the_revert(site, patches):
    patches("apply", "set")
    for original in (site / STATE_FOLDER / "originals").iterdir():
        original.write_text("damaged")
    assert "missing or altered" in patches("revert", code=2).err
    assert (site / "widget/core.py").read_text() == FASTEST


def test_a_patch_that_is_now_listed_in_reverse_is_not_taken_for_applied(site, patches):
    write_files(site.parent / "one", {"1.patch": diff("widget/core.py", CORE, FASTER), "series": "1.patch\n"})
    patches("apply", "one")
    write_files(site.parent / "one", {"series": "1.patch -R\n"})

    assert "another version of 1.patch" in patches("apply", "one", code=1).err
