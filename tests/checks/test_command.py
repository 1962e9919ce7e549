import sqlite3

import pytest

from tests.support.cli import patchstack


@pytest.fixture
def bumped(story):
    """Upstream moves a function, and the fork's pick that imports it merges cleanly."""
    story.release("v1", {"app/__init__.py": "", "app/util.py": "def pad(): ...\n"})
    story.branch("old", "v1")
    story.commit("Use padding", {"app/feature.py": "from app.util import pad\n"})
    story.upstream("Move padding (#7)", {"app/util.py": "", "app/layout.py": "def pad(): ...\n"})
    story.release("v2")
    story.branch("new", "v2")
    story.git("cherry-pick", "old")
    return story


def configure(story, checks):
    story.manifest.write_text(f"version: 1\nrepo: repo\nchecks: {checks}\n")


@pytest.mark.parametrize("previous", [(), ("--previous", "v1..old")])
def test_a_finding_names_the_pick_the_upstream_commit_and_the_new_home(bumped, previous):
    [finding] = bumped.run("check", "v2..new", *previous, "--json", code=1).json["findings"]
    assert finding.pop("fix")["edits"] == [
        {
            "path": "app/feature.py",
            "line": 1,
            "old": "from app.util import pad\n",
            "new": "from app.layout import pad\n",
        }
    ]
    assert finding == {
        "severity": "error",
        "rule": "missing-import",
        "path": "app/feature.py",
        "line": 1,
        "column": 22,
        "end_column": 25,
        "symbol": "pad",
        "message": 'app.util has no "pad" to import; moved to app.layout',
        "commit": bumped.oid("new"),
        "inherited": False,
        "scope": "",
        "removed_by": {"commit": bumped.oid("v2~"), "subject": "Move padding (#7)"},
        "moved_to": "app.layout",
        "repaired_by": None,
        "candidates": [],
    }


def test_a_finding_shows_its_repair_and_where_it_was_learned(bumped):
    said = bumped.run("check", "v2..new", code=1).out
    assert "sure repair: Imported pad from app.layout." in said
    assert f"learned from {bumped.oid('v2~')[:10]} app/layout.py:1" in said
    assert "Next: patchstack check v2..new --diff " in said


def test_git_applies_the_diff_and_then_the_check_passes(bumped):
    odd = b"from app.util import pad\r\n# \x1b\r\npad()"
    bumped.commit("More", {"app/é b.py": odd})
    objects = bumped.git("count-objects")
    sure = bumped.run("check", "v2..new", "--diff", code=1)
    assert bumped.git("count-objects") == objects
    assert "this repairs 2 findings" in sure.err
    bumped.git("apply", stdin=sure.out.encode())
    assert (bumped.path / "app/é b.py").read_bytes() == odd.replace(b"util", b"layout")
    bumped.commit("Repair")
    assert bumped.run("check", "v2..new", "--diff").out == ""


def test_likely_repairs_are_printed_only_on_request(bumped):
    bumped.commit("More", {"app/feature.py": "from app import util\nutil.pad(), vars(util)['pad']\n"})
    sure = bumped.run("check", "v2..new", "--diff", code=1)
    assert sure.out == "" and "--likely repairs 1 more" in sure.err
    assert "+from app.layout import pad" in bumped.run("check", "v2..new", "--diff", "--likely", code=1).out
    assert "add --fix or --diff" in bumped.run("check", "v2..new", "--likely", code=2).err
    assert "give one" in bumped.run("check", "v2..new", "--diff", "--json", code=2).err


def test_the_verdict_comes_first_and_never_says_safe(bumped):
    assert bumped.run("check", "v1..old").out == "Check: no broken references in 1 Python file\n"
    failed = bumped.run("check", "v2..new", code=1).out
    assert failed.startswith("Check: 1 new error\n")
    assert "app/feature.py:1" in failed and "Use padding" in failed and "Move padding (#7)" in failed


def test_an_inherited_error_is_counted_shown_on_request_and_fails_nothing(bumped):
    counted = bumped.run("check", "v2..new", "--previous", "v2..new").out
    assert "1 inherited finding" in counted and "app/feature.py" not in counted
    out = bumped.run("check", "v2..new", "--previous", "v2..new", "--inherited").out
    assert "no new broken references" in out and "Inherited" in out and "app/feature.py:1" in out


def test_annotations_escape_what_github_would_obey(bumped):
    bumped.commit("100% ::done", {"a,b:c.py": "gone"})
    first, _ = bumped.run("check", "v2..new", "--format", "github", code=1).out.splitlines()
    assert first.startswith("::error file=a%2Cb%3Ac.py,line=1,title=undefined-name::")
    assert first.endswith("100%25 ::done")


def test_each_finds_a_pick_that_a_later_one_repairs(bumped):
    broken = bumped.oid("new")
    bumped.commit("Unrelated", {"notes.txt": ""})
    repair = bumped.commit("Repair", {"app/feature.py": "from app.layout import pad\n"})
    bumped.run("check", "v2..new")
    [finding] = bumped.run("check", "v2..new", "--each", "--json", code=1).json["findings"]
    assert (finding["commit"], finding["repaired_by"]) == (broken, repair)


