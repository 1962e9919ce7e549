"""Odd patches whose meaning is plain apply. Where it is not plain, the command asks."""

import bz2
import json
import lzma

import pytest

from tests.series.support import CORE, FASTER, diff, record_row, snapshot
from tests.support.cli import patchstack
from tests.support.story import write_files

OLD, NEW = "all:\n\tone\n\ttwo\n\n\nend\n", "all:\n\tone\n\t2\n\n\nend\n"
HUNK = b"@@ -2,4 +2,4 @@\n \tone\n-\ttwo\n+\t2\n \n \n"
NAMES = b"--- a/lib/make\n+++ b/lib/make\n"


@pytest.fixture
def apply(tmp_path):
    write_files(tmp_path, {"tree/lib/make": OLD.encode()})

    def run(files, *options, code=0):
        write_files(tmp_path / "p", files if isinstance(files, dict) else {"x.patch": files})
        return patchstack(tmp_path, "patches", "apply", "p", "--to", "tree", *options, code=code)

    return run


ODD = {
    "tab-led context": (NAMES + HUNK.replace(b" \tone", b"\tone"),),
    "blank lines lost at the end": (NAMES + HUNK[:-4],),
    "doubled slash": (NAMES.replace(b"/lib", b"//lib") + HUNK,),
    "copy kept elsewhere": (b"--- x/lib/make\n+++ /tmp/y/make.new\n" + HUNK,),
    "no names after a git header": (b"diff --git a/lib/make b/lib/make\nindex 1..2\n" + HUNK,),
    "absolute, with a level": (b"--- /src/lib/make\n+++ /src/lib/make\n" + HUNK, "-p2"),
    "xz": ({"x.patch.xz": lzma.compress(NAMES + HUNK)},),
    "bzip2": ({"x.diff.bz2": bz2.compress(NAMES + HUNK)},),
}


@pytest.mark.parametrize("case", ODD)
def test_an_odd_patch_applies(apply, tmp_path, case):
    apply(*ODD[case])
    assert (tmp_path / "tree/lib/make").read_text() == NEW


def test_lost_lines_are_no_fuzz_and_a_level_is_no_way_out(apply):
    assert "cut short" in apply(NAMES + HUNK[:-4].replace(b",4", b",5"), code=1).err
    assert '".."' in apply(NAMES.replace(b"lib", b"lib/../../..") + HUNK, "-p2", code=2).err
    assert "fewer than 5 folders" in apply(NAMES + HUNK, "-p5", code=2).err
    assert "cannot be unpacked" in apply({"a.patch.gz": b"\x1f\x8b cut"}, code=2).err


def test_subversion_sets_the_executable_bit(apply, tmp_path):
    names = b"Index: lib/make\n--- lib/make\t(revision 1)\n+++ lib/make\t(working copy)\n"
    apply(names + b"\nProperty changes on: lib/make\n___\nAdded: svn:executable\n## -0,0 +1 ##\n+*\n")
    assert (tmp_path / "tree/lib/make").stat().st_mode & 0o100


@pytest.mark.parametrize(
    ("name", "place"),
    [("lib/new", None), ("fresh/new", None), ("app-1.2/new", "new"), ("app/lib/new", "lib/new")],
)
def test_a_new_file_goes_where_its_folders_say_or_the_level_is_asked_for(apply, tmp_path, name, place):
    text = f"--- /dev/null\n+++ {name}\n@@ -0,0 +1 @@\n+x\n".encode()
    if not place:
        assert "-p 1 or -p 0" in apply(text, code=2).err
    apply(text, *([] if place else ["-p0"]))
    assert (tmp_path / "tree" / (place or name)).exists()


def test_a_patch_that_fits_at_two_levels_is_not_guessed_at(apply, tmp_path):
    write_files(tmp_path, {"tree/make": OLD.encode()})
    assert "in doubt" in apply(b"--- lib/make\n+++ lib/make\n" + HUNK, code=2).err


def test_what_is_passed_over_is_named_and_a_dry_run_writes_nothing(apply, tmp_path):
    cover = b"From: A <a@x>\nSubject: [PATCH v2 0/1] x\n\nInterdiff against v1:\n" + diff("q", None, "q\n")
    others = {"0.patch": cover, "fix-it": NAMES + HUNK, "old/y.patch": b"", "z.patch.zst": b""}
    before = snapshot(tmp_path / "tree")
    said = apply({"x.patch": NAMES + HUNK, "README": "Ours.\n", **others}, code=1)
    assert all(name in said.err for name in others) and "README" not in said.err
    said = apply(dict.fromkeys(others), "--dry-run")
    assert "Would apply 1 patch" in said.out and snapshot(tmp_path / "tree") == before


def test_paths_from_a_packages_own_folder_update_its_record(site):
    write_files(
        site.parent, {"x.patch": diff("core.py", CORE, FASTER) + diff("legacy/old.py", "OLD = 1\n", None)}
    )
    assert (
        "--to " + str(site / "widget")
        in patchstack(site.parent, "patches", "apply", "x.patch", "--to", "site", code=1).err
    )
    (site / "widget/legacy").chmod(0o2750)
    before = snapshot(site)
    patchstack(site.parent, "patches", "apply", "x.patch", "--to", "site/widget")
    assert record_row("widget/core.py", FASTER.encode()) in (site / "widget-1.0.dist-info/RECORD").read_text()
    patchstack(site.parent, "patches", "revert", "--to", "site/widget")
    assert snapshot(site) == before


def test_an_editable_install_is_named_and_excluding_everything_is_refused(site, patches):
    origin = {"url": (site.parent / "my tree").as_uri(), "dir_info": {"editable": True}}
    write_files(
        site, {"gadget-1.dist-info/direct_url.json": json.dumps(origin), "../my tree/src/gadget/x.py": ""}
    )
    write_files(site.parent, {"x.patch": diff("gadget/new.py", None, "X = 1\n")})
    assert "my tree'" in patches("apply", "x.patch", code=1).err
    assert "nothing would be patched" in patches("apply", "x.patch", "--exclude", "gadget", code=1).err
