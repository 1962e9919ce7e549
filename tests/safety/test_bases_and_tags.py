"""A release drops nothing of the fork's, goes only forwards, and can always be rolled back."""

import itertools
import shutil
import subprocess

import pytest

from tests.support.bumps import add_fork_remote, append_to_manifest, install_hook, quiet_bump
from tests.support.cli import patchstack
from tests.support.releases import objections
from tests.support.story import git


def with_own_tag(story, tag):
    story.release("v1.0", {"app.txt": "first\n"})
    story.branch("fork", "v1.0")
    story.commit("Early", {"early.txt": "early\n"})
    story.git("tag", tag)
    story.commit("Late", {"late.txt": "late\n"})
    story.release("v2.0", {"app.txt": "second\n"})


def forget_reflogs(story):
    story.git("reflog", "expire", "--expire=now", "--all")


def add_upstream(story, *refs):
    upstream = story.folder / "upstream.git"
    git(story.folder, "init", "-q", "--bare", upstream)
    story.git("remote", "add", "upstream", upstream)
    story.git("push", "-q", "upstream", "main", *refs)
    return upstream


def init(story, stack_range, code):
    return patchstack(story.folder, "init", stack_range, "--repo", "repo", code=code)


def test_init_refuses_a_stack_of_no_patches(story):
    with_own_tag(story, "mine")
    assert "has no patches" in init(story, "fork..fork", 2).err


@pytest.mark.parametrize(
    ("tag", "evidence"),
    [("v1.0-acme.1", "named after v1.0"), ("v1.1", "made on fork"), ("v1.1", "upstream lacks")],
)
def test_init_refuses_a_tag_that_only_the_fork_has(story, tag, evidence):
    with_own_tag(story, tag)
    if evidence != "made on fork":
        forget_reflogs(story)
    if evidence == "upstream lacks":
        add_upstream(story, "v1.0", "v2.0")

    assert evidence in init(story, f"{tag}..fork", 2).err
    assert not story.manifest.exists()


@pytest.mark.parametrize("has_upstream", [False, True])
def test_the_gate_holds_a_release_that_drops_commits_below_the_base(story, has_upstream):
    with_own_tag(story, "v1.1" if has_upstream else "mine")
    forget_reflogs(story)
    if has_upstream:
        add_upstream(story, "v1.0", "v2.0")
    story.init(f"{story.oid('fork~1')}..fork")

    assert '"Early"' in story.run("bump", "v2.0", code=1).out
    assert objections(story) == ["lost"]


@pytest.mark.parametrize("has_upstream", [False, True])
def test_a_release_branch_of_upstreams_is_no_loss(story, has_upstream):
    story.release("v1.0", {"app.txt": "first\n"})
    story.git("checkout", "-q", "--detach")
    story.commit("Only for 1.0", {"stopgap.txt": "stopgap\n"})
    story.git("tag", "v1.0.1")
    story.branch("fork", "v1.0.1")
    story.commit("One", {"one.txt": "one\n"})
    story.release("v2.0", {"app.txt": "second\n"})
    if has_upstream:
        add_upstream(story, "--tags")
    story.init("v1.0.1..fork")

    story.run("bump")
    story.run("promote")


def test_bare_upstream_takes_a_drop_of_every_patch(story):
    story.release("v1", {"app.txt": "first\n"})
    story.branch("fork", "v1")
    story.commit("One", {"one.txt": "the one patch\n"})
    story.upstream("One", {"one.txt": "the one patch\n"}, tag="v2")
    story.init("v1..fork")

    assert "bare v2" in story.run("bump", code=1).out
    story.run("drop", "one", "--reason", "upstream has it")
    story.run("bump")
    story.run("promote")
    assert story.oid("fork") == story.oid("v2")


