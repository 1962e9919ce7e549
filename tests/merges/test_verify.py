"""verify looks inside merges."""

from tests.support.bumps import resolve, stop
from tests.support.forks import fork, settings
from tests.support.merges import feature, merge


def fates(story, *ranges, code=0):
    return {row["subject"]: row for row in story.run("verify", *ranges, "--json", code=code).json["patches"]}


def test_each_commit_of_a_topic_has_its_own_fate(story):
    story.release("v1", {"a": "a\n"})
    old = fork(story, "topic", "v1", *map(feature, range(6)))
    story.branch("fork", "v1")
    merged = merge(story, "fork", "topic", {"slipped.conf": "only_the_merge_has_this = true\n"})
    story.release("v2", {"a": "b\n"})
    new = fork(story, "again", "v2", *map(feature, range(5)))
    story.branch("new", "v2")
    merge(story, "new", "again")
    rows = fates(story, "v1..fork", "v2..new", code=1).values()
    assert [(row["commit"], row["fate"], row["into"], row["merge"]) for row in rows] == [
        *((one, "kept", [other], merged) for one, other in zip(old, new, strict=False)),
        (old[5], "lost", [], merged),
        (merged, "lost", [], None),
    ]


def test_a_merge_of_upstream_that_threw_a_patch_away(story):
    story.release("v1", {"a": "a\n"})
    fork(story, "fork", "v1", feature(1), feature(2))
    story.git("tag", "before")
    story.release("v2", {"a": "b\n"})
    merge(story, "fork", "v2", {"f2.conf": None})
    rows = fates(story, "v1..before", "v2..fork", code=1)
    assert [row["fate"] for row in rows.values()] == ["kept", "lost"]
    assert fates(story, "v2..fork", "v2..fork")["Add feature 2"]["fate"] == "dropped"


def test_the_gate_misses_a_commit_that_went_from_a_carried_merge(story):
    story.release("v1", {"a.py": settings()})
    fork(story, "topic", "v1", *map(feature, range(4)), ("Tune", {"a.py": settings(s5="tuned_by_the_fork")}))
    story.branch("fork", "v1")
    merge(story, "fork", "topic")
    story.release("v2", {"a.py": settings(s5=6)})
    story.init("v1..fork")
    resolve(story, stop(story), {"a.py": settings(s5=6)})
    assert "lost 1 patch: merge-topic" in story.run("promote", code=1).err
    assert [name for name, row in fates(story, code=1).items() if row["fate"] == "lost"] == ["Tune"]
    story.run("note", "merge-topic", "upstream tunes it itself")
    story.run("promote")


def test_a_vendored_tree_is_compared_by_file_and_an_edit_to_it_by_line(story, monkeypatch):
    monkeypatch.setattr("stack.compare.stacks._NEW_FILES_READ", 8)
    story.release("v1", {"a": "a\n"})
    vendored = {f"vendor/{n}.txt": "the library checks twice\nand goes on\n" for n in range(9)}
    vendor, _ = fork(story, "fork", "v1", ("Vendor", vendored), ("Trim", {"vendor/7.txt": "and goes on\n"}))
    assert [row["fate"] for row in fates(story, "v1..fork", f"v1..{vendor}", code=1).values()] == [
        "kept",
        "lost",
    ]
    assert fates(story, "v1..fork", "v1..v1", code=1)["Vendor"]["fate"] == "lost"
