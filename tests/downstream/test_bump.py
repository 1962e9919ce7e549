SECTION = """
    pins: [{file: Dockerfile, line: 'ARG AT={branch} "{commit}"'}]
    assumptions: [{name: "<b>one|two", file: requirements.txt, literal: a==1}]
    dependencies: {upstream: requirements.txt, files: requirements.txt}
"""


def fork_with_two_patches(bump):
    """Upstream takes the one that needs a build."""
    old = {"requirements.txt": "a==1\n", "lib/__init__.py": ""}
    bump.upstream(old, {"requirements.txt": "a==2\n", "fast.c": "int x;\n"})
    story = bump.story
    story.branch("fork", "v1.0")
    patches = {
        "c": story.commit("C", {"fast.c": "int x;\n"}),
        "py": story.commit("Py", {"lib/a.py": "a = 1\n"}),
    }
    story.git("checkout", "-q", "main")
    bump.downstream(SECTION, {"Dockerfile": 'ARG AT=fork ""\n', "requirements.txt": "a==1\n"}, patches)
    return story


def test_the_pins_follow_a_bump_from_before_the_replay_to_after_promotion(bump):
    story = fork_with_two_patches(bump)
    assert "the tip of fork-v1.1, and there is no such branch" in bump.update(code=2).err
    assert bump.check("--json", code=1).json["install"]["needs"] == "source-build"

    story.run("replay", "v1.1")
    tip = story.oid("fork-v1.1")
    bump.update()
    assert bump.read("Dockerfile").decode() == f'ARG AT=fork-v1.1 "{tip}"\n'
    before = bump.check("--json", code=1).json
    assert before["install"]["needs"] == "wheel-and-patches"

    story.run("promote")
    bump.write({"Dockerfile": f'ARG AT=fork-v1.1 "{tip[:9]}"\n'})
    bump.update()
    assert bump.read("Dockerfile").decode() == f'ARG AT=fork "{tip[:9]}"\n'
    after = bump.check("--json", code=1).json
    assert (after["from"], after["dependencies"]) == ("v1.0", before["dependencies"])
    assert after["dependencies"][-1]["status"] == "new-conflict"


def test_a_report_shows_the_results_or_why_there_are_none(bump):
    story = fork_with_two_patches(bump)
    story.run("replay", "v1.1")
    story.git("remote", "add", "upstream", "https://example.com/us/lib")

    section = story.run("report", "--full").out
    assert "not ready for v1.1: 1 stale pin, 1 broken assumption, 1 new conflict" in section
    assert "&lt;b&gt;one\\|two" in section
    assert f"https://example.com/us/lib/commit/{story.oid('v1.1')}" in section
    assert "| a | new-conflict; has become a downgrade | `==1` |" in section

    bump.write({"Dockerfile": None})
    assert "Not checked: stack.yaml:7: there is no file Dockerfile" in story.run("report").out
    assert story.run("report", "--json").json["downstream"]["ok"] is None


def test_with_no_patch_the_commit_is_the_release(bump):
    bump.upstream()
    bump.downstream("pins: [{file: f, line: 'at {commit}'}]", {"f": "at 0123abc"})
    bump.update()
    assert bump.read("f").decode() == f"at {bump.story.oid('v1.1')}"


def test_rollback_and_status_say_when_the_pins_no_longer_match_production(bump):
    story = fork_with_two_patches(bump)
    story.run("downstream", "update", "v1.0")
    story.run("replay", "v1.1")
    bump.update()
    assert story.run("status", "--json").json["stale_pins"] == []
    assert "downstream update v1.1" in story.run("promote").out
    bump.update()
    assert "downstream update v1.0" in story.run("rollback", "fork-v1.0-final").out
    assert story.run("status", "--json").json["stale_pins"] == ["Dockerfile:1"]
    story.run("downstream", "update", "v1.0")
    assert "pins" not in story.run("status").out
    bump.write({"Dockerfile": "ARG AT=what # now\n"})
    assert story.run("status", "--json").json["stale_pins"] == ["Dockerfile"]
