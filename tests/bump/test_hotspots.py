import os
from pathlib import Path

import pytest

from tests.support.cli import patchstack
from tests.support.forks import fork, settings, three_releases
from tests.support.story import Story


def audit(story, *args):
    return story.run("hotspots", *args, "--json").json


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_past_stacks_are_ranked_through_renames_with_no_manifest_and_no_side_effect(story):
    ranges = three_releases(story)
    before = story.git("for-each-ref"), story.git("status", "--porcelain")
    found = audit(story, *ranges)
    assert (story.git("for-each-ref"), story.git("status", "--porcelain")) == before
    assert columns(found["files"], "path", "bumps", "picks", "hunks", "former_paths") == [
        ("core/sampler.py", 2, 2, 2, ["sampler.py"]),
        ("conf.py", 1, 1, 1, []),
    ]
    assert columns(found["symbols"], "symbol", "bumps") == [("Sampler.draw", 2)]
    assert columns(found["patches"], "id", "survived", "by_hand", "carried") == [
        ("tune-sampler", 2, 2, True),
        ("raise-limit", 1, 1, False),
        ("set-quiet-option", 2, 0, True),
    ]
    assert columns(found["causes"], "subject", "hunks") == [
        ("Double the rate (#11)", 2),
        ("Triple the rate (#13)", 1),
    ]
    assert columns(found["advice"], "action", "patch") == [("reshape", "tune-sampler")]
    assert columns(found["worst"], "name") == [("tune-sampler",)]
    assert "spared 2 conflicts in 2 bumps" in found["worst"][0]["advice"]
    assert columns(found["sizes"], "release", "patches", "lines") == [("v1", 3, 6), ("v2", 2, 4)]


def test_the_terminal_starts_with_the_worst_and_keeps_subjects_as_text(story):
    out = story.run("hotspots", *three_releases(story, hot="Tune [red]x[/] \x1b[2J")).out
    assert out.startswith("2 bumps from v1 to v3 left 3 hunks in 2 files.")
    assert "1. reshape tune" in out
    assert "\x1b" not in out
    assert "--onto v3 --html hotspots.html" in out


def test_a_second_audit_reads_the_cache_and_a_damaged_cache_is_rebuilt(story):
    ranges = three_releases(story)
    first = audit(story, *ranges)
    cache = story.path / ".git/patchstack/cache/checks.sqlite"
    written = cache.read_bytes()
    assert b"Sampler.draw" in written
    assert audit(story, *ranges) == first
    assert cache.read_bytes() == written
    cache.write_bytes(written.replace(b"Sampler.draw", b"Damaged.here"))
    assert audit(story, *ranges) == first


def test_picks_count_what_git_leaves_and_by_hand_what_the_resolvers_leave(story):
    story.release("v1", {"i.py": "import os\n\nprint(os)\n", "gone.py": settings()})
    story.release("v2", {"i.py": "import os\nimport re\n\nprint(os)\n", "gone.py": None})
    files = {"i.py": "import os\nimport sys\n\nprint(os)\nprint(sys)\n", "gone.py": settings(s1=0)}
    fork(story, "fork", "v1", ("Patch", files))
    found = audit(story, "v1..fork", "--onto", "v2")
    assert columns(found["files"], "path", "picks", "hunks", "by_hand") == [
        ("i.py", 1, 1, 0),
        ("gone.py", 1, 0, 1),
    ]


def test_a_folded_patchs_conflicts_count_for_the_patch_that_took_it_in(story):
    line = "compute_the_fifth_setting()"
    story.release("v1", {"a.py": settings()})
    story.release("v2", {"a.py": settings(s5=50)})
    fork(story, "fork-v1", "v1", ("Feature", {"f.py": "f = 1\n"}), ("Fix", {"a.py": settings(s5=line)}))
    fork(story, "fork-v2", "v2", ("Feature", {"f.py": "f = 1\n", "a.py": settings(s5=line)}))
    found = audit(story, "v1..fork-v1", "v2..fork-v2")
    assert columns(found["patches"], "id", "absorbed", "hunks") == [("feature", ["fix"], 1)]


def test_nobody_is_told_to_send_what_upstream_has(story):
    story.release("v1", {"a.py": settings()})
    story.upstream("Change five (#9)", {"a.py": settings(s5=50)})
    story.upstream("Change six", {"a.py": settings(s5=50, s6=60)}, tag="v2")
    fork(story, "fork", "v1", ("Change five", {"a.py": settings(s5=50)}))
    found = audit(story, "v1..fork", "--onto", "v2")
    assert columns(found["advice"], "action", "patch") == [("drop", "change-five")]
    assert found["patches"][0]["advice"] == "Nothing to do: upstream has it now."


