import pytest

from tests.support.absorbing import MENDED, blamed, conf, edit_on, fates, objections, state, two_owners
from tests.support.bumps import resolve, stop, subjects
from tests.support.story import write_files

LIMIT = ("Limit", {"limit.txt": "limit = 50\n"})


def test_each_hunk_goes_to_its_owner_and_the_others_stay_and_are_named(story):
    two_owners(story)
    story.run("replay", "v2")
    edited = conf(**MENDED, s15="nobodys")
    edit_on(story, "fork-v2", edited)
    before = state(story)

    hunks = story.run("fixup", "--dry-run", "--json").json["hunks"]
    assert [(each["line"], each["into"]) for each in hunks] == [(4, "alpha"), (16, None), (21, "beta")]
    assert state(story) == before

    assert "conf.cfg:16" in story.run("fixup", "--note", "v2 renamed them").err
    assert subjects(story, "v2..fork-v2") == ["Alpha", "Beta"]
    assert [blamed(story, "fork-v2", text) for text in MENDED.values()] == ["Alpha", "Beta"]
    assert story.show("fork-v2", "conf.cfg") == conf(**MENDED)["conf.cfg"]
    assert (story.path / "conf.cfg").read_text() == edited["conf.cfg"]
    assert objections(story) == []
    assert "v2 renamed them" in story.run("report").out
    story.run("fixup", code=1)

    story.run("undo")
    assert (state(story)[0], state(story)[2]) == (before[0], before[2])


def test_a_hunk_of_two_patches_stays_and_a_committed_repair_keeps_it(story):
    two_owners(story)
    story.run("replay", "v2")
    story.git("checkout", "-q", "fork-v2")
    story.commit("Mend", conf(s3="both", s4="of_them", s22="beta_mended"))
    tree = story.oid("HEAD^{tree}")
    assert "belong to alpha and beta" in story.run("fixup").out
    assert [blamed(story, "fork-v2", text) for text in ("both", "beta_mended")] == ["Mend", "Beta"]
    assert story.run("replay", "v2", "--no-auto").code == 0
    assert (story.oid("fork-v2^{tree}"), story.git("status", "--porcelain")) == (tree, "")


def test_a_conflict_names_the_later_patch_and_abort_puts_everything_back(story):
    two_owners(story)
    story.run("replay", "v2")
    edit_on(story, "fork-v2", conf(s20="beta_mended"))
    before = state(story)
    said = " ".join(story.run("fixup", "alpha", code=3).out.split())
    assert "later in the stack, by beta" in said
    assert "upstream" not in said.lower()
    assert "Ended the fixup" in story.run("abort").out
    assert state(story) == before

    # Git would merge this one cleanly, and beta would then write its line again.
    write_files(story.path, conf(s10="alpha_mended", s20=20))
    assert "takes back a change of beta" in story.run("fixup", "alpha", code=1).err
    assert state(story)[0] == before[0]


def test_a_fixup_that_removes_a_patch_loses_it_and_one_that_rewrites_it_needs_a_note(story):
    two_owners(
        story, ("Retry", {"retry.cfg": "attempts = seven\n"}), ("Pool", {"pool.cfg": "workers = nine\n"})
    )
    story.run("replay", "v2")
    edit_on(story, "fork-v2", {"pool.cfg": None})
    story.run("fixup", "--note", "a note is no reason for a patch that is gone")
    assert (fates(story)["pool"], objections(story)) == ("lost", ["lost"])
    story.run("drop", "pool", "--reason", "not needed")
    write_files(story.path, {"retry.cfg": None, "net.cfg": "backoff(policy)\n"})
    story.git("add", "-A")
    story.run("fixup", "retry")
    assert objections(story) == ["review", "lost"]
    story.run("note", "repair-retry", "v2 has a policy for it")
    assert (fates(story)["retry"], objections(story)) == ("kept", [])


def test_at_a_stop_an_earlier_pick_is_mended_and_the_resolution_stays(story):
    two_owners(story, LIMIT)
    worktree = stop(story)
    write_files(worktree, {**conf(s10="alpha_mended"), "limit.txt": "limit = 52\n", "scratch.txt": "mine\n"})
    assert story.run("fixup", "limit", code=2).err.count("has not got past limit")
    assert story.run("fixup", "--json", code=3).json["stopped_at"] == "limit"
    write_files(worktree, conf(s10="alpha_mended", s27="nobodys"))
    story.run("fixup", "beta", code=3)
    assert (worktree / "scratch.txt").read_text() == "mine\n"
    story.run("continue")
    assert [blamed(story, "fork-v2", text) for text in ("alpha_mended", "nobodys")] == ["Alpha", "Beta"]
    assert (story.show("fork-v2", "limit.txt"), objections(story)) == ("limit = 52\n", [])


def test_between_bumps_a_fixup_makes_a_candidate_on_the_same_base(story):
    two_owners(story)
    production = story.oid("fork")
    edit_on(story, "fork", conf(**MENDED))
    assert story.run("fixup", "--json").json["branch"] == "fork-v1"
    assert story.oid("fork") == production
    story.run("promote")
    assert [blamed(story, "fork", text) for text in MENDED.values()] == ["Alpha", "Beta"]
    assert story.git("status", "--porcelain") == ""


def test_a_rollback_past_a_tidied_release_keeps_the_repairs_of_its_bump(story):
    two_owners(story, LIMIT)
    resolve(story, stop(story))
    for changed in ({"s10": "in_the_bump"}, {"s10": "in_the_bump", "s22": "afterwards"}):
        edit_on(story, "fork-v2", conf(**changed))
        story.run("fixup")
        story.run("promote")
    story.run("rollback", "fork-v1-final")
    story.run("replay", "v2")
    assert [blamed(story, "fork-v2", text) for text in ("in_the_bump", "afterwards")] == ["Alpha", "Beta"]


@pytest.mark.parametrize("name", ["fork-v1", "refs/heads/fork-v1", "v1..{commit}"])
def test_a_tidied_stack_is_a_candidate_under_any_name(story, name):
    two_owners(story)
    edit_on(story, "fork", conf(s10="tidied"))
    story.run("fixup")
    story.git("stash")

    story.run("replay", "v2", "--from", name.format(commit=story.oid("fork-v1")))
    story.run("promote")

    assert blamed(story, "fork", "tidied") == "Alpha"


def test_only_a_former_production_is_kept_as_a_rollback_point(story):
    two_owners(story)
    for name in ("production-0123456789", "production-v2-0123456789"):
        story.git("update-ref", f"refs/patchstack/fork/kept/{name}", "fork~")

    listed = story.run("rollback").out

    assert "production-0123456789" in listed and "production-v2" not in listed


def test_edit_checks_out_the_branch_that_fixup_reads_and_takes_no_other_edit_along(story):
    two_owners(story)
    assert f"fork is checked out in {story.path}" in story.run("edit").out
    story.run("replay", "v2")
    write_files(story.path, conf(s15="unrelated"))
    assert "uncommitted changes" in story.run("edit", code=1).err
    assert story.git("branch", "--show-current") == "fork"

    story.git("restore", ".")
    story.run("edit")
    write_files(story.path, conf(**MENDED))
    assert story.run("edit", "--json").json["branch"] == "fork-v2"
    story.run("fixup")

    assert [blamed(story, "fork-v2", text) for text in MENDED.values()] == ["Alpha", "Beta"]