def test_an_ignored_finding_is_listed_with_its_reason(bumped):
    configure(bumped, "{ignore: [{rule: missing-import, path: 'app/**', reason: dead code}]}")
    document = bumped.run("check", "v2..new", "--json").json
    assert document["findings"] == [] and document["ignored"][0]["reason"] == "dead code"
    configure(bumped, "{ignore: [{rule: missing-import, path: 'tests', reason: dead code}]}")
    bumped.run("check", "v2..new", code=1)


@pytest.mark.parametrize(
    ("checks", "said"),
    [
        ("{ignore: [{rule: syntax}]}", "gives no reason"),
        ("{ignore: [{reason: noise}]}", "would match everything"),
        ("{ignore: [{path: ., reason: noise}]}", "would match everything"),
        ("{ignore: [{rule: missing-imprt, reason: x}]}", 'did you mean "missing-import"'),
        ("{commands: [{run: make, timeout: 0}]}", "time limit"),
        ("{roots: [../elsewhere]}", "outside the repository"),
        ("{roots: [scr]}", "is no folder"),
    ],
)
def test_bad_settings_are_refused_with_their_line(bumped, checks, said):
    configure(bumped, checks)
    complaint = bumped.run("check", "v2..new", code=2).err
    assert "stack.yaml:3" in complaint and said in complaint


def test_the_manifest_can_name_a_root(bumped):
    bumped.commit("Add a plugin", {"x/y/plug.py": "", "app/feature.py": "from plug import gone"})
    bumped.run("check", "v2..new")
    configure(bumped, "{roots: [., x/y/]}")
    assert "gone" in bumped.run("check", "v2..new", code=1).out


def test_commands_run_in_a_work_tree_of_the_tip_and_keep_their_output(bumped):
    configure(
        bumped,
        "{commands: [{name: read, run: 'cat app/util.py; touch litter'},"
        " {name: build, run: 'echo no >&2; exit 4'},"
        " {name: hang, run: 'echo started; sleep 60', timeout: 1}]}",
    )
    document = bumped.run("check", "v1..old", "--json", code=1).json
    assert [(run["exit_code"], run["output"]) for run in document["commands"]] == [
        (0, "def pad(): ...\n"),
        (4, "no\n"),
        (None, "started\n"),
    ]
    assert {test["id"]: test["verdict"] for test in document["tests"]} == {"build": "upstream", "hang": "new"}
    assert [finding["symbol"] for finding in document["findings"]] == ["hang"]
    assert bumped.git("status", "--short") == "" and len(bumped.git("worktree", "list").splitlines()) == 1


@pytest.mark.parametrize(
    "args", [("v2..nothing",), ("v2..old",), ("v2...new",), ("v2..new", "--previous", "nothing")]
)
def test_what_is_no_stack_is_refused(bumped, args):
    assert "hint:" in bumped.run("check", *args, code=2).err


def test_the_forks_code_is_never_run(bumped):
    trap = f"open({str(bumped.folder / 'ran')!r}, 'w')\n"
    bumped.commit(
        "Add traps", {f"trap{n}.py": f"{trap}import trap{n + 1}\n" for n in range(20)} | {"conftest.py": trap}
    )
    bumped.run("check", "v2..new", code=1)
    assert not (bumped.folder / "ran").exists()


def spoil_rows(path):
    with sqlite3.connect(path) as database:
        database.execute("UPDATE facts SET value = x'80'")
    database.close()


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"not a database" * 100),
        lambda path: path.write_bytes(path.read_bytes()[:5000]),
        lambda path: (path.unlink(), path.mkdir()),
        spoil_rows,
    ],
)
def test_a_damaged_or_unwritable_cache_changes_no_result(bumped, damage):
    first = bumped.run("check", "v2..new", "--json", code=1).json
    damage(bumped.repo.state_dir / "cache" / "checks.sqlite")
    assert bumped.run("check", "v2..new", "--json", code=1).json == first


def test_a_remembered_result_is_not_given_for_other_settings_or_another_previous_stack(bumped):
    bumped.commit("Add a plugin", {"x/y/plug.py": "", "app/feature.py": "from plug import gone"})
    bumped.run("check", "v2..new")
    configure(bumped, "{roots: ['.', x/y]}")
    bumped.run("check", "v2..new", code=1)
    bumped.run("check", "v2..new", "--previous", "v2..new")


def test_a_bare_partial_clone_is_enough(bumped):
    bumped.git("config", "uploadpack.allowFilter", "true")
    bumped.git("clone", "-q", "--bare", "--filter=blob:none", f"file://{bumped.path}", bumped.folder / "bare")
    assert "moved to app.layout" in patchstack(bumped.folder / "bare", "check", "v2..new", code=1).out


def test_with_no_range_it_checks_production_and_then_the_candidate(bumped):
    bumped.git("checkout", "-q", "main")
    bumped.init("v1..old")
    assert bumped.run("check", "--json").json["tip"] == bumped.oid("old")
    bumped.run("replay", "v2", "--no-check")
    assert "brought by use-padding" in bumped.run("check", code=1).out
    assert bumped.run("status", "--json", code=None).json["findings"][0]["symbol"] == "pad"
