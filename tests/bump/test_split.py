import pytest

from tests.support.absorbing import ALPHA, BETA, MENDED, blamed, conf, edit_on, fates, objections, two_owners
from tests.support.bumps import subjects, type_intent
from tests.support.forks import settings
from tests.support.releases import amend

FIX = ("Fix (#7)", conf(**MENDED))


def test_a_repair_patch_is_folded_away_between_bumps_and_stays_so_in_the_next(story):
    two_owners(story, FIX)
    story.run("fold", "fix")
    assert story.oid("fork-v1^{tree}") == story.oid("fork^{tree}")
    assert "- Fix (#7)" in story.git("log", "-1", "--format=%b", "fork-v1~1")
    for release in ("v1", "v2"):
        story.run("replay", release)
        assert subjects(story, f"{release}..fork-{release}") == ["Alpha", "Beta"]
        assert [blamed(story, f"fork-{release}", text) for text in MENDED.values()] == ["Alpha", "Beta"]
    assert fates(story) == {"alpha": "kept", "beta": "kept", "fix": "folded"}
    edit_on(story, "fork-v2", conf(s10="instead"))
    story.run("fixup")
    assert (fates(story)["fix"], objections(story)) == ("lost", ["lost"])
    story.run("note", "fix", "v2 needs other values")
    story.run("promote")
    assert "fix" not in story.manifest.read_text()


@pytest.mark.parametrize(("releases", "rest"), [(("v2",), {}), (("v2", "v3"), {"s15": "nobodys"})])
def test_dropping_a_patch_that_was_split_takes_its_parts_out(story, releases, rest):
    two_owners(story, ("Fix", conf(**MENDED, **rest)))
    story.run("replay", "v2")
    story.run("fold", "fix")
    assert subjects(story, "v2..fork-v2") == ["Alpha", "Beta", *["Fix"] * len(rest)]
    for release in releases[1:]:
        story.run("replay", release)
    type_intent(story.manifest, "fix", "drop: wrong")
    assert "manifest" in objections(story)
    story.run("replay", releases[-1])
    assert story.show(f"fork-{releases[-1]}", "conf.cfg") == settings(**ALPHA, **BETA)


def test_a_part_that_was_split_again_goes_with_its_patch(story):
    two_owners(story, ("Fix", conf(s10="once")), ("Again", conf(s10="twice")))
    story.run("fold", "again")
    story.run("fold", "fix")
    assert blamed(story, "fork-v1", "twice") == "Alpha"
    story.run("drop", "again", "--reason", "wrong")
    story.run("sync")
    assert story.show("fork-v1", "conf.cfg") == conf(s10="once")["conf.cfg"]


def test_a_patch_that_production_amends_after_its_split_is_picked_whole(story):
    two_owners(story, ("Fix", conf(s10="alpha_mended", s22="beta_mended")))
    story.run("replay", "v2")
    story.run("fold", "fix")
    amend(story, "fork", conf(s10="better"))
    story.run("sync", "--rewritten")
    for release in ("v3", "v2"):
        story.run("replay", release)
        assert story.show(f"fork-{release}", "conf.cfg") == conf(s10="better")["conf.cfg"]


def test_whole_files_and_lines_of_a_renamed_file_find_their_owner(story):
    body = "".join(f"row {number}\n" for number in range(9))
    two_owners(
        story,
        ("Add", {"old.txt": body + "last", "logo.bin": b"\0one", "gone.txt": "a helper\n"}),
        ("Move", {"old.txt": None, "new.txt": body + "last"}),
        (
            "Fix",
            {"new.txt": body + "end", "logo.bin": b"\0two", "gone.txt": None, "fresh.txt": "unheard of\n"},
        ),
    )
    hunks = story.run("fold", "fix", "--json").json["hunks"]
    assert {each["path"]: each["into"] for each in hunks} == {
        "fresh.txt": None,
        "gone.txt": "add",
        "logo.bin": "add",
        "new.txt": "add",
    }
    assert story.show("fork-v1~2", "old.txt") == body + "end"
    assert (story.oid("fork-v1^{tree}"), objections(story)) == (story.oid("fork^{tree}"), [])
