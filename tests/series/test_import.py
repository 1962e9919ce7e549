"""Patch files of every kind become commits."""

import codecs
import subprocess

import pytest

from tests.series.support import CORE, FASTER, FASTEST, diff, snapshot, write_series
from tests.support.story import write_files

FAST = diff("widget/core.py", CORE, FASTER)
HUNK = FAST[FAST.index(b"@@") :]


@pytest.fixture
def story(story):
    story.release(
        "v1", {"widget/core.py": CORE, "widget/legacy/old.py": "OLD = 1\n", "dos": b"a\r\nb\r\nc\r\n"}
    )
    return story


def import_(story, *paths, code=0):
    return story.run("patches", "import", *paths, "--base", "v1", "--branch", "fork", code=code)


def import_text(story, text, code=0):
    write_files(story.folder, {"speed_up.patch": text})
    return import_(story, "../speed_up.patch", code=code)


def subjects(story):
    return story.git("log", "--reverse", "--format=%s", "v1..fork").split("\n")


def test_a_folder_goes_by_name_and_the_checkout_is_not_touched(story):
    write_files(write_series(story.folder / "set"), {"README.md": "not a patch\n"})
    write_files(story.path, {"widget/core.py": "uncommitted\n"})
    before = snapshot(story.path / "widget")
    said = import_(story, "../set")
    assert subjects(story) == ["1-fast", "2-fastest", "3-probe"]
    assert story.show("fork", "widget/core.py") == FASTEST
    assert snapshot(story.path / "widget") == before
    assert "patchstack init v1..fork" in said.out


def test_an_existing_branch_is_never_overwritten(story):
    story.git("branch", "fork")
    assert "exists" in import_text(story, FAST, code=2).err
    assert story.oid("fork") == story.oid("v1")


def test_a_patch_that_fails_is_named_with_its_file_and_hunk_and_no_branch_is_made(story):
    write_series(story.folder / "set")
    said = import_(story, "../set/3-probe.patch", "../set/2-fastest.patch", code=1)
    assert "2-fastest.patch:4: widget/core.py: hunk 1 does not apply" in said.err
    assert "lacks the line \"return 'fast'\"" in said.err
    assert story.git("branch", "--list", "fork") == ""


@pytest.mark.parametrize(
    "series",
    [
        b"3-probe.patch\n1-fast.patch\n",
        b"\xef\xbb\xbf3-probe.patch\r\n\r\n1-fast.patch",
        b"# order matters\n  3-probe.patch \t\n#2-fastest.patch\n1-fast.patch\t-p1  # why\n",
        b"\"3-probe.patch\"\r'./1-fast.patch' -p 1\r",
        "3-probe.patch\r\n1-fast.patch\r\n".encode("utf-16"),
    ],
)
def test_a_series_as_people_save_it_gives_the_order(story, series):
    write_files(write_series(story.folder / "set"), {"series": series, "2-fastest.patch": None})
    import_(story, "../set")
    assert subjects(story) == ["3-probe", "1-fast"]


@pytest.mark.parametrize(
    ("series", "words"),
    [
        (b"1-fast.patch\n3-prob.patch\n", ("series:2:", 'did you mean "3-probe.patch"')),
        (b"1-fast.patch\n1-fast.patch\n", ("series:2:", "listed twice")),
        (b"1-fast.patch --fuzz=3\n", ("series:1:", "--fuzz=3")),
        (b"# nothing\n", ("lists no patch",)),
        (b"1\0-\0f\0", ("series:1:", "UTF-8")),
        pytest.param(b"#" * 1_000_001, ("1,000,000 bytes",), id="huge"),
    ],
)
def test_a_bad_series_is_named_with_its_line(story, series, words):
    write_files(write_series(story.folder / "set"), {"series": series})
    said = import_(story, "../set", code=2)
    assert all(word in said.err for word in words)


