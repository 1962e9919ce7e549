"""Edits in an installed package become a patch of its set."""

import shutil
import subprocess

import pytest

from tests.series.support import CORE, FASTER, FASTEST, diff, install, snapshot
from tests.support.story import write_files

EDITS = {
    "widget/core.py": FASTEST + "MINE = 1\n",
    "widget/__init__.py": "",
    "widget/extra/new.py": "NEW = 1\n",
    "widget/probe/hook.py": None,
}


def test_the_set_with_the_new_patch_gives_the_edited_package(site, patches):
    clean = snapshot(site)
    shutil.copytree(site, site.parent / "clean")
    patches("apply", "set")
    assert "no file of the package was edited" in patches("create", "set", code=1).err
    write_files(site, {**EDITS, "widget/core.py~": "an editor's\n"})
    assert "--original" in patches("create", "set", code=1).err
    edited = snapshot(site.parent)
    patches("create", "set", "--original", "clean", "--dry-run")
    assert snapshot(site.parent) == edited

    said = patches("create", "set", "--original", "clean", "-m", "Do it my way", "--json")

    assert said.json["patch"].endswith("set/4-do-it-my-way.patch")
    assert (set(said.json["files"]), said.json["passed_over"]) == (set(EDITS), ["widget/core.py~"])
    assert patches("status", "--json").json["state"] == "applied"
    (site / "widget/core.py~").unlink()
    patches("revert")
    assert snapshot(site) == clean
    patches("apply", "set")
    assert {path: (site / path).read_text() if (site / path).exists() else None for path in EDITS} == EDITS


def test_a_copy_of_another_version_is_not_taken_for_the_original(site, patches):
    install(site.parent / "other", files={"widget/core.py": CORE + "OTHER = 1\n"})
    write_files(site, {"widget/core.py": CORE + "MINE = 1\n"})
    assert "no copy of it" in patches("create", "first", "--original", "other", code=1).err
    assert "is not applied" in patches("create", "set", code=1).err
    assert not (site.parent / "first").exists()


def test_the_manifest_gives_the_set_and_its_tag_the_originals(story):
    story.release("v1.0", {"src/widget/core.py": CORE})
    story.manifest.write_text(
        'repo: repo\npatch_sets: {package: widget, subdir: src, sets: [{versions: "==1.0", dir: set}]}'
    )
    site = install(story.folder / "site")
    install(site, name="other")
    write_files(site, {"widget/core.py": FASTEST, "other/core.py": ""})
    story.run("patches", "create", "--to", site)
    story.git("apply", story.folder / "set/local-edits.patch")
    assert (story.path / "src/widget/core.py").read_text() == FASTEST


@pytest.mark.parametrize(("level", "before"), [("-p0", ""), ("-p2", "a/src/")])
def test_a_new_patch_is_written_at_the_level_of_its_set(site, patches, level, before):
    text = diff("widget/core.py", CORE, FASTER)
    names = f"--- {before}widget/core.py\n+++ {before}widget/core.py\n".encode()
    write_files(site.parent / "own", {"1-fast.patch": names + text[text.index(b"@@") :]})
    patches("apply", "own", level)
    write_files(site, {"widget/new.py": "NEW = 1\n"})
    patches("create", "own", level)
    patches("revert")
    subprocess.run(["patch", "-s", level, "-i", "../own/2-local-edits.patch"], cwd=site, check=True)
    assert (site / "widget/new.py").read_text() == "NEW = 1\n"


def test_a_module_that_was_put_beside_the_package_or_left_out_is_refused(site, patches):
    install(site, name="other")
    patches("apply", "set")
    write_files(site, {"widget/new.py": "import other\nfrom mine import X\n", "mine.py": "", "_venv.py": ""})
    assert "the edits import mine.py" in patches("create", "set", code=1).err
    write_files(
        site,
        {"widget/new.py": "import other\nfrom widget import mine\n", "widget/mine.py": "", "mine.py": None},
    )
    assert "import widget/mine.py" in patches("create", "set", "--exclude", "widget/mine.py", code=1).err
    assert patches("create", "set", "--json").json["files"] == ["widget/mine.py", "widget/new.py"]
