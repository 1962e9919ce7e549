"""Text that tells of a change, and that git would skip, is refused."""

import textwrap

import pytest

from tests.series.support import CORE, FASTER, diff
from tests.support.story import write_files

EDIT = diff("widget/core.py", CORE, FASTER).decode()
OTHER = diff("widget/new.py", None, "NEW = 1\n").decode()
QUOTED = textwrap.indent(OTHER, "> ")
MAIL = "From: Ann <ann@example.com>\nSubject: Add\n\n"
NORMAL = "diff a/x b/x\n1c1\n< old\n---\n> new\n"

CASES = {
    "only in, above": ("Only in b: new.py\n" + EDIT, 1, "x.patch:1: this change"),
    "only in, below": (EDIT + "Only in b: new.py\n", 1, "x.patch:13: this change"),
    "symlinks": (EDIT + "Symbolic links a/x and b/x differ\n", 1, "no unified diff"),
    "normal, above": (NORMAL + EDIT, 1, "no unified diff"),
    "normal, below": (EDIT + NORMAL, 2, "without -u"),
    "indented": (EDIT + "And:\n" + textwrap.indent(OTHER, "  "), 1, "indented or quoted"),
    "only quoted": (MAIL + QUOTED, 1, "indented or quoted"),
    "only in the summary": (
        f"{MAIL}---\n 2 files changed\n create mode 100644 a/b.py\n\n{EDIT}",
        1,
        "adds a/b.py",
    ),
    "svn symlink": (OTHER + "\nProperty changes on: new.py\nAdded: svn:special\n", 2, "symlinks"),
    "uncounted, after a trimmed line": (EDIT + "\n+    more()\n", 2, "more lines than its header counts"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_change_that_is_not_applied_fails_the_set(site, patches, case):
    text, code, words = CASES[case]
    write_files(site.parent, {"x.patch": text.encode()})
    assert words in patches("apply", "x.patch", code=code).err


def test_a_diff_in_a_message_or_in_a_patched_file_is_no_cause_for_a_notice(site, patches):
    write_files(site, {"widget/x.diff": OTHER.encode()})
    inner = diff("widget/x.diff", OTHER, OTHER + "+MORE = 1\n").decode()
    write_files(site.parent, {"x.patch": (MAIL + QUOTED + inner).encode()})
    assert patches("apply", "x.patch").err == ""


def test_litter_and_a_second_commit_are_no_cause_for_a_refusal(site, patches):
    text = f"Only in b: core.py.orig\n{EDIT}\ncommit {'a' * 40}\n\n    Add\n\n{OTHER}"
    write_files(site.parent, {"own/x.patch": text.encode(), "own/x.patch~": EDIT.encode()})
    patches("apply", "own")
    assert (site / "widget/new.py").exists()


@pytest.mark.parametrize("name", ["y.patch.txt", "y", ".y.patch", "y.md", "more/y.patch"])
def test_a_patch_of_the_folder_that_is_not_taken_fails_the_set_unless_the_series_says_so(site, patches, name):
    write_files(site.parent, {"own/x.patch": EDIT.encode(), f"own/{name}": OTHER.encode()})
    assert name in patches("apply", "own", code=1).err
    write_files(site.parent, {"own/series": "x.patch\n"})
    patches("apply", "own", code=1)
    assert (site / "widget/core.py").read_text() == CORE
    write_files(site.parent, {"own/series": f"x.patch\n#{name}\n"})
    patches("apply", "own")