def test_a_series_can_strip_and_reverse(story):
    deep = b"--- x/y/widget/core.py\n+++ x/y/widget/core.py\n" + HUNK
    backwards = diff("widget/core.py", FASTEST, FASTER)
    write_files(story.folder / "set", {"a b": deep, "sub/c": backwards, "series": "a b -p2\nsub/c -R\n"})
    import_(story, "../set")
    assert story.show("fork", "widget/core.py") == FASTEST


def test_a_glob_selects_within_a_folder_in_the_order_of_its_series(story):
    write_files(
        write_series(story.folder / "set"), {"series": "3-probe.patch\n1-fast.patch\n2-fastest.patch\n"}
    )
    import_(story, "../set/[13]*")
    assert subjects(story) == ["3-probe", "1-fast"]


@pytest.mark.parametrize(
    "text",
    [
        FAST.replace(b"--- a", b"index 1234567..89abcde 100644\n--- a"),
        FAST.replace(b"-9,7 +9,7", b"-300,7 +2,7"),
        FAST.replace(b"\n", b"\r\n"),
        codecs.BOM_UTF8 + FAST + b"\n\n",
        FAST.replace(b"\n", b"\r\n").decode().encode("utf-16"),
        FAST.removesuffix(b"\n"),
        b"--- old/widget/core.py\t2024-01-01 10:00:00.0 +0100\n+++ new/widget/core.py\t(working copy)\n"
        + HUNK,
        b"Index: widget/core.py\n" + b"=" * 67 + b"\n--- widget/core.py.orig\n+++ widget/core.py\n" + HUNK,
        b"--- ./widget/core.py\n+++ ./widget/core.py.new\n" + HUNK,
    ],
    ids=["stale index", "offset", "crlf", "bom", "utf-16", "no last newline", "diff -u", "p0", "dot"],
)
def test_a_patch_as_people_make_and_save_it(story, text):
    import_text(story, text)
    assert story.show("fork", "widget/core.py") == FASTER
    assert story.git("log", "-1", "--format=%an: %B", "fork") == "Maintainer: speed_up"


def test_a_patch_saved_with_crlf_still_fits_a_crlf_file(story):
    import_text(story, diff("dos", "a\nb\nc\n", "a\nB\nc\n").replace(b"\n", b"\r\n"))
    assert story.show("fork", "dos") == "a\r\nB\r\nc\r\n"


def test_a_hunk_gets_the_line_ends_of_its_file(story):
    import_text(story, diff("dos", "a\nb\nc\n", "a\nB\nc\n"))
    assert story.git("show", "fork:dos", raw=True) == b"a\r\nB\r\nc\r\n"


def test_a_recursive_diff_adds_and_deletes_files(story):
    write_files(story.folder, {"a/widget/legacy/old.py": "OLD = 1\n", "b/widget/new file.py": "NEW = 1\n"})
    text = subprocess.run(["diff", "-ruN", "a", "b"], cwd=story.folder, capture_output=True).stdout
    import_text(story, text)
    changed = story.git("diff", "--name-status", "--no-renames", "v1", "fork")
    assert changed == "D\twidget/legacy/old.py\nA\twidget/new file.py"


@pytest.mark.parametrize("options", [[], ["--cover-letter", "-v2"], ["--attach"], ["--from=Sender <s@x>"]])
def test_a_mailbox_keeps_authors_dates_and_whole_messages(story, options):
    story.branch("mine", "v1")
    story.commit(f"[3/14] [lora] Speed up café {'and more ' * 9}too\n\nWhy.", {"widget/core.py": FASTER})
    quoted = diff("dos", "x\n", "y\n").decode()
    story.commit(f"Go on\n\nAbove\n---\n{quoted}Below", {"widget/core.py": FASTEST})
    import_text(story, story.git("format-patch", "--stdout", *options, "v1", raw=True))
    described = ("log", "--format=%T %an %ae %ai %B")
    assert story.git(*described, "fork") == story.git(*described, "mine")