def test_a_recorded_run_is_audited_with_its_note_and_joins_the_rebuilt_history(story):
    three_releases(story)
    story.init("v2..fork-v2")
    worktree = Path(story.run("replay", "v3", "--no-check", "--json", code=3).json["worktree"])
    (worktree / "core/sampler.py").write_text(story.show("fork-v2", "sampler.py"))
    story.run("continue", "--note", "kept <our> rate")
    alone = audit(story, "--html", "page.html")
    assert columns(alone["files"], "path", "picks") == [("core/sampler.py", 1)]
    assert "kept &lt;our&gt; rate" in (story.folder / "page.html").read_text()
    for last in ([], ["--onto", "v3"]):
        joined = audit(story, "v1..fork-v1", "v2..fork-v2", *last)
        assert columns(joined["bumps"], "onto", "recorded") == [("v2", False), ("v3", True)]
        assert columns(joined["patches"], "id", "bumps")[0] == ("tune-sampler", 2)


def test_with_no_history_it_says_what_to_run_and_still_looks_ahead(story):
    story.release("v1", {"a.py": settings()})
    near = story.upstream("Near", {"a.py": settings(s20=0)})
    story.upstream("Far, and renamed", {"a.py": None, "b.py": "top = 1\n" + settings(s20=0, s10=0)})
    top = "".join(f"ours_{number} = 1\n" for number in range(10))
    patches = (
        ("Insert", {"a.py": settings(s2=f"2\n{top}")}),
        ("Edit", {"a.py": settings(s2=f"2\n{top}", s20=1)}),
    )
    fork(story, "fork", "v1", *patches)
    story.init("v1..fork")
    found = audit(story, "--html", "page.html")
    assert found["files"] == []
    assert found["ahead"]["files"] == [{"path": "b.py", "commits": [near], "patches": ["edit"], "places": 1}]
    assert "Next: patchstack hotspots --onto NEW" in story.run("hotspots").out
    assert columns(audit(story, "--onto", "main")["files"], "path") == [("b.py",)]


def test_bumps_without_conflicts_make_a_page_too(story):
    story.release("v1", {"a.py": settings()})
    story.release("v2", {"a.py": settings(s1=0)})
    fork(story, "fork", "v1", ("Patch", {"a.py": settings(s20=0)}))
    assert "left no conflict" in story.run("hotspots", "v1..fork", "--onto", "v2", "--html", "page.html").out
    assert "0 decisions by hand" in (story.path / "page.html").read_text()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("v1..fork-v1", "--onto NEW"),
        ("v2..fork-v1 --onto v3", "is not a stack"),
        ("v1..fork-v1 v3..fork-v2", "is not a stack"),
        ("v1..v1 --onto v3", "has no commits"),
        ("v1...fork-v1 --onto v3", "is not a range"),
        ("v2..fork-v2 v1..fork-v1", "oldest first"),
        ("v1..fork-v1 --onto v2 --html no/page.html", "does not exist"),
        ("v1..fork-v1 --onto v2 --html .", "not a regular file"),
    ],
)
def test_bad_input_says_what_to_do(story, args, message):
    three_releases(story)
    assert message in story.run("hotspots", *args.split(), code=2).err


def test_every_kind_of_conflict_is_forecast_and_audited_in_a_bare_sha256_repository(tmp_path):
    odd = os.fsdecode(b"caf\xe9 \n.py")

    def links(story, target):
        (story.path / "link").unlink(missing_ok=True)
        (story.path / "link").symlink_to(target)

    with Story(tmp_path / "story", "--object-format=sha256") as story:
        links(story, "a")
        story.release("v1", {odd: settings(), "moved.py": settings(s0="'m'"), "tool": "run\n"})
        links(story, "b")
        renamed = {"moved.py": None, "theirs.py": settings(s0="'m'")}
        story.release("v2", {odd: settings(s5=50), "both.txt": "up\n", "place/in.txt": "in\n", **renamed})
        story.branch("fork", "v1")
        links(story, "c")
        (story.path / "tool").chmod(0o755)
        renamed = {"moved.py": None, "ours.py": settings(s0="'m'")}
        story.commit(b"Caf\xe9\n", {odd: settings(s5=-5), "both.txt": "fork\n", "place": "file\n", **renamed})
        story.git("clone", "-q", "--bare", ".", "../bare")
        patchstack(story.folder, "init", "v1..fork", "--repo", "bare")
        assert "caf\\xe9 \\x0a.py" in story.run("plan", "v2").out
        for _ in ("replayed", "cached"):
            found = audit(story, "--onto", "v2", "--html", "page.html")
            assert {odd, "link", "both.txt", "theirs.py"} <= {file["path"] for file in found["files"]}
        assert "caf\\xe9" in (story.folder / "page.html").read_text()
