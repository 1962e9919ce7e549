"""Each test of a real pytest is judged by itself."""

import subprocess

import pytest

from tests.support.bumps import append_to_manifest, commit_on, resolve, stop
from tests.support.releases import objections
from tests.support.testing import PATCHES, PYTEST, TAX, one_test, rate, shop, verdicts

FAILS = "assert 1 == 2"


def bump(story, code):
    return story.run("bump", "--json", code=code).json


def counting(story, name):
    """A test that passes, and the file with a line for each of its runs."""
    log = story.folder / f"{name}.log"
    return one_test(name, f"print('ran', file=open({str(log)!r}, 'a'))"), log


def test_a_new_failure_holds_the_release_and_names_its_patch_and_upstreams_commit(story):
    noise = [{"docs.txt": f"{number}\n"} for number in range(5)]
    commits = shop(story, *noise[:3], rate(0.1), *noise[3:])

    (test,) = bump(story, 1)["tests"]

    assert (test["id"], test["verdict"], test["pick"]) == ("tests/test_tax.py::test_tax", "new", "tax")
    assert test["cause"] == commits[3]
    shown = story.run("status").out
    assert "assert 0.05 == 5" in shown and "+    return 0.1" in shown
    assert "tax(50)" in story.run("test", "--only", test["id"], code=1).out
    assert objections(story) == ["errors"]


def test_old_failures_hold_nothing_and_hide_nothing(story):
    upstreams = one_test("theirs", FAILS) | {"tests/test_absent.py": "import not_installed\n"}
    shop(story, upstreams, base=one_test("old", FAILS), run=f"{PYTEST} -x")
    old = {"test_old": "inherited", "test_theirs": "upstream", "tests/test_absent.py": "upstream"}
    assert verdicts(bump(story, 0)) == old
    assert "is ready" in story.run("status").out

    commit_on(story, "fork-v2", "Slip", rate(3))
    result = story.run("test", "--json", code=1).json
    assert verdicts(result) == old | {"test_tax": "new"}
    assert [test["pick"] for test in result["tests"] if test["verdict"] == "new"] == ["slip"]


def test_an_old_failure_in_one_pytest_does_not_keep_the_next_from_running(story):
    run = f"{PYTEST} tests/test_old.py && PYTHONPATH=. {PYTEST} tests/test_tax.py"
    shop(story, rate(0.1), base=one_test("old", FAILS), run=run)
    assert verdicts(bump(story, 1)) == {"test_old": "inherited", "test_tax": "new"}


def test_a_test_of_upstreams_that_the_fork_had_mended_is_new_when_it_fails_again(story):
    base = one_test("fixed", "assert shop.rate() == open('fix').read().count('x')", "import shop") | {
        "fix": ""
    }
    shop(story, rate(11), base=base, patches=[("Owners", {"OWNERS": ""}), ("Fix", {"fix": "x" * 10})])
    (test,) = bump(story, 1)["tests"]
    assert (test["verdict"], test["pick"]) == ("new", "fix")


def test_what_passes_the_second_time_is_flaky(story):
    mark = story.folder / "mark"
    body = f"path = Path({str(mark)!r}); ran = path.exists(); path.touch(); assert ran"
    shop(story, base=one_test("moody", body, "from pathlib import Path"))
    assert verdicts(bump(story, 0)) == {"test_moody": "flaky"}


def test_what_fails_only_after_another_test_is_not_flaky(story):
    spoiling = one_test("a_spoiler", "shop.spoiled = True", "import shop")
    shop(
        story,
        one_test("z_last", "assert not hasattr(shop, 'spoiled')", "import shop"),
        patches=[("Spoil", spoiling)],
    )
    assert verdicts(bump(story, 1)) == {"test_z_last": "new"}


def test_only_the_failed_tests_run_again_and_no_result_is_had_twice(story):
    passing, log = counting(story, "counted")
    shop(story, base=passing | one_test("old", FAILS))
    for command in ("bump", "test", "check", "promote"):
        story.run(command)
    assert log.read_text() == "ran\n"


def test_fresh_runs_them_again(story):
    passing, log = counting(story, "counted")
    shop(story, base=passing)
    story.run("bump")
    story.run("test", "--fresh")
    assert log.read_text() == "ran\nran\n"


def test_a_kept_failure_of_production_does_not_excuse_another_one(story):
    tool = story.folder / "tool"
    tax = one_test("tax", f"open({str(tool)!r}); assert tax(50) == 5", "from tax import tax")
    shop(story, patches=[("Tax", TAX | tax)])
    assert verdicts(bump(story, 0)) == {"test_tax": "inherited"}
    tool.touch()
    commit_on(story, "fork-v2", "Slip", rate(3))
    assert verdicts(story.run("test", "--json", code=1).json) == {"test_tax": "new"}


