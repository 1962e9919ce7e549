"""The nightly job's own steps, with the real gh, for each place that a manifest can have."""

import os
import shutil
import subprocess

import pytest

from stack.bump.resolver.note import note_in
from tests.support.bumps import (
    add_fork_remote,
    append_to_manifest,
    commit_on,
    conflicting_bump,
    install_hook,
    quiet_bump,
    stop,
)
from tests.support.cli import PROJECT, patchstack
from tests.support.forks import fork
from tests.support.github import FORK, READ_TOKEN, SERVER, WRITE_TOKEN, Api, Night
from tests.support.story import git, write_files

needs_gh = pytest.mark.skipif(not shutil.which("gh"), reason="it needs gh on PATH")
NO_WORKFLOWS = (
    "refusing to allow a GitHub App to create or update workflow `.github/workflows/ci.yml` "
    "without `workflows` permission"
)


class Hosted:
    """The story is upstream. `home` is the repository that has the manifest and the workflow."""

    def __init__(self, story, place):
        self.story, self.folder, self.place = story, story.folder, place
        story.release("v1", {"limit.txt": "limit = 1\n"})
        fork(story, "fork", "v1", ("One", {"one.txt": "one\n"}), ("Limit", {"limit.txt": "limit = 50\n"}))
        self.remote = self.folder / "fork.git"
        git(self.folder, "init", "-q", "--bare", "-b", "fork", self.remote)
        story.git("push", "-q", self.remote, "fork")
        story.init("v1..fork")
        story.git("checkout", "-q", "main")
        story.git("branch", "-qD", "fork")
        for name, path in (FORK, self.remote), ("them/app", story.path):
            git(self.folder, "config", "--global", f"url.{path}.insteadOf", f"{SERVER}/{name}.git")
        manifest = story.manifest.read_text().replace("repo: repo\n", "repo: app\n" * (place == "downstream"))
        manifest += f'upstream: {{remote: upstream, url: "{SERVER}/them/app.git"}}\n'
        manifest += f'fork: {{remote: origin, url: "{SERVER}/{FORK}.git"}}\n'
        story.manifest.unlink()
        self.home = self.folder / "downstream.git" if place == "downstream" else self.remote
        self._commit_manifest(manifest)
        self.api = Api(self.remote)

    def _commit_manifest(self, manifest):
        branch = "fork" if self.place == "production" else "tools"
        git(self.folder, "init", "-q", "--bare", self.home)
        git(self.folder, "clone", "-q", self.home, "setup")
        setup = self.folder / "setup"
        if branch == "tools":
            git(setup, "switch", "-q", "--orphan", branch)
        write_files(setup, {"stack.yaml": manifest})
        git(setup, "add", "stack.yaml")
        git(setup, "commit", "-qm", "Add the manifest")
        git(setup, "push", "-q", "origin", branch)
        git(self.home, "symbolic-ref", "HEAD", f"refs/heads/{branch}")

    def night(self, codes, **inputs):
        night = Night(self.folder, self.home, self.api, **inputs)
        assert night.codes == codes, night.log
        return night

    def colleague(self, name):
        git(self.folder, "clone", "-q", self.home, name)
        patchstack(self.folder / name, "fetch")
        return self.folder / name

    def open(self):
        return [post["title"] for kind in ("pulls", "issues") for post in self.api.open(kind)]


@pytest.fixture
def hosted(story, request):
    hosted = Hosted(story, getattr(request, "param", "production"))
    with hosted.api:
        yield hosted
        hosted.api.shutdown()


