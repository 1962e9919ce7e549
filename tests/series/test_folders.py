"""A folder of patches, as people keep it, through import and export."""

import gzip
import subprocess

import pytest

from tests.series.support import CORE, FASTER, diff, snapshot
from tests.support.story import write_files

DRIFTED = CORE.replace("return 4", "return 44")
HEADER = (
    b"Kept until 2.0.\n\nFrom 1234567 Mon Sep 17 00:00:00 2001\nFrom: Ann <ann@example.com>\n"
    b"Date: Tue, 14 Nov 2023 23:13:21 +0100\nSubject: [PATCH 2/3] Speed up\nUpstream-Status: Pending\n\n"
    b"Why.\n---\nTracked-As: 12\n\n"
)


def plain(path, old, new):
    """As `diff -u` writes it for -p0."""
    text = diff(path, old, new)
    return f"Index: {path}\n--- {path}.orig\n+++ {path}\n".encode() + text[text.index(b"@@") :]


@pytest.fixture
def story(story):
    story.release("v1", {"lib/a.py": CORE, "lib/b.py": CORE, "lib/c.py": CORE})
    story.release("v2", {"lib/a.py": "import os\n" + CORE, "lib/b.py": DRIFTED})
    return story


def imported(story, files, *paths):
    write_files(story.folder / "p", files)
    story.run("patches", "import", *(paths or ["../p"]), "--base", "v1", "--branch", "fork")
    return snapshot(story.folder / "p")


def picked(story, base, *commits):
    story.branch("next", base)
    story.git("cherry-pick", *commits)


def export(story, stack, *options, code=0):
    return story.run("patches", "export", "../p", stack, *options, code=code)


def contents(story):
    return {name: content for name, (_, content) in snapshot(story.folder / "p").items() if content}


def assert_gives(story, base, tip, path="../p"):
    story.run("patches", "import", path, "--base", base, "--branch", "again")
    assert story.oid("again^{tree}") == story.oid(f"{tip}^{{tree}}")


@pytest.mark.parametrize("order", ["series", ".patches"])
def test_a_bump_rewrites_only_the_hunks_that_changed(story, order):
    def speed_up(b):
        return (
            HEADER
            + plain("lib/b.py", b, b.replace("return 5", "return 'fast'"))
            + plain("lib/c.py", CORE, FASTER)
        )

    files = {
        order: b"# ours\r\n\r\nz.diff -p1 # first\r\n# hot\r\n"
        b"sub/speed.patch.gz\r\nstopgap.patch\r\n#off.patch\r\n",
        "z.diff": diff("lib/a.py", CORE, FASTER),
        "sub/speed.patch.gz": gzip.compress(speed_up(CORE)),
        "stopgap.patch": diff("stopgap", None, "x\n"),
        "off.patch": diff("off", None, "x\n"),
    }
    before = imported(story, files)
    export(story, "v1..fork")
    picked(story, "v2", "fork~2", "fork~1")
    assert "removed  stopgap.patch" in export(story, "v2..next", "--dry-run").out
    assert snapshot(story.folder / "p") == before

    export(story, "v2..next")

    after = contents(story)
    assert gzip.decompress(after.pop("sub/speed.patch.gz")).replace(b"@@ def step_3():", b"@@") == speed_up(
        DRIFTED
    )
    listing = files[order].replace(b"stopgap.patch\r\n", b"")
    assert after == {order: listing, "z.diff": files["z.diff"], "off.patch": files["off.patch"]}
    assert_gives(story, "v2", "next")


def test_the_output_of_format_patch_stays_what_git_would_write(story):
    story.branch("mine", "v1")
    story.commit("Speed up\n\nWhy.", {"lib/b.py": FASTER})
    story.git("format-patch", "--zero-commit", "--cover-letter", "-o", "../p", "v1")
    imported(story, {})
    picked(story, "v2", "fork")
    write_files(story.path, {"lib/b.py": FASTER + "MORE = 1\n", "new.py": "NEW = 1\n"})
    story.git("add", "-A")
    story.git("commit", "--amend", "--no-edit")
    export(story, "v2..next")
    story.git("format-patch", "--zero-commit", "-n", "-o", "../q", "v2")
    ours, gits = ((story.folder / side / "0001-Speed-up.patch").read_bytes() for side in "pq")
    assert ours.partition(b"diff --git a/new.py")[0] == gits.partition(b"diff --git a/new.py")[0]
    assert sorted(contents(story)) == ["0000-cover-letter.patch", "0001-Speed-up.patch"]


NUMBERED = {
    f"00{number}0-{name}.patch": diff(f"lib/{name}.py", CORE, FASTER) for number, name in enumerate("abc", 1)
}


def test_numbers_stay_unless_the_order_needs_others(story):
    imported(story, NUMBERED)
    picked(story, "v1", "fork~1")
    story.commit("Add more", {"more": "x\n"})
    story.git("cherry-pick", "fork~2", "fork")
    export(story, "v1..next")
    assert sorted(contents(story)) == ["0020-b.patch", "0021-add-more.patch", "0022-a.patch", "0030-c.patch"]
    assert contents(story)["0022-a.patch"] == NUMBERED["0010-a.patch"]
    assert "(4 unchanged)" in export(story, "v1..next").out