@pytest.mark.parametrize(
    "entry", ['symbol: "tests/test_tax.py::test_tax"', "symbol: test_tax", "path: tests"]
)
def test_a_new_failure_can_be_waived_with_a_reason(story, entry):
    shop(story, rate(0.1))
    append_to_manifest(story, f"  ignore: [{{rule: command, {entry}, reason: the rate is a share now}}]\n")
    assert bump(story, 0)["tests"][0]["ignored"] == "the rate is a share now"
    story.run("promote")


@pytest.mark.parametrize(
    "upstream",
    [
        {"conftest.py": "collect_ignore = ['tests/test_tax.py']\n"},
        {
            "conftest.py": "import pytest\n\ndef pytest_runtest_setup(item):\n"
            "    if 'tax' in item.name:\n        pytest.skip()\n"
        },
    ],
)
def test_a_test_of_the_forks_that_no_longer_runs_is_a_decision(story, upstream):
    shop(story, upstream)
    assert verdicts(bump(story, 0)) == {"test_tax": "missing"}
    (decision,) = story.run("review", "--json").json["decisions"]
    assert (decision["by"], decision["pick"], decision["state"]) == ("check", "tax", "pending")
    story.run("promote", code=1)
    story.run("review", "--accept-all")
    story.run("promote")


def test_promote_waits_for_a_doubt_that_its_own_check_finds(story):
    shop(story, {"conftest.py": "collect_ignore = ['tests/test_tax.py']\n"})
    story.run("replay", "v2", "--no-check")
    assert "nobody has accepted" in story.run("promote", code=1).err


def test_a_file_that_cannot_be_collected_hides_its_tests(story):
    shop(
        story,
        {
            "shop.py": "import sys\nassert 'tax' not in sys.modules\n" + rate(10)["shop.py"],
            "tests/test_rate.py": None,
        },
    )
    assert verdicts(bump(story, 1)) == {"tests/test_tax.py": "new", "test_tax": "missing"}


def test_the_tests_of_a_dropped_patch_and_upstreams_own_are_not_missed(story):
    shop(story, {"tests/test_gone.py": None}, base=one_test("gone", "pass"))
    story.run("drop", "tax", "--reason", "no more tax")
    assert bump(story, 0)["tests"] == []


@pytest.mark.parametrize("run", [f"{PYTEST} -k nothing_matches", f"{PYTEST} tests/test_old.py"])
def test_a_run_in_which_nothing_passed_proves_nothing(story, run):
    shop(story, base=one_test("old", FAILS), run=run)
    shown = story.run("bump").out
    assert "is untested" in shown and "proves nothing" in shown and "ready" not in shown
    assert story.run("test", "--json", code=1).json["tested"] is False


def test_with_no_command_it_is_untested_and_one_is_offered(story):
    shop(story, run=None)
    for shown in (story.run("bump").out, story.run("report").out):
        assert "untested" in shown and "ready" not in shown and "pytest" in shown
    story.run("init", "--test", PYTEST)
    story.run("check")
    assert "is ready" in story.run("status").out


def test_a_test_that_hangs_is_named_and_its_children_end_with_it(story):
    pid = story.folder / "pid"
    body = f"os.system('echo $$ > {pid}; exec sleep 100')"
    shop(story, base=one_test("hangs", body, "import os"), timeout=3)
    assert "timed out after 3 seconds, in tests/test_hangs.py::test_hangs" in story.run("bump", code=1).out
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", pid.read_text().strip()], capture_output=True, text=True
    )
    assert state.stdout.strip()[:1] in ("", "Z")


def test_the_lists_hold_the_stacks_tests_then_upstreams_that_bear_on_it(story):
    log = story.folder / "lists"
    upstream = one_test("about", "pass", "from shop import rate") | one_test("other", "pass")
    patches = [("Tax", TAX | {"shop.py": rate(10)["shop.py"] + "OURS = 1\n"})]
    shop(story, upstream, patches=patches, run=f"echo $PATCHSTACK_TESTS / $PATCHSTACK_FILES > {log}")
    story.run("bump")
    assert log.read_text() == "tests/test_tax.py tests/test_about.py / shop.py tax.py tests/test_tax.py\n"


def test_the_tree_under_test_wins_over_an_editable_install(story, monkeypatch):
    package = {"deep/code/pkg/__init__.py": "RATE = 10\n", "deep/code/gone.py": ""}
    tests = one_test("pkg", "assert pkg.RATE == 10", "import pkg") | one_test(
        "gone", "__import__('go' + 'ne')"
    )
    shop(
        story,
        {"deep/code/pkg/__init__.py": "RATE = 1\n", "deep/code/gone.py": None},
        base=package,
        patches=[("Tests", tests)],
    )
    story.git("checkout", "-q", "fork")
    monkeypatch.setenv("PYTHONPATH", str(story.path / "deep/code"))
    assert verdicts(bump(story, 1)) == {"test_pkg": "new", "test_gone": "new"}


