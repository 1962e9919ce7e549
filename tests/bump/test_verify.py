"""`verify` on a candidate, where a record says what was meant."""

from tests.support.bumps import resolve, stop
from tests.support.candidates import start

TIMEOUT = ("Timeout", {"limits.cfg": "timeout = 2\n"})
CACHE = ("Cache", {"cache.txt": "keep the keys warm\n"})
RAISED = {"limits.cfg": "timeout = 3\n"}
UNRELATED = {"news.txt": "news\n"}


def rows(story, code=0):
    return {row["id"]: row for row in story.run("verify", "--json", code=code).json["patches"]}


def fates(story, code=0):
    return {name: row["fate"] for name, row in rows(story, code).items()}


def test_the_record_explains_drops_skips_folds_and_empty_picks(story):
    fix = ("Fix", {"cache.txt": "keep the keys warm\nand the values\n"})
    start(
        story, [CACHE, fix, ("News", UNRELATED), ("Old", {"old.txt": "old\n"}), TIMEOUT], RAISED | UNRELATED
    )
    story.run("fold", "fix", "--into", "cache")
    story.run("drop", "old", "--reason", "unused")
    story.run("replay", "v2", "--no-check", code=3)
    story.run("skip", "--reason", "three will do")

    found = rows(story)
    assert [row["fate"] for row in found.values()] == ["kept", "folded", "upstream", "dropped", "dropped"]
    assert found["fix"]["into"] == [story.oid("fork-v2")]
    assert (found["old"]["reason"], found["timeout"]["reason"]) == ("unused", "three will do")


def test_a_patch_resolved_to_nothing_is_lost_until_it_has_a_reason(story):
    start(story, [TIMEOUT, CACHE], RAISED)
    resolve(story, stop(story, "replay", "v2", "--no-check"), RAISED)

    assert fates(story, code=1) == {"timeout": "lost", "cache": "kept"}
    assert "patchstack drop timeout --reason" in story.run("verify", code=1).out
    story.run("drop", "timeout", "--reason", "three will do")
    assert fates(story) == {"timeout": "dropped", "cache": "kept"}


def test_a_patch_reworked_beyond_recognition_is_kept(story):
    start(story, [TIMEOUT], RAISED)
    resolve(story, stop(story, "replay", "v2", "--no-check"), {"limits.cfg": "timeout = 3\nscale: double\n"})

    row = rows(story)["timeout"]
    assert (row["fate"], row["missing"][0]["diff"]) == ("kept", "+timeout = 2\n")


def test_the_record_does_not_vouch_for_a_reverted_patch(story):
    start(story, [TIMEOUT, CACHE], UNRELATED)
    story.run("replay", "v2", "--no-check")
    story.git("checkout", "-q", "fork-v2")
    story.git("revert", "--no-edit", "HEAD~")

    assert fates(story, code=1) == {"timeout": "lost", "cache": "kept"}


def test_the_record_does_not_vouch_for_a_branch_that_was_reset(story):
    start(story, [TIMEOUT, CACHE], UNRELATED)
    story.run("replay", "v2", "--no-check")
    story.git("branch", "-f", "fork-v2", "fork-v2~")

    assert fates(story, code=1) == {"timeout": "kept", "cache": "lost"}


def test_a_folded_fix_that_a_resolution_left_out_is_lost(story):
    start(story, [CACHE, TIMEOUT], RAISED)
    story.run("fold", "timeout", "--into", "cache")
    resolve(story, stop(story, "replay", "v2", "--no-check"), RAISED)

    assert fates(story, code=1) == {"cache": "kept", "timeout": "lost"}


def test_a_folded_fix_that_a_resolution_reworked_is_folded(story):
    start(story, [TIMEOUT, ("Fix", {"limits.cfg": "timeout = 20\n"})], RAISED)
    story.run("fold", "fix", "--into", "timeout")
    resolve(story, stop(story, "replay", "v2", "--no-check"), {"limits.cfg": "timeout = 30\n"})
    assert fates(story) == {"timeout": "kept", "fix": "folded"}

    story.git("branch", "-f", "fork-v2", "v2")
    assert fates(story, code=1)["fix"] == "lost"


def test_fates_hold_through_a_candidate_that_was_never_promoted(story):
    start(story, [CACHE, ("Fix", {"fix.txt": "fix\n"}), ("Old", {"old.txt": "old\n"}), TIMEOUT], RAISED)
    story.run("fold", "fix", "--into", "cache")
    story.run("drop", "old", "--reason", "unused")
    resolve(story, stop(story, "replay", "v2", "--no-check"), RAISED)
    story.release("v3", UNRELATED)
    assert story.run("replay", "v3", "--no-check", "--json").json["from"] == "v2"

    assert fates(story, code=1) == {"cache": "kept", "fix": "folded", "old": "dropped", "timeout": "lost"}


def test_a_late_commit_on_production_leads_to_sync(story):
    start(story, [CACHE], UNRELATED)
    story.run("replay", "v2", "--no-check")
    story.git("checkout", "-q", "fork")
    story.commit(*TIMEOUT)

    assert "patchstack sync" in story.run("verify", code=1).out


def test_without_a_finished_candidate_it_says_what_to_run(story):
    start(story, [TIMEOUT], RAISED)
    assert "patchstack replay" in story.run("verify", code=2).err
    story.run("replay", "v2", "--no-check", code=3)
    assert "patchstack continue" in story.run("verify", code=2).err