@pytest.mark.parametrize(("path", "needs_series"), [("other.py", False), ("lib/a.py", True)])
def test_a_folder_gets_a_series_only_if_its_names_give_a_wrong_order(story, path, needs_series):
    imported(story, {"speed.patch": diff("lib/a.py", CORE, FASTER)})
    story.branch("next", "fork")
    story.commit("Adjust", {path: FASTER.replace("fast", "faster")})
    assert ("another order" in export(story, "v1..next").err) != needs_series
    assert ("series" in contents(story)) == needs_series
    assert_gives(story, "v1", "next")


def test_subfolders_that_a_glob_took_stay(story):
    before = imported(
        story, {f"{name[:4]}/{name}": text for name, text in NUMBERED.items()}, "../p/*/*.patch"
    )
    export(story, "v1..fork~1")
    assert before.keys() - snapshot(story.folder / "p").keys() == {"0030/0030-c.patch"}
    assert len(contents(story)) == 2


def test_a_mailbox_loses_one_mail_and_a_reworded_patch_keeps_its_file(story):
    story.branch("mine", "v1")
    for name in "abc":
        story.commit(f"Speed up {name}", {f"lib/{name}.py": FASTER})
    imported(story, {"all.mbox": story.git("format-patch", "--stdout", "v1", raw=True)})
    picked(story, "v2", "fork~1", "fork")
    story.git("commit", "--amend", "-m", "Quicken")
    assert "gets a new header" in export(story, "v2..next").err
    assert list(contents(story)) == ["all.mbox"]
    assert_gives(story, "v2", "next")
    assert story.git("log", "--format=%s", "v2..again") == "Quicken\nSpeed up b"


@pytest.mark.parametrize("name", ["0020-b.patch", "0040-d.patch"])
def test_what_a_colleague_did_to_the_folder_meanwhile_is_not_lost(story, name):
    imported(story, NUMBERED)
    picked(story, "v2", "v1..fork")
    write_files(story.folder / "p", {name: NUMBERED.get(name, b"") + diff("d", None, "theirs\n")})
    before = contents(story)
    assert name in export(story, "v2..next", code=2).err
    assert contents(story) == before
    export(story, "v2..next", "--force")
    write_files(story.folder / "p", NUMBERED)  # as git restore would
    export(story, "v2..next")
    assert_gives(story, "v2", "next")


def test_a_file_that_another_folder_shares_is_not_rewritten(story):
    shared = diff("lib/b.py", CORE, FASTER)
    imported(story, {"series": "../common/b.patch\n", "../common/b.patch": shared})
    picked(story, "v2", "fork")
    export(story, "v2..next")
    assert (story.folder / "common/b.patch").read_bytes() == shared
    assert_gives(story, "v2", "next")


def test_levels_and_reversal_hold_for_rewritten_and_new_patches(story):
    deep = diff("x/lib/b.py", CORE, FASTER)
    files = {
        "series": "deep.patch\nback.patch -p1 -R\n",
        "deep.patch": deep,
        "back.patch": diff("lib/c.py", FASTER, CORE),
    }
    imported(story, files, "../p", "-p2")
    story.branch("next", "v2")
    story.git("cherry-pick", "v1..fork")
    write_files(story.path, {"lib/c.py": FASTER + "MORE = 1\n"})
    story.git("commit", "-a", "--amend", "--no-edit")
    story.commit("Add", {"lib/new.py": "x\n"})
    export(story, "v2..next", "-p2")
    story.branch("patched", "v2")
    for options in ("-p2 -i ../p/deep.patch", "-p1 -R -i ../p/back.patch", "-p2 -i ../p/add.patch"):
        subprocess.run(["patch", "-sF0", *options.split()], cwd=story.path, check=True)
    story.git("add", "-A")
    assert story.git("write-tree") == story.oid("next^{tree}")


def test_fields_and_notes_reach_a_new_folder_too(story):
    imported(story, {"x.patch": HEADER + diff("lib/a.py", CORE, FASTER)})
    assert story.git("log", "-1", "--format=%an: %B", "fork") == (
        "Ann: Speed up\n\nWhy.\n\nKept until 2.0.\n\nUpstream-Status: Pending\n\nPatch-notes:\nTracked-As: 12"
    )
    story.run("patches", "export", "../q", "v1..fork")
    text = (story.folder / "q/speed-up.patch").read_text()
    assert "Upstream-Status: Pending\n---\nTracked-As: 12\n" in text and "Exact" not in text


def test_a_new_patch_takes_no_old_line_and_no_mail_of_a_stranger_is_dropped(story):
    story.branch("mine", "v1")
    for name in "ab":
        story.commit(f"Speed up {name}", {f"lib/{name}.py": FASTER})
    mailbox = story.git("format-patch", "--stdout", "v1", raw=True)
    write_files(story.folder / "p", {"all.mbox": mailbox, "series": "all.mbox\nadd.patch -R\n"})
    assert "never had" in export(story, "v1..mine~1", code=2).err
    story.commit("Add", {"new": "x\n"})
    export(story, "v1..mine")
    assert_gives(story, "v1", "mine")


def test_empty_lines_around_notes_stay_in_a_rewritten_patch(story):
    def text(b):
        hunks = plain("lib/b.py", b, b.replace("return 5", "return 'fast'"))
        return hunks + b"\n\n- And c.\n\n" + plain("lib/c.py", CORE, FASTER) + b"\nThe end.\n"

    imported(story, {"x.patch": text(CORE)})
    picked(story, "v2", "fork")
    export(story, "v2..next")
    assert contents(story)["x.patch"].replace(b"@@ def step_3():", b"@@") == text(DRIFTED)
