"""Answering many conflicts at once: by the manifest's `resolve.paths`, or by `explain --apply`."""

import json

import pytest

from tests.support.bumps import append_to_manifest, stop
from tests.support.candidates import start
from tests.support.forks import fork

REPLAY = ("replay", "v2", "--no-check")
GAP = "".join(f"filler {number}\n" for number in range(6))


def each(paths, text):
    return dict.fromkeys(paths, text and f"{text}\n")


def everything_conflicts(story, *paths):
    start(story, [("Ours", each(paths, "fork"))], each(paths, "upstream"), each(paths, "base"))


def add_rules(story, *rules):
    append_to_manifest(story, f"resolve:\n  paths: {json.dumps(rules)}\n")


def tree(story):
    paths = story.git("ls-tree", "-r", "--name-only", "fork-v2").splitlines()
    return {path: story.show("fork-v2", path).strip() for path in paths}


def test_the_first_rule_that_fits_decides_and_needs_no_review(story):
    everything_conflicts(story, "vendor/a", "vendor/deep/b", "vendor/lock")
    add_rules(story, {"path": "vendor/lock", "take": "upstream"}, {"path": "vendor/**", "take": "fork"})
    assert story.run(*REPLAY, "--json").json["picks"][0]["review"] is None
    assert tree(story) == {"vendor/a": "fork", "vendor/deep/b": "fork", "vendor/lock": "upstream"}


def test_a_file_is_taken_whole_and_only_if_it_conflicts(story):
    def files(clashing, top):
        return {"clash": f"{top}\n{GAP}{clashing}\n", "clean": f"{top}\n{GAP}base\n"}

    ours = files("fork", "base") | {"clean": f"base\n{GAP}fork\n"}
    start(story, [("Ours", ours)], files("upstream", "upstream"), files("base", "base"))
    add_rules(story, {"path": "*", "take": "fork"})
    story.run(*REPLAY)
    assert tree(story) == {"clash": f"base\n{GAP}fork", "clean": f"upstream\n{GAP}fork"}


def test_a_command_runs_once_the_other_conflicts_are_resolved_and_never_in_a_plan(story):
    everything_conflicts(story, "lock", "wanted")
    runs = story.folder / "runs"
    command = f"echo ran >> '{runs}'; cat wanted >> lock; touch litter"
    add_rules(story, {"path": "lock", "take": "upstream", "run": command})
    worktree = stop(story, *REPLAY)
    assert not runs.exists()
    (worktree / "wanted").write_text("both\n")
    story.run("continue")
    assert tree(story) == {"lock": "upstream\nboth", "wanted": "both"}
    assert runs.read_text() == "ran\n"


def test_a_changed_rule_is_followed_in_a_pick_that_a_person_resolved(story):
    everything_conflicts(story, "lock", "wanted")
    add_rules(story, {"path": "lock", "take": "upstream", "run": "echo old >> lock"})
    (stop(story, *REPLAY) / "wanted").write_text("both\n")
    story.run("continue")
    story.manifest.write_text(story.manifest.read_text().replace("echo old", "echo new"))
    story.run(*REPLAY)
    assert tree(story) == {"lock": "upstream\nnew", "wanted": "both"}


def test_a_plan_runs_no_command_that_the_replay_does(story):
    everything_conflicts(story, "made/a")
    runs = story.folder / "runs"
    add_rules(story, {"path": "made/**", "take": "fork", "run": f"touch '{runs}'; echo new > made/b"})
    assert story.run("plan", "v2", "--json").json["stops"] == {"sure": 0, "likely": 0}
    assert not runs.exists()
    story.run(*REPLAY)
    assert runs.exists() and tree(story) == {"made/a": "fork", "made/b": "new"}


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ({"run": "echo half > lock; echo no $((6 * 7)); exit 9"}, "no 42"),
        ({"run": "echo half > lock; sleep 60", "timeout": 1}, "timed out"),
    ],
    ids=["fails", "takes too long"],
)
def test_a_command_that_does_not_finish_stops_the_replay_and_leaves_nothing(story, rule, said):
    everything_conflicts(story, "lock")
    add_rules(story, {"path": "lock", "take": "fork"} | rule)
    stopped = story.run(*REPLAY, code=3)
    assert said in stopped.out + stopped.err
    assert (story.path / ".git/patchstack/work/fork/lock").read_text() == "fork\n"
    assert "not resolved" in story.run("continue", code=1).err


VENDORED = [f"vendor/file{number}" for number in range(10)]


def folder_is_deleted(story):
    upstream = each([*VENDORED, "vendor/newcomer"], "upstream")
    start(story, [("Unvendor", each(VENDORED, None))], upstream, each([*VENDORED, "app"], "base"))


def test_a_deleted_folder_is_one_question(story):
    folder_is_deleted(story)
    story.run(*REPLAY, code=3)
    conflicts = story.run("explain", "--json").json["conflicts"]
    assert [conflict["question"]["number"] for conflict in conflicts] == [1] * 10
    story.run("explain", "--apply", "1:fork")
    story.run("continue")
    assert tree(story) == {"app": "base", "vendor/newcomer": "upstream"}


def test_a_rule_deletes_what_upstream_added_to_a_deleted_folder(story):
    folder_is_deleted(story)
    add_rules(story, {"path": "vendor/**", "take": "fork"})
    story.run(*REPLAY)
    assert tree(story) == {"app": "base"}


def test_a_bad_rule_is_named_with_its_place(story):
    everything_conflicts(story, "lock")
    good = story.manifest.read_text()
    line = good.count("\n") + 2
    for rule, said in (
        ({"path": "lock", "take": "frok"}, 'did you mean "fork"'),
        ({"path": "lock"}, '"take"'),
        ({"take": "fork"}, '"path"'),
        ({"path": "lock", "take": "fork", "timeout": 5}, "no command to limit"),
        ({"path": "lock", "take": "fork", "run": "true", "timeout": "soon"}, "soon"),
        ({"path": "lock", "take": "fork", "runs": "true"}, 'did you mean "run"'),
    ):
        story.manifest.write_text(good)
        add_rules(story, rule)
        error = story.run("plan", "v2", code=2).err
        assert said in error and f"stack.yaml:{line}" in error


def test_conflicts_are_answered_by_cause_range_glob_likely_and_all(story):
    plain = ["a", "b", "c", "docs/d", "docs/deep/e", "y", "z"]
    story.release("v1", each(plain, "base") | {"pair": "one\ntwo\n"})
    fork(story, "fork", "v1", ("Ours", each(plain, "fork") | {"pair": "one\nTWO\n"}))
    cause = story.upstream("Change a", each(["a"], "upstream"))
    story.release("v2", each(plain[1:], "upstream") | {"pair": "ONE\ntwo\n"})
    story.init("v1..fork")
    (stop(story, *REPLAY) / "y").write_text("mine\n")

    def apply(choice):
        return story.run("explain", "--apply", choice, "--json").json["changed"]

    assert apply(f"{cause[:12]}:fork") == ["a"]
    assert apply("2-3:upstream") == ["b", "c"]
    assert apply("docs/**:fork") == ["docs/d", "docs/deep/e"]
    assert apply("all:likely") == ["pair"]
    assert apply("all:upstream") == ["z"]
    story.run("continue")
    theirs = dict.fromkeys(["b", "c", "z"], "upstream")
    assert tree(story) == dict.fromkeys(plain, "fork") | theirs | {"pair": "ONE\nTWO", "y": "mine"}