@pytest.mark.parametrize(("first", "maintained"), [("v2015.1", 2015), ("v2015.1", 2026), ("start", 2015)])
def test_bump_never_goes_back_for_a_larger_number(story, monkeypatch, first, maintained):
    def in_year(year):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{year}-01-01T00:00:00Z")

    in_year(2015)
    story.release(first, {"app.txt": "first\n"})
    story.branch("stable", first)
    in_year(maintained)
    story.commit("Fix", {"fix.txt": "fix\n"})
    story.git("tag", "v2015.4")
    in_year(2024)
    story.release("v29.0", {"app.txt": "modern\n"})
    story.branch("fork", "v29.0")
    story.commit("One", {"one.txt": "one\n"})
    story.release("v30.0", {"app.txt": "newest\n"})
    story.init("v29.0..fork")

    assert story.run("bump", "--json").json["onto"] == "v30.0"


@pytest.fixture
def upstream(story):
    quiet_bump(story)
    append_to_manifest(story, "upstream: {remote: upstream}\n")
    story.upstream("Mend the release", {"app.txt": "mended\n"})
    return add_upstream(story, "--tags")


def test_a_tag_that_upstream_has_moved_is_not_bumped_to(story, upstream):
    git(upstream, "tag", "-f", "v2", "main")

    assert "tag --delete v2" in story.run("bump", code=1).err
    story.git("tag", "--delete", "v2")
    story.run("bump")
    assert story.show("fork-v2", "app.txt") == "mended\n"


@pytest.mark.parametrize("change", [("-f", "v2", "main"), ("-d", "v2")])
def test_nor_is_it_released_if_that_happens_after_the_bump(story, upstream, change):
    story.run("bump")
    git(upstream, "tag", *change)

    assert "the tag v2" in story.run("promote", code=1).err
    assert objections(story) == ["release"]


def test_an_upstream_that_cannot_be_reached_holds_no_release(story, upstream):
    story.run("bump")
    shutil.rmtree(upstream)
    assert "is not known" in story.run("promote").err


@pytest.mark.parametrize("order", list(itertools.permutations(["one", "two", "three"])))
def test_a_fold_gives_the_same_tree_in_any_order(story, order):
    story.release("v1", {"app.txt": "first\n"})
    story.branch("fork", "v1")
    story.commit("One", {"one.txt": "1\n"})
    story.commit("Two", {"one.txt": "2\n", "two.txt": "2\n"})
    story.commit("Three", {"three.txt": "3\n"})
    story.release("v2", {"app.txt": "second\n"})
    story.init("v1..fork")
    head, _, listed = story.manifest.read_text().partition("patches:\n")
    lines = [next(line for line in listed.splitlines() if f"id: {name}," in line) for name in order]
    lines[1:] = (line.replace("}", f", fold: {order[0]}}}") for line in lines[1:])
    story.manifest.write_text(head + "patches:\n" + "\n".join(lines) + "\n")

    story.run("replay", "v2")

    assert story.git("diff", "v2", "fork-v2") == story.git("diff", "v1", "fork")
    assert story.git("rev-list", "--count", "v2..fork-v2") == "1"


@pytest.mark.parametrize("command", [("fold", "off", "--into", "first"), ("move", "off", "--after", "first")])
def test_a_patch_is_not_put_before_the_change_that_it_takes_back(story, command):
    story.release("v1", {"debug.txt": "off\n"})
    story.branch("fork", "v1")
    story.commit("First", {"first.txt": "first\n"})
    story.commit("On", {"debug.txt": "on\n"})
    story.commit("Off", {"debug.txt": "off\n", "more.txt": "more\n"})
    story.init("v1..fork")

    assert "debug.txt would end up otherwise" in story.run(*command, code=1).err