@needs_gh
@pytest.mark.parametrize("hosted", ["production", "branch", "downstream"], indirect=True)
def test_five_nights(hosted):
    story, api, remote = hosted.story, hosted.api, hosted.remote
    hosted.night((0, 0))
    assert api.posts == []

    story.release("v2", {"news.txt": "two\n"})
    production = git(remote, "rev-parse", "fork")
    hosted.night((0, 0))
    (pull,) = api.open("pulls")
    assert (pull["head"], pull["draft"]) == ("fork-v2", True)
    assert git(remote, "rev-parse", pull["base"]["ref"]) == story.oid("v2")
    assert git(remote, "rev-parse", "fork") == production
    patchstack(hosted.colleague("first"), "promote", "--push")

    story.release("v3", {"limit.txt": "limit = 2\n"})
    hook = install_hook(remote, "pre-receive", f"echo '{NO_WORKFLOWS}'; exit 1")
    seen = hosted.folder / "seen.txt"
    spy = f'{{ env; git config --list; tr "\\0" "\\n" < /proc/$PPID/environ; }} > {seen}; exit 1'
    night = hosted.night((3, 1), resolver=spy)
    assert "Workflows: write" in api.open("issues")[0]["body"]
    assert {"review.html", "bump.bundle"} <= set(os.listdir(night.artifact))
    assert "PATCHSTACK_COMMIT=" in seen.read_text()
    assert READ_TOKEN not in seen.read_text() and WRITE_TOKEN not in seen.read_text()

    hook.unlink()
    hosted.night((3, 3))
    assert hosted.open() == ["The bump of fork to v3 needs you"]
    assert "limit conflicts in limit.txt" in api.open("issues")[0]["body"]
    colleague = hosted.colleague("second")
    worktree = patchstack(colleague, "status", "--json").json["worktree"]
    write_files(colleague / worktree, {"limit.txt": "limit = 52\n"})
    patchstack(colleague, "continue")
    patchstack(colleague, "promote", "--push")

    story.release("v4", {"news.txt": "four\n"})
    hosted.night((0, 0))
    assert hosted.open() == ["Bump fork from v3 to v4"]
    assert git(remote, "show", "fork-v4:limit.txt") == "limit = 52"
    assert git(remote, "branch", "--list", "patchstack-base/*") == "patchstack-base/fork-v4"
    listed = patchstack(colleague, "status", "--json").json["production"]["patches"]
    assert [patch["id"] for patch in listed] == ["one", "limit"]
    assert git(hosted.home, "rev-list", "--count", "HEAD", "--", "stack.yaml") == "1"
    for _, host, path in api.requests:
        assert host == "api.github.localhost" and path.startswith(f"/repos/{FORK}/")


@needs_gh
def test_a_stop_stays_red_and_a_failed_request_is_made_up_for(hosted):
    story, api = hosted.story, hosted.api
    story.release("v2", {"news.txt": "two\n"})
    api.failures["POST", "pulls"] = 403
    assert "Pull requests: write" in hosted.night((0, 1)).log
    hosted.night((0, 0))
    assert hosted.open() == ["Bump fork from v1 to v2"]

    story.release("v3", {"limit.txt": "limit = 2\n"})
    hosted.night((3, 3))
    del api.requests[:]
    hosted.night((3, 3))
    assert hosted.open() == ["The bump of fork to v3 needs you"]
    assert {method for method, _, _ in api.requests} == {"GET"}


@needs_gh
def test_an_input_is_never_code_and_an_error_gets_an_issue(hosted):
    planted = hosted.folder / "planted"
    hosted.night((2, 2), release=f'v2"; touch {planted}; "$(touch {planted})')
    assert not planted.exists()
    assert "is no tag, branch or commit" in hosted.api.open("issues")[0]["body"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="it needs actionlint on PATH")
def test_the_workflow_and_its_use_of_the_action_pass_actionlint(story):
    workflow = (
        (PROJECT / "docs/nightly-bump.yml").read_text().replace("uses: OWNER/patchstack@main", "uses: ./")
    )
    action = (PROJECT / "action.yml").read_bytes()
    write_files(story.path, {".github/workflows/nightly.yml": workflow, "action.yml": action})
    subprocess.run(["actionlint"], cwd=story.path, check=True)


