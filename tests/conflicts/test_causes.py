import os

from hypothesis import given
from hypothesis import strategies as st

from stack.compare.spans import Span
from stack.git.diffs import deltas
from tests.support.forks import fork, plan, settings


def causes(story):
    """For each conflict of the last pick, the causes of each hunk, or of the file where it has none."""
    conflicts = plan(story, "--no-auto")[-1]["conflicts"]
    return [[hunk["causes"] for hunk in c["hunks"]] if c["hunks"] else c["causes"] for c in conflicts]


def test_each_hunk_names_the_commit_that_changed_its_lines_and_no_other(story):
    story.release("v1", {"a.py": settings()})
    change = story.upstream("Change", {"a.py": settings(s5=50)})
    shift = "header = 1\n" * 40
    story.upstream("Push the file down", {"a.py": shift + settings(s5=50)})
    deletion = story.upstream("Delete", {"a.py": shift + settings(s5=50, s20=None)})
    story.upstream("Unrelated", {"a.py": shift + settings(s5=50, s20=None, s12=0)}, tag="v2")
    fork(story, "fork", "v1", ("Patch", {"a.py": settings(s5=-5, s20=-20)}))
    assert causes(story) == [[[change], [deletion]]]


def test_the_commit_that_explains_most_comes_first_and_a_reverted_one_is_left_out(story):
    story.release("v1", {"a.py": settings()})
    story.upstream("Try", {"a.py": settings(s5=0)})
    story.upstream("Revert", {"a.py": settings()})
    large = story.upstream("Large", {"a.py": settings(s5=50, s6=60)})
    small = story.upstream("Small", {"a.py": settings(s5=50, s6=60, s7=70)}, tag="v2")
    fork(story, "fork", "v1", ("Patch", {"a.py": settings(s5=-5, s6=-6, s7=-7)}))
    assert causes(story) == [[[large, small]]]


def test_equal_lines_are_told_apart_by_their_place(story):
    def functions(first, second, top=""):
        return f"{top}{settings()}x = {first}\n{settings()}x = {second}\n"

    story.release("v1", {"a.py": functions(1, 1)})
    first = story.upstream("First", {"a.py": functions(2, 1)})
    story.upstream("Second", {"a.py": functions(2, 2)}, tag="v2")
    fork(story, "fork", "v1", ("Patch", {"a.py": functions(3, 1, top="y = 0\n" * 31)}))
    assert causes(story) == [[[first]]]


def test_a_change_is_found_behind_two_renames(story):
    story.release("v1", {"a.py": settings()})
    change = story.upstream("Change", {"a.py": settings(s5=50)})
    story.upstream("Rename", {"a.py": None, "b.py": settings(s5=50)})
    both = story.upstream("Rename and change", {"b.py": None, "c.py": settings(s5=50, s20=0)}, tag="v2")
    fork(story, "fork", "v1", ("Patch", {"a.py": settings(s5=-5, s20=-20)}))
    assert causes(story) == [[[change], [both]]]


def test_a_file_that_the_fork_renames_is_looked_up_under_upstreams_name(story):
    story.release("v1", {"a.py": settings()})
    change = story.upstream("Change", {"a.py": settings(s5=50)}, tag="v2")
    fork(story, "fork", "v1", ("Patch", {"a.py": None, "b.py": settings(s5=-5)}))
    assert causes(story) == [[[change]]]


def test_conflicts_without_hunks_have_causes_too(story):
    story.release("v1", {"gone.py": settings(), "logo.bin": b"\0a", "old/x.txt": "x\n", "old/y.txt": "y\n"})
    story.upstream("Edit first", {"gone.py": settings(s1=0)})
    deletion = story.upstream("Delete", {"gone.py": None})
    binary = story.upstream("Redraw", {"logo.bin": b"\0b"})
    moved = {"old/x.txt": None, "old/y.txt": None, "new/x.txt": "x\n", "new/y.txt": "y\n"}
    move = story.upstream("Move the folder", moved, tag="v2")
    fork(story, "fork", "v1", ("Patch", {"gone.py": settings(s5=0), "logo.bin": b"\0c", "old/z.txt": "z\n"}))
    assert causes(story) == [[deletion], [binary], [move]]


