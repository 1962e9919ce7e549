"""A resolver command gets each stop. Nothing that it does is trusted."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.bumps import append_to_manifest, kept_texts, outcomes, resolve, stop
from tests.support.candidates import start
from tests.support.cli import PROJECT
from tests.support.releases import objections
from tests.support.story import git


def limits(value):
    return {"limits.py": f"def limit():\n    return {value}\n"}


def writes(value):
    return f"printf 'def limit():\\n    return {value}\\n' > limits.py"


RIGHT = f"{writes(52)}; echo thinking; echo 'Added both raises'; echo noise >&2"


@pytest.fixture
def bump(story):
    start(story, [("Limit", limits(50)), ("Notes", {"notes.txt": "ours\n"})], limits(2), limits(1))
    return story


def replay(story, command, code=0):
    return story.run("replay", "v2", "--resolver", command, "--json", code=code)


def is_as_at_the_stop(document):
    folder = Path(document["worktree"])
    return (folder / "limits.py").read_text().count("<<<<<<<") == 1 and git(
        folder, "status", "-s"
    ) == "UU limits.py"


def remembered(story):
    return "limits.py" in story.git("show", "refs/patchstack/fork/memory:memory.json", check=False)


def test_a_right_answer_waits_for_review_and_is_remembered_only_once_accepted(bump):
    pick = replay(bump, f"cat > {bump.folder}/brief; {RIGHT}").json["picks"][0]

    assert (pick["review"], pick["note"]) == ("pending", "Added both raises")
    assert "|     return 50" in (bump.folder / "brief").read_text()
    assert objections(bump) == ["review"]
    assert "Added both raises" in bump.run("review").out
    assert not remembered(bump)
    bump.run("review", "--accept-all")
    assert remembered(bump)
    bump.run("promote")
    assert "return 52" in bump.show("fork", "limits.py")


def test_a_wrong_answer_comes_back_with_the_findings(bump):
    first = f"{writes('LIMIT')}; echo done"
    command = f"if [ $PATCHSTACK_TRY = 1 ]; then {first}; else cat > {bump.folder}/brief; {RIGHT}; fi"

    replay(bump, command)

    assert '| limits.py:2: "LIMIT" is not defined' in (bump.folder / "brief").read_text()
    assert "return 52" in bump.show("fork-v2", "limits.py")


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("echo '# seen' >> limits.py; echo done", "still has a conflict marker"),
        ("git checkout --ours limits.py; echo done", "nothing is left of the patch"),
        ("git rm -qf limits.py; echo done", "which both upstream and the patch have"),
        ("git cherry-pick --abort; echo done", "was reset"),
        (f"{writes('(')}; echo done", "not valid Python"),
        (writes(52), "prints no reason"),
        (f"{RIGHT}; echo new > litter.txt; exit 4", "exit code 4"),
        (f"{RIGHT}; kill -9 $$", "killed by signal 9"),
        ("./resolve.sh", "needs its full path"),
        ('rm -rf "$PWD"; echo done', "cannot read the work tree"),
    ],
)
def test_a_failure_leaves_the_stop_as_it_was(bump, command, said):
    append_to_manifest(bump, "resolve: {tries: 1}\n")

    result = replay(bump, command, code=3)

    assert said in result.err
    assert is_as_at_the_stop(result.json)
    assert "attempt-limit" in bump.git("for-each-ref")
    assert resolve(bump, Path(result.json["worktree"]), limits(52))["picks"][0]["review"] is None


def test_a_drop_that_it_proposes_is_told_and_waits_for_review(bump):
    replay(bump, "git checkout --ours limits.py; echo 'Drop: upstream raised it'")

    assert objections(bump) == ["review"]
    assert "Nothing is left of the pick" in bump.run("review").out
    assert "## Drops\n\n- `limit` **(machine, to review)**: Drop: upstream" in bump.run("report").out


def test_the_tries_are_limited_and_the_last_is_kept(bump):
    replay(bump, f"echo x >> {bump.folder}/tries; {writes('nowhere')}; echo done", code=3)

    assert (bump.folder / "tries").read_text() == "x\n" * 3
    assert kept_texts(bump, "limits.py") == ["def limit():\n    return nowhere"]


def test_edits_elsewhere_come_first_in_review_and_commits_are_taken_as_edits(bump):
    replay(bump, f"{writes(52)}; echo 1 > added.py; git add -A; git commit -qm mine; echo 'Added a file'")

    shown = bump.run("review").out
    assert shown.index("added.py") < shown.index("limits.py")
    assert bump.git("log", "--format=%s", "v2..fork-v2").split() == ["Notes", "Limit"]
    bump.run("review", "--accept-all")
    assert objections(bump) == []


def test_a_rejected_answer_is_forgotten_and_the_stop_is_the_persons(bump):
    append_to_manifest(bump, f"resolve:\n  command: |\n    {RIGHT}\n")
    bump.run("replay", "v2")
    bump.run("review", "--accept-all")

    document = bump.run("review", "limit", "--reject", "--json", code=3).json

    assert not remembered(bump)
    assert document["picks"][0]["note"] is None
    assert is_as_at_the_stop(bump.run("bump", "v2", "--json", code=3).json)


def test_it_never_runs_in_a_forecast_or_when_turned_off(bump):
    append_to_manifest(bump, f"resolve: {{command: touch {bump.folder}/ran}}\n")

    bump.run("plan", "v2", "--likely")
    for option in (["--no-auto"], ["--resolver", ""]):
        stop(bump, "replay", "v2", *option)
        bump.run("abort")

    assert not (bump.folder / "ran").exists()


def test_it_goes_on_after_a_stop_that_a_person_took(story):
    other = [{"other.txt": f"{value}\n"} for value in (1, 2, 3)]
    start(story, [("Other", other[1]), ("Limit", limits(50))], limits(2) | other[2], limits(1) | other[0])
    worktree = stop(story, "replay", "v2", "--resolver", f"test $PATCHSTACK_PICK = limit || exit 1; {RIGHT}")

    assert outcomes(resolve(story, worktree, {"other.txt": "4\n"})) == {"other": "manual", "limit": "auto"}


def test_it_cannot_continue_or_accept_by_itself(bump):
    own = f"PYTHONPATH={PROJECT} {sys.executable} -m stack continue 2> {bump.folder}/refused"

    assert replay(bump, f"{writes(52)}; {own}; echo done").json["picks"][0]["review"] == "pending"
    assert "another patchstack command" in (bump.folder / "refused").read_text()


def hanging(story):
    return (
        f"{writes(52)}; sleep 60 & echo $! > {story.folder}/t; mv {story.folder}/t {story.folder}/pid; wait"
    )


def has_ended(pid):
    for _ in range(100):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
        if state.strip()[:1] in ("", "Z"):
            return True
        time.sleep(0.05)
    return False


def test_a_time_out_ends_the_whole_process_group(bump):
    append_to_manifest(bump, "resolve: {timeout: 1}\n")

    result = replay(bump, hanging(bump), code=3)

    assert "timed out" in result.err
    assert is_as_at_the_stop(result.json)
    assert has_ended(int((bump.folder / "pid").read_text()))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_whatever_ends_us_its_edits_are_never_taken_for_a_persons(bump, ending):
    process = subprocess.Popen(
        [sys.executable, "-m", "stack", "replay", "v2", "--resolver", hanging(bump)],
        cwd=bump.path,
        env={**os.environ, "PYTHONPATH": str(PROJECT)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (bump.folder / "pid").exists():
        assert process.poll() is None
        time.sleep(0.02)
    child = int((bump.folder / "pid").read_text())

    process.send_signal(ending)

    assert process.wait() == (-9 if ending == signal.SIGKILL else 3)
    if ending == signal.SIGKILL:
        os.kill(child, signal.SIGKILL)
    assert has_ended(child)
    assert is_as_at_the_stop(
        bump.run("continue", "--json", code=None).json | bump.run("status", "--json").json
    )
    assert "def limit():\n    return 52" in kept_texts(bump, "limits.py")


def test_its_note_does_not_outlive_its_resolution(bump):
    replay(bump, RIGHT)

    worktree = stop(bump, "replay", "v2", "--no-auto")

    assert resolve(bump, worktree, limits(7))["picks"][0]["note"] is None


def test_a_patch_that_it_throws_away_is_lost_until_a_person_agrees(bump):
    command = "git checkout --ours limits.py; echo 1 > new.py; git add new.py; echo Done"
    shown = bump.run("bump", "--resolver", command, code=1).out

    assert "has lost 1 patch" in shown and "Nothing is lost" not in shown
    assert "`new.py:1` (pending) the resolver: Done" in bump.run("report", "--full").out
    bump.run("review", "--accept-all")
    assert objections(bump) == []


def test_review_tells_of_modes_links_and_empty_files(bump):
    replay(
        bump, f"chmod +x limits.py; ln -s there here.py; touch empty.py; git add here.py empty.py; {RIGHT}"
    )

    shown = bump.run("review").out

    assert "as it is" not in shown
    for said in ("+(executable)", "+(link to there)", "+(empty file)"):
        assert said in shown


def test_what_git_ignores_does_not_reach_the_next_stop(story):
    start(
        story,
        [("A", {"a": "ours\n"}), ("B", {"b": "ours\n"})],
        dict.fromkeys("ab", "2\n"),
        {"a": "1\n", "b": "1\n", ".gitignore": "*.log\n"},
    )

    replay(story, "echo both >> left.log; cp left.log $PATCHSTACK_FILES; echo Merged")

    assert story.show("fork-v2", "b") == "both\n"


def test_its_decisions_count_as_made_by_hand_in_the_audit(bump):
    replay(bump, RIGHT)

    assert [each["by_hand"] for each in bump.run("hotspots", "--json").json["files"]] == [1]