def test_a_manifest_on_production_goes_from_release_to_release_and_back(story):
    conflicting_bump(story)
    story.git("checkout", "-q", "fork")
    story.commit("Add the manifest", {"stack.yaml": story.manifest.read_text().replace("repo: repo\n", "")})
    story.manifest.unlink()
    story.run("drop", "limit", "--reason", "upstream's will do")
    story.commit("Drop the limit")
    story.commit("Four", {"four.txt": "four\n"})

    def production():
        found = story.run("status", "--json").json["production"]
        assert story.git("status", "--porcelain") == ""
        return found["base"], [patch["id"] for patch in found["patches"]]

    story.run("bump")
    story.run("promote")
    assert production() == ("v2", ["one", "three", "four"])
    story.run("rollback", "fork-v1-final")
    assert production() == ("v1", ["one", "limit", "three", "four"])


def published_fork(story):
    """The story's clone has bumped to v2 and v3, and published both."""
    quiet_bump(story)
    remote = add_fork_remote(story)
    stale = story.manifest.read_text().replace("repo: repo\n", "")
    story.run("bump", "v2")
    story.release("v3", {"notes.txt": "three\n"})
    story.git("push", "-q", "origin", "v3")
    story.run("bump", "v3")

    def clone(name, manifest=stale):
        git(story.folder, "clone", "-q", remote, name)
        write_files(story.folder / name, {"stack.yaml": manifest})
        patchstack(story.folder / name, "fetch")
        return story.folder / name

    return clone


def test_a_repair_on_a_later_candidate_outlasts_the_release_of_its_source(story):
    clone = published_fork(story)
    commit_on(story, "fork-v3", "Mend", {"mend.txt": "mended\n"})
    story.run("publish")
    behind = clone("behind")
    patchstack(clone("colleague"), "promote", "fork-v2", "--push")

    night = clone("night")
    patchstack(night, "bump", "--publish")
    assert git(night, "show", "fork-v3:mend.txt") == "mended"
    assert "rollback origin/fork" in patchstack(behind, "bump", "--publish", code=1).err


def test_after_a_rollback_the_next_bump_replaces_what_was_published(story):
    clone = published_fork(story)
    story.run("promote", "fork-v2", "--push")
    story.run("bump", "--publish")
    story.run("rollback", "fork-v1-final", "--push")
    assert patchstack(clone("night"), "bump", "--publish", "--json").json["onto"] == "v3"


def test_an_old_drop_does_not_take_a_later_patch_of_the_same_name(story):
    clone = published_fork(story)
    story.run("drop", "two", "--reason", "bad")
    stale = story.manifest.read_text().replace("repo: repo\n", "")
    story.run("promote", "--push")
    commit_on(story, "fork", "Two", {"two.txt": "another\n"})
    story.git("push", "-q", "origin", "fork")
    story.run("bump", story.upstream("Later", {"later.txt": "later\n"}))
    story.run("promote", "--push")
    assert "bad" not in patchstack(clone("night", stale), "status").out


def test_the_resolver_does_not_run_beside_a_stored_token(story):
    conflicting_bump(story)
    story.git("config", "http.https://example.com/.extraheader", "AUTHORIZATION: basic abc")
    append_to_manifest(story, f"resolve: {{command: 'touch {story.folder}/ran'}}\n")
    stop(story, "bump")
    assert not (story.folder / "ran").exists()


@pytest.mark.parametrize(
    ("output", "note"),
    [
        ("Drop: upstream has it\n\nChanges   +0 -4\nUsage     12k in, 1k out\n", "Drop: upstream has it"),
        ("**Drop:** upstream has it\nAnything else?\n", "Drop: upstream has it"),
        ("Reading\nKept both limits\n\ntokens used\n1,234\n", "Kept both limits"),
        ("Kept both\nTotal cost: $0.02\nTotal duration (API): 3s\n", "Kept both"),
        ("Kept both\ntokens used\n1,234\n", "Kept both"),
        ("Kept both\nTotal cost: $0.02\nTotal code changes: 3 lines added\n", "Kept both"),
        ("Note: kept both\nDone in a moment\n", "kept both"),
        ("Reading\n\nKept the limit of 52 tokens", "Kept the limit of 52 tokens"),
        ("", ""),
    ],
)
def test_figures_of_usage_do_not_hide_the_note(output, note):
    assert note_in(output) == note