def test_a_fix_that_only_the_old_release_has_is_the_cause(story):
    story.upstream("Start", {"a.py": settings()})
    (hotfix,) = fork(story, "release", "main", ("Hotfix", {"a.py": settings(s5=50)}))
    story.git("tag", "v1")
    story.release("v2", {"b.py": "b = 1\n"})
    fork(story, "fork", "v1", ("Patch", {"a.py": settings(s5=-5)}))
    assert causes(story) == [[[hotfix]]]


def test_a_cause_is_the_commit_that_a_merge_brought(story):
    story.release("v1", {"a.py": settings()})
    change, _ = fork(
        story,
        "inner",
        "v1",
        ("Change", {"a.py": settings(s5=50)}),
        ("Shift", {"a.py": settings(s5=50, s0=None)}),
    )
    fork(story, "topic", "v1", ("Elsewhere", {"a.py": settings(s20=0)}))
    story.git("merge", "-q", "-m", "Merge inner", "inner")
    story.upstream("Meanwhile", {"a.py": settings(s2=None)})
    story.git("merge", "-q", "-m", "Merge pull request #7", "topic")
    story.git("tag", "v2")
    fork(story, "fork", "v1", ("Patch", {"a.py": settings(s5=-5)}))
    assert causes(story) == [[[change]]]


def test_a_merge_is_the_cause_of_what_only_it_changed(story):
    story.release("v1", {"a.py": settings(), "gone.py": "x = 1\n"})
    _, deletion, _ = fork(
        story,
        "topic",
        "v1",
        ("Edit", {"gone.py": "x = 2\n"}),
        ("Delete", {"gone.py": None}),
        ("Other", {"a.py": settings(s20=0)}),
    )
    story.upstream("Meanwhile", {"b.py": "b = 1\n"})
    story.git("merge", "-q", "--no-commit", "topic")
    merge = story.commit("Merge", {"a.py": settings(s20=0, s5=50)})
    story.git("tag", "v2")
    fork(story, "fork", "v1", ("Patch", {"a.py": settings(s5=-5), "gone.py": "x = 3\n"}))
    assert causes(story) == [[[merge]], [deletion]]


def test_odd_paths_line_ends_and_diff_settings_change_nothing(story):
    path = os.fsdecode(b'-a "b"\n\xe9*.py')

    def crlf(**changed):
        return settings(**changed).replace("\n", "\r\n").encode().removesuffix(b"\r\n")

    story.release("v1", {path: crlf()})
    change = story.upstream("Change", {path: crlf(s29=0)})
    story.upstream("Nearby", {path: crlf(s29=0, s26=0)}, tag="v2")
    fork(story, "fork", "v1", ("Patch", {path: crlf(s29=-1)}))
    for setting in ("diff.noprefix=true", "diff.interHunkContext=9", "diff.context=9", "color.diff=always"):
        story.git("config", *setting.split("="))
    assert causes(story) == [[[change]]]


@given(st.lists(st.sampled_from("kdir"), max_size=12), st.integers(0, 12), st.integers(0, 4))
def test_a_span_holds_exactly_those_of_its_lines_that_survive(actions, start, size):
    """Each line is kept, deleted, given a new one before it, or replaced."""
    old = [f"old {number}\n" for number in range(len(actions))]
    results = {"k": "{}", "d": "", "i": "new\n{}", "r": "new\n"}
    new = "".join(results[action].format(line) for action, line in zip(actions, old, strict=True))
    span = Span(min(start, len(old)), min(start + size, len(old)))
    moved = span.forward(deltas("".join(old).encode(), new.encode()))
    kept = [line for line in new.splitlines(True)[moved.start : moved.end] if line != "new\n"]
    assert kept == [line for line in old[span.start : span.end] if line in new]
