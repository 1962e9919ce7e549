import pytest

from tests.support.forks import fork, plan, settings


def feature(*numbers):
    return "".join(f"feature_{number} = enable_the_feature({number})\n" for number in numbers)


def verdict(story, files, subject="Add the feature"):
    fork(story, "fork", "v1", (subject, files))
    (pick,) = plan(story, "--no-auto")
    return pick["upstream"] | {"outcome": pick["outcome"], "said": "\n".join(pick["upstream"]["evidence"])}


@pytest.fixture(autouse=True)
def first_release(story):
    story.release("v1", {"a.py": settings(), "b.py": settings(s0="'b'")})


def test_the_same_patch_under_another_subject_is_empty_and_named(story):
    taken = story.upstream("Other words (#9)", {"a.py": settings(s5=50)}, tag="v2")
    found = verdict(story, {"a.py": settings(s5=50)})
    assert (found["verdict"], found["outcome"], found["commits"]) == ("yes", "empty", [taken])
    assert "same patch-id" in found["said"]


def test_a_pick_that_upstream_took_and_built_on_is_not_dropped_unasked(story):
    story.upstream("Add the feature (#9)", {"a.py": settings() + feature(1, 2)})
    story.upstream("Add more", {"a.py": settings() + feature(1, 2, 3)}, tag="v2")
    found = verdict(story, {"a.py": settings() + feature(1, 2)}, "[2/9] [fork] Add the feature (#4)")
    assert (found["verdict"], found["outcome"]) == ("yes", "conflict")
    assert "patchstack drop add-feature --reason" in story.run("plan", "v2", "--no-auto").out


@pytest.mark.parametrize("files", [{"a.py": settings(s5=50)}, {"a.py": settings() + feature(1, 2, 3)}])
@pytest.mark.parametrize("afterwards", [{}, {"s6": 60, "s29": 0}])
def test_a_change_that_upstream_reverted_is_not_upstream(story, files, afterwards):
    story.upstream("Add the feature (#9)", files)
    story.upstream("Back out of that", {"a.py": settings(**afterwards)}, tag="v2")
    found = verdict(story, files, "Add the feature (#9)")
    assert found["verdict"] == "no"
    assert "reverted" in found["said"]


def test_a_revert_counts_although_upstream_changed_the_same_line_afterwards(story):
    story.upstream("Add the feature (#9)", {"a.py": settings(s5=50)})
    story.upstream('Revert "Add the feature" (#10)', {"a.py": settings()})
    story.upstream("Another way", {"a.py": settings(s5=7)}, tag="v2")
    assert verdict(story, {"a.py": settings(s5=50)})["verdict"] == "no"


def test_a_change_that_upstream_took_and_reworked_is_worth_a_look(story):
    story.upstream("Add the feature (#9)", {"a.py": settings(s5=50)})
    story.upstream("Rework it", {"a.py": settings(s5=55)}, tag="v2")
    assert verdict(story, {"a.py": settings(s5=50)})["verdict"] == "partly"


def test_nine_tenths_is_only_partly_and_the_rest_is_listed(story):
    story.upstream("Sync", {"a.py": settings() + feature(*range(19))}, tag="v2")
    found = verdict(story, {"a.py": settings() + feature(*range(19)), "b.py": settings(s0="'b'", s9=90)})
    assert found["verdict"] == "partly"
    assert found["remaining"] == [{"path": "b.py", "hunk": "@@ -10,1 +10,1 @@\n-s9 = 9\n+s9 = 90\n"}]


def test_tests_that_upstream_took_do_not_speak_for_the_code(story):
    tests = {"tests/test_a.py": feature(*range(30))}
    story.upstream("Add tests", tests, tag="v2")
    assert verdict(story, tests | {"a.py": settings(s5=50)})["verdict"] == "no"


def test_lines_are_found_in_the_file_that_the_code_moved_to(story):
    story.upstream("Split", {"a.py": None, "c.py": "other = 1\n" + feature(1, 2, 3)}, tag="v2")
    found = verdict(story, {"a.py": settings() + feature(1, 2, 3)})
    assert found["verdict"] == "yes"
    assert "3 lines found in c.py" in found["said"]


def test_the_same_fix_to_a_sibling_file_is_not_this_fix(story):
    story.upstream("Fix b", {"b.py": settings(s0="'b'") + feature(1, 2, 3)}, tag="v2")
    assert verdict(story, {"a.py": settings() + feature(1, 2, 3)})["verdict"] == "no"


def test_a_subject_a_number_or_a_common_line_can_be_chance(story):
    story.upstream("Fix lint", {"b.py": settings(s0="'b'", s3=0)})
    story.upstream("Something else (#9)", {"a.py": "pass\n" + settings()}, tag="v2")
    assert verdict(story, {"a.py": settings() + "pass\n"}, "Fix lint (#9)")["verdict"] == "no"


def test_a_line_that_upstream_changed_is_not_one_that_it_deleted(story):
    story.upstream("Change", {"a.py": settings(s5=50)}, tag="v2")
    assert verdict(story, {"a.py": settings(s5=None)})["verdict"] == "no"


def test_a_commit_that_was_always_empty_is_kept(story):
    story.release("v2", {"a.py": settings(s5=50)})
    found = verdict(story, {})
    assert (found["verdict"], found["outcome"]) == ("no", "clean")


def test_a_backport_that_upstream_has_reworked_since_is_upstreams(story):
    files = {"a.py": settings() + feature(*range(12))}
    story.upstream("Add the feature (#9)", files)
    reworked = files["a.py"].replace("(4)", "(4, quickly=True)")
    story.upstream("Hurry", {"a.py": reworked}, tag="v2")
    assert verdict(story, files, "Add the feature (#9)")["verdict"] == "yes"


def test_a_backport_with_a_line_of_the_forks_own_is_partly_upstreams(story):
    story.upstream("Add the feature (#9)", {"a.py": settings() + feature(*range(12))}, tag="v2")
    own = {"a.py": settings() + feature(*range(12)) + "skip_the_warm_up()\n"}
    assert verdict(story, own, "Add the feature (#9)")["verdict"] == "partly"


def test_a_patch_that_only_shares_boilerplate_is_the_forks_own(story):
    def model(name):
        steps = "".join(f"    layer = build_the_layer(layer, setting_{number})\n" for number in range(8))
        return (
            f"def build(layer, setting):\n{steps}"
            if not name
            else f"def {name}({name}_a, {name}_b):\n{steps}"
        )

    story.upstream("Add a model", {"a.py": model("")})
    story.git("tag", "-f", "v1")
    story.upstream("Add lunar", {"a.py": model("") + model("lunar")}, tag="v2")
    assert verdict(story, {"a.py": model("") + model("solar")}, "Add solar")["verdict"] == "no"
