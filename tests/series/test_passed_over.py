"""Text that tells of a change, and that git would skip, is refused or named."""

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
    "only in, above": ("Only in b: new.py\n" + EDIT, 0, "x.patch:1: passed over"),
    "only in, below": (EDIT + "Only in b: new.py\n", 0, "x.patch:13: passed over"),
    "symlinks": (EDIT + "Symbolic links a/x and b/x differ\n", 0, "no unified diff"),
    "normal, above": (NORMAL + EDIT, 0, "no unified diff"),
    "normal, below": (EDIT + NORMAL, 2, "without -u"),
    "indented": (EDIT + "And:\n" + textwrap.indent(OTHER, "  "), 0, "indented or quoted"),
    "only quoted": (MAIL + QUOTED, 0, "indented or quoted"),
    "second commit": (f"{EDIT}\ncommit {'a' * 40}\n\n    Add\n\n{OTHER}", 0, "another commit"),
    "svn symlink": (OTHER + "\nProperty changes on: new.py\nAdded: svn:special\n", 2, "symlinks"),
    "uncounted, after a trimmed line": (EDIT + "\n+    more()\n", 2, "more lines than its header counts"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_change_that_is_not_applied_is_not_passed_over_in_silence(site, patches, case):
    text, code, words = CASES[case]
    write_files(site.parent, {"x.patch": text.encode()})
    assert words in patches("apply", "x.patch", code=code).err


def test_a_diff_in_a_message_or_in_a_patched_file_is_no_cause_for_a_notice(site, patches):
    write_files(site, {"widget/x.diff": OTHER.encode()})
    inner = diff("widget/x.diff", OTHER, OTHER + "+MORE = 1\n").decode()
    write_files(site.parent, {"x.patch": (MAIL + QUOTED + inner).encode()})
    assert patches("apply", "x.patch").err == ""
