from pathlib import Path

import pytest


@pytest.fixture
def resolved(story):
    """A bump whose two patches were resolved by hand."""
    story.release("v1", {"a.txt": "0\n", "b.txt": "0\n"})
    story.branch("fork", "v1")
    story.commit("First", {"a.txt": "ours\n"})
    story.commit("Second", {"b.txt": "ours\n"})
    story.release("v2", {"a.txt": "up\n", "b.txt": "up\n"})
    story.init("v1..fork")
    folder = Path(story.run("replay", "v2", "--no-check", "--json", code=3).json["worktree"])
    for name, code in (("a.txt", 3), ("b.txt", 0)):
        (folder / name).write_text("both\n")
        story.run("continue", code=code)
    return story


def outcomes(story, code):
    return [
        pick["outcome"] for pick in story.run("replay", "v2", "--no-check", "--json", code=code).json["picks"]
    ]


def test_without_an_argument_it_lists_and_a_second_replay_makes_no_stop(resolved):
    listing = resolved.run("forget").out
    assert "a.txt" in listing and "patchstack forget --all" in listing
    assert outcomes(resolved, 0) == ["reused", "reused"]


@pytest.mark.parametrize("field", ["key", "patch", "path"])
def test_the_next_replay_asks_again_for_what_was_forgotten(resolved, field):
    outcomes(resolved, 0)
    second, first = resolved.run("forget", "--json").json["entries"]
    document = resolved.run("forget", second[field], "--json").json
    assert (document["forgotten"], document["entries"]) == ([second], [first])
    assert outcomes(resolved, 3) == ["reused", "conflict"]


def test_all_empties_the_memory(resolved):
    assert "Forgot 2 resolutions" in resolved.run("forget", "--all").out
    assert "No resolution" in resolved.run("forget").out
    assert outcomes(resolved, 3) == ["conflict", "pending"]


def test_an_unknown_name_removes_nothing(resolved):
    assert 'did you mean "second"' in resolved.run("forget", "first", "secnod", code=2).err
    resolved.run("forget", "first", "--all", code=2)
    assert len(resolved.run("forget", "--json").json["entries"]) == 2


def test_all_mends_a_damaged_memory(resolved):
    resolved.git("update-ref", "refs/patchstack/fork/memory", "v1")
    assert "forget --all" in resolved.run("replay", "v2", code=2).err
    resolved.run("forget", "--all")
    assert outcomes(resolved, 3) == ["conflict", "pending"]


def test_resolutions_are_reused_after_a_reorder_and_from_another_source(resolved):
    resolved.run("move", "first", "--after", "second")
    assert outcomes(resolved, 0) == ["reused", "reused"]
    resolved.branch("squashed", "v1")
    resolved.commit("Both", {"a.txt": "ours\n", "b.txt": "ours\n"})
    resolved.release("v3", {"c.txt": "new\n"})
    resolved.run("replay", "v3", "--from", "v1..squashed")
    assert resolved.show("fork-v3", "a.txt") == "both\n"