def test_workers_of_xdist_report_through_their_controller(story):
    shop(story, rate(0.1), run=f"{PYTEST} -n 2")
    story.run("replay", "v2", code=1)
    assert verdicts(story.run("status", "--json").json) == {"test_tax": "new"}


def test_where_the_patch_merges_with_no_commit_in_between_the_range_is_given(story):
    steps = [{"limit": f"{number}\n"} for number in range(2, 6)]
    tests = one_test("limit", "assert open('limit').read() == '50\\n'")
    shop(story, *steps, base={"limit": "1\n"}, patches=[("Limit", {"limit": "50\n"} | tests)])
    resolve(story, stop(story), {"limit": "55\n"}, code=1)
    (test,) = story.run("test", "--blame", "--json", code=1).json["tests"]
    assert (test["cause"], test["cause_range"]) == (None, f"{story.oid('v1')}..{story.oid('v2~')}")


def test_a_patch_is_obsolete_when_its_tests_pass_without_it(story):
    higher = rate(20) | one_test("high", "assert rate() > 15", "from shop import rate")
    needless = {"extra.py": ""} | one_test("always", "pass")
    own = {"own.py": "X = 1\n"} | one_test("own", "assert own.X", "import own")
    shop(story, rate(30), patches=[("Higher", higher), ("Needless", needless), ("Own", own), PATCHES[0]])

    shown = story.run("bump", code=3).out
    assert "already pass on bare v2" in shown and "Next: patchstack skip --reason" in shown

    patches = story.run("test", "--patches", "--json").json["patches"]
    found = {patch["id"]: patch["verdict"] for patch in patches}
    assert found == {"higher": "obsolete", "needless": "untested", "own": "needed", "owners": "untested"}


def test_the_resolver_gets_the_test_the_patch_and_the_commit_and_its_repair_is_run(story):
    shop(story, rate(0.1))
    brief = story.folder / "brief"
    resolver = f"cat > {brief}; sed -i 's| / 100||' tax.py; echo The rate is a share"

    result = story.run("bump", "--resolver", resolver, "--json").json

    for fact in ("assert tax(50) == 5", "+    return net * rate() / 100", "+    return 0.1"):
        assert fact in brief.read_text()
    assert (result["tests"], result["tested"], objections(story)) == ([], True, ["review"])
    assert not story.run("review", "--json").json["decisions"][0]["changes_test"]


@pytest.mark.parametrize("edit", ["sed -i 's/== 5/> 0/' tests/test_tax.py", "rm tests/test_tax.py"])
def test_a_repair_that_changes_or_removes_a_test_is_marked(story, edit):
    shop(story, rate(0.1))
    assert "changes a test" in story.run("bump", "--resolver", f"{edit}; echo Mended").out
    assert "changes a test" in story.run("review").out


def test_what_a_test_prints_stays_in_the_clone(story):
    shop(story, base=one_test("old", "assert not 'private ' + 'words'"))
    story.run("bump")
    record = story.git("show", "refs/patchstack/fork/runs/v2:run.json")
    assert "test_old" in record and "private" not in record


def test_what_fails_in_every_clean_tree_is_not_flaky(story):
    tests = one_test("a", "assert shop.rate() > 1 or os.path.exists('out')", "import os, shop")
    shop(story, rate(0.1), patches=[("Tests", tests | one_test("b", "open('out', 'w')"))])
    story.run("replay", "v2", code=1)


@pytest.mark.parametrize(
    ("body", "run"),
    [
        ("assert rate() > int(os.environ['LEAST'])", f"LEAST=50 {PYTEST} && LEAST=1 {PYTEST}"),
        (
            "for least in (50, 1):\n        with subtests.test(least=least):\n"
            "            assert rate() > least",
            PYTEST,
        ),
    ],
)
def test_an_old_failure_hides_no_new_one_under_the_same_id(story, body, run):
    test = f"import os\nfrom shop import rate\n\n\ndef test_it(subtests):\n    {body}\n"
    shop(story, rate(0.1), patches=[("Test", {"tests/test_it.py": test})], run=run)
    assert "new" in verdicts(story.run("replay", "v2", "--json", code=1).json).values()


def test_an_id_that_holds_the_trees_path_is_the_same_in_every_tree(story):
    test = "import pytest\n@pytest.mark.parametrize('file', [__file__])\ndef test_old(file): assert False\n"
    shop(story, base={"tests/test_old.py": test}, run=f"{PYTEST.removesuffix(' -p no:cacheprovider')} --sw")
    assert list(verdicts(bump(story, 0)).values()) == ["inherited"]


def test_a_patch_whose_tests_need_an_earlier_one_is_not_called_needed(story):
    higher = rate(20) | one_test(
        "high", "assert rate() > helper.LEAST", "import helper\nfrom shop import rate"
    )
    shop(story, rate(20), patches=[("Helper", {"helper.py": "LEAST = 15\n"}), ("Higher", higher)])
    story.run("bump")
    assert story.run("test", "--patches", "--json").json["patches"][1]["verdict"] == "untested"
