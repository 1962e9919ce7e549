from pathlib import Path

import pytest

from tests.support.forks import fork, plan, settings


@pytest.fixture
def bump(story):
    """One pick conflicts, the next edits the same line again, one has imports to merge, and one is clean."""
    story.release("v1", {"a.py": settings(), "i.py": "import os\n\nprint(os)\n"})
    story.upstream("Change [bold]five[/] \x1b[2J (#12)", {"a.py": settings(s5=50)})
    story.upstream("Use re", {"i.py": "import os\nimport re\n\nprint(os)\n", "c.py": "c = 1\n"}, tag="v2")
    fork(
        story,
        "fork",
        "v1",
        ("First", {"a.py": settings(s5=-5)}),
        ("Second", {"a.py": settings(s5=-6)}),
        ("Imports", {"i.py": "import os\nimport sys\n\nprint(os)\nprint(sys)\n"}),
        ("Apart", {"a.py": settings(s5=-6, s20=0)}),
    )
    story.git("remote", "add", "upstream", "https://example.com/up/stream.git")
    story.init("v1..fork")
    return story


def outcomes(picks):
    return [pick["outcome"] for pick in picks]


def test_it_goes_on_past_a_conflict_and_marks_what_hangs_on_it_as_likely(bump):
    first, second, imports, apart = picks = plan(bump)
    assert outcomes(picks) == ["conflict", "clean", "auto", "clean"]
    assert [(c["path"], c["certain"]) for c in first["conflicts"]] == [("a.py", True)]
    assert [(c["certain"], c["depends_on"]) for c in second["conflicts"]] == [(False, "first")]
    assert [hunk["resolver"] for hunk in imports["conflicts"][0]["hunks"]] == ["imports"]
    assert apart["conflicts"] == []
    assert outcomes(plan(bump, "--no-auto")) == ["conflict", "clean", "conflict", "clean"]


def test_a_pick_that_only_builds_on_the_forks_own_lines_is_not_likely(story):
    story.release("v1", {"a.py": settings()})
    story.release("v2", {"a.py": settings(s5=50)})
    patches = ("First", {"a.py": settings(s5=-5, s20=1)}), ("Second", {"a.py": settings(s5=-5, s20=2)})
    fork(story, "fork", "v1", *patches)
    assert plan(story)[1]["conflicts"] == []


def test_it_changes_nothing_and_needs_no_identity(bump):
    def state():
        asked = ("for-each-ref", "status --porcelain", "worktree list", "stash list")
        return [bump.git(*question.split()) for question in asked], bump.manifest.read_bytes()

    bump.commit("Landed since", {"new.py": "new = 1\n"})
    (bump.path / "a.py").write_text("unsaved\n")
    (Path.home() / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    before = state()
    document = bump.run("plan", "main", "--json").json
    assert state() == before
    assert (document["state"], document["drift"], document["tip"]) == ("forecast", 2, None)
    assert [pick["id"] for pick in document["picks"]][-1] == "landed-since"
    assert {pick["new_commit"] for pick in document["picks"]} == {None}


def test_the_terminal_shows_the_result_the_causes_and_the_next_step(bump):
    out = bump.run("plan", "v2").out
    assert out.startswith("Forecast for v2: 1 of 4 picks will stop for you\n")
    assert "depending on how first is resolved" in out
    assert "Change [bold]five[/] \\x1b[2J (#12)" in out
    assert "https://example.com/up/stream/pull/12" in out
    assert out.endswith("Next: patchstack replay v2\n")


def test_drops_and_folds_are_forecast_as_they_would_be_replayed(bump):
    text = bump.manifest.read_text()
    text = text.replace("id: second,", "id: second, fold: first,")
    bump.manifest.write_text(text.replace("id: imports,", "id: imports, drop: unused,"))
    picks = plan(bump)
    assert outcomes(picks) == ["conflict", "folded", "dropped", "clean"]
    assert [len(pick["conflicts"]) for pick in picks] == [1, 0, 0, 0]


def test_after_a_resolved_replay_it_forecasts_no_stop(bump):
    stopped = bump.run("replay", "v2", "--no-check", "--json", code=3).json
    (Path(stopped["worktree"]) / "a.py").write_text(settings(s5=-5))
    bump.run("continue")
    assert outcomes(plan(bump, "--from", "v1..fork")) == ["reused", "clean", "auto", "clean"]


def test_an_unknown_release_is_bad_input(bump):
    assert "v9" in bump.run("plan", "v9", "--json", code=2).json["error"]["message"]