@pytest.mark.parametrize(
    "rest",
    [
        "tagger Old <old@example.com>\n\nNo date\n",
        "\nNo tagger\n",
        "tagger Old <old@example.com> soon +0000\n\nIt quotes\npatchstack rollback point\n",
    ],
)
def test_rollback_works_beside_and_with_any_tag(story, rest):
    quiet_bump(story)
    before = story.oid("fork")
    text = f"object {before}\ntype commit\ntag odd\n{rest}".encode()
    story.git(
        "update-ref",
        "refs/tags/odd",
        story.git("hash-object", "-t", "tag", "-w", "--stdin", "--literally", stdin=text),
    )
    story.git("tag", "a-file", "v1:app.txt")
    story.run("replay", "v2")
    story.run("promote")

    story.run("rollback")
    story.run("rollback", "odd")

    assert story.oid("fork") == before


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
def test_a_rollback_tag_is_signed_if_tags_are(story):
    quiet_bump(story)
    key, allowed = story.folder / "key", story.folder / "allowed"
    settings = {
        "gpg.format": "ssh",
        "user.signingKey": key,
        "gpg.ssh.allowedSignersFile": allowed,
        "tag.gpgSign": "true",
    }
    for name, value in settings.items():
        story.git("config", name, value)
    story.run("replay", "v2")
    assert "could not sign" in story.run("promote", code=2).err
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    allowed.write_text(f"maintainer@example.com {key.with_suffix('.pub').read_text()}")

    story.run("promote")

    story.git("verify-tag", "fork-v1-final")
    assert story.run("rollback", "--json").json["points"][0]["size"] == 3
    story.run("rollback", "fork-v1-final")


@pytest.mark.parametrize("hook", ["pre-push", "reference-transaction"])
def test_a_hooks_reason_is_shown(story, hook):
    quiet_bump(story)
    add_fork_remote(story)
    story.run("replay", "v2")
    install_hook(story.path / ".git", hook, "echo no licence header; echo run make headers >&2; exit 1")

    said = story.run("promote", "--push", code=2).err

    assert "no licence header" in said and "run make headers" in said


def test_a_leftover_branch_at_the_base_does_not_make_it_upstreams(story):
    with_own_tag(story, "mine")
    story.git("branch", "feature", "mine")
    forget_reflogs(story)
    story.init(f"{story.oid('mine')}..fork")

    assert '"Early"' in story.run("bump", "v2.0", code=1).out


def test_a_tag_named_like_upstreams_is_known_by_who_committed_it(story, monkeypatch):
    story.release("v1.0", {"app.txt": "first\n"})
    story.release("v2.0", {"app.txt": "second\n"})
    monkeypatch.setenv("GIT_COMMITTER_NAME", "Fork Keeper")
    story.branch("fork", "v1.0")
    story.commit("Early", {"early.txt": "early\n"})
    story.git("tag", "v1.1")
    story.commit("Late", {"late.txt": "late\n"})
    forget_reflogs(story)
    story.init("v1.1..fork")

    assert '"Early"' in story.run("bump", "v2.0", code=1).out


def test_a_late_release_on_a_line_that_left_the_mainline_earlier_is_passed_over(story):
    story.release("start", {"app.txt": "ancient\n"})
    story.release("v1.0", {"app.txt": "modern\n"})
    story.branch("fork", "v1.0")
    story.commit("One", {"one.txt": "one\n"})
    story.release("v1.1", {"app.txt": "newest\n"})
    story.branch("old", "start")
    for tag in ("v9.0", "v9.1"):
        story.commit(tag, {"fix.txt": tag})
        story.git("tag", tag)
    add_upstream(story, "--tags")
    story.init("v1.0..fork")

    assert story.run("bump", "--json").json["onto"] == "v1.1"


@pytest.mark.parametrize("release", [["promote"], ["rollback", "fork-v2"]])
def test_a_moved_tag_is_seen_in_a_clone_that_fetched_with_plain_git(story, upstream, release):
    story.run("replay", "v2")
    git(upstream, "tag", "-f", "v2", "main")

    assert "moved the tag v2" in story.run(*release, code=1).err