def test_dep3_headers_give_the_message_author_and_date(story):
    header = (
        b"Description: Speed up step five\n It was slow.\n .\n Now it is not.\n"
        b"Author: Ann Lee <ann@example.com>\nForwarded: no\nLast-Update: 2024-03-01\n---\n"
    )
    import_text(story, header + FAST)
    assert story.git("log", "-1", "--format=%an|%ae|%as|%B", "fork") == (
        "Ann Lee|ann@example.com|2024-03-01|Speed up step five\n\nIt was slow.\n\nNow it is not.\n\n"
        "Forwarded: no\nLast-Update: 2024-03-01"
    )


def test_the_output_of_git_show_keeps_its_author_and_message(story):
    story.commit("Speed up\n\nWhy.", {"widget/core.py": FASTER})
    import_text(story, story.git("show", raw=True))
    described = ("log", "--format=%T %an %ae %ai %B")
    assert story.git(*described, "fork") == story.git(*described, "main")


MALFORMED = {
    "is empty": b"",
    "holds no diff": b"<html>404</html>\n",
    "fewer lines than its header": FAST[: FAST.index(b"+    return")],
    "more lines than its header": FAST + b"+forgotten\n",
    "stops in mid-line": diff("new.py", None, "X = 100\n")[:-2],
    'without the "---"': FAST + b"prose\n" + HUNK,
    "lacks a header": FAST.replace(b"-9,7", b"-9,x"),
    "followed by no hunk": b"diff --git a/x b/x\nnew file mode 100644\nindex 0000000..1234567\n",
    "data is left out": b"diff --git a/x b/x\nindex 12..34\nBinary files a/x and b/x differ\n",
    "binary data is damaged": b"diff --git a/x b/x\nindex 12..34\nGIT binary patch\nliteral 3\nzzz\n",
    "more than 128,000,000 bytes": b"diff --git a/x b/x\nindex 0..1\nGIT binary patch\nliteral 9999999999\n",
    "only unified diffs": b"diff --cc x\n",
    "not a file mode": b"diff --git a/x b/x\nold mode 100644\nnew mode 40000\n",
    "cut short": b"From: A <a@x>\nSubject: x\n\n---\n x | 1 +\n",
    "bare CR": FAST.replace(b"\n", b"\r"),
    "1,000,000 lines": b"\n" * 1_000_001,
}


@pytest.mark.parametrize("cause", MALFORMED)
def test_a_malformed_patch_is_bad_input_with_its_cause(story, cause):
    said = import_text(story, MALFORMED[cause], code=2)
    assert "speed_up.patch" in said.err
    assert cause in said.err


def test_an_insertion_without_context_is_not_guessed_at(story):
    said = import_text(story, b"--- a/widget/core.py\n+++ b/widget/core.py\n@@ -4,0 +5 @@\n+X = 1\n", code=1)
    assert "no context" in said.err


HEADERS = {
    b"# HG changeset patch\n# User Ann <a@x>\n# Date 1500000000 -19800\nUse it\n\ndiff -r 1 -r 2 x\n": (
        "Ann|2017-07-14 08:10:00 +0530|Use it"
    ),
    b"-" * 72
    + b"\nr12 | ann | 2020-01-02 03:04:05 -0100 (Thu, 02 Jan 2020) | 1 line\n\nUse it\n\nIndex: x\n": (
        "ann|2020-01-02 03:04:05 -0100|Use it"
    ),
    b"CVE: 1\n\nFrom: Ann <a@x>\nDate: 2 Jan 2020 03:04:05 +0000\nSubject: Use it\n"
    b"Received: by y\nX-Spam: no\n\n": ("Ann|2020-01-02 03:04:05 +0000|Use it\n\nCVE: 1"),
}


@pytest.mark.parametrize("header", HEADERS, ids=["hg", "svn", "note above a delivered mail"])
def test_headers_of_other_tools(story, header):
    import_text(story, header + FAST)
    assert story.git("log", "-1", "--format=%an|%ai|%B", "fork") == HEADERS[header]
