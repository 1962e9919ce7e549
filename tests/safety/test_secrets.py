"""Only chosen fields leave the clone."""

import json
import os

import pytest

from stack import masking
from tests.support.bumps import add_fork_remote, append_to_manifest, conflicting_bump, kept_texts, quiet_bump
from tests.support.remotes import colleague_of
from tests.support.story import git

PLANTED = "madeup-"


def everything_in(repository):
    return git(repository, "cat-file", "--batch-all-objects", "--batch", raw=True).decode(errors="replace")


def test_no_planted_secret_reaches_the_remote_a_report_or_the_screen(story, monkeypatch):
    conflicting_bump(story)
    remote = add_fork_remote(story)
    for name, value in {
        "GITHUB_TOKEN": "madeup-for-pushing",
        "AGENT_LOGIN": "madeup-for/the+agent",
        "DEPLOYMENT": "madeup-7f3a9c1e5b2d8046aa",
        "DATABASE": "postgres://app:madeup-database@db.invalid/app",
    }.items():
        monkeypatch.setenv(name, value)
    seen = story.folder / "seen"
    resolver = (
        f"INLINE_KEY=madeup-inline; env > {seen}; env > agent.log; env > .history; git add -A; "
        "echo 'limit = 52' > limit.txt; echo Both, says $AGENT_LOGIN, $INLINE_KEY, madeup-for%2Fthe%2Bagent"
    )
    check = "API_KEY=madeup-in-a-check printenv; echo only-in-the-output # only-in-the-command"
    append_to_manifest(
        story,
        "# madeup-in-a-comment\n"
        f"resolve: {{env: [AGENT_LOGIN], command: {json.dumps(resolver)}}}\n"
        f"checks: {{commands: [{{run: {json.dumps(check)}}}]}}\n",
    )

    shown = [story.run("bump", "--publish"), story.run("note", "Pushed with madeup-for-pushing")]
    shown += [story.run("review"), story.run("review", "--accept-all"), story.run("publish")]
    reports = [
        story.run("report", *form) for form in ([], ["--full"], ["--format", "html", "--full"], ["--json"])
    ]
    shown += [story.run(command, "--json") for command in ("report", "status", "check", "log")]
    shown += [story.run("promote", "--push"), story.run("rollback", "fork-v1-final", "--push")]

    assert git(remote, "show", "fork-v2:limit.txt") == "limit = 52"
    assert "Both, says ***, ***, ***" in everything_in(remote)
    for public in (everything_in(remote), *(report.out for report in reports)):
        assert PLANTED not in public and "only-in-the" not in public
    assert [text for result in shown for text in (result.out, result.err) if PLANTED in text] == []
    assert [line.partition("=")[0] for line in seen.read_text().splitlines() if PLANTED in line] == [
        "AGENT_LOGIN"
    ]
    assert any("AGENT_LOGIN" in text for text in kept_texts(story, "agent.log"))


def test_a_commands_output_is_shown_here_and_not_in_a_colleagues_clone(story):
    quiet_bump(story)
    remote = add_fork_remote(story)
    append_to_manifest(
        story,
        "checks: {commands: [{name: build, run: 'grep first app.txt || ! echo one.txt:1: the reason'}]}\n",
    )
    story.run("bump", "--publish", code=1)

    assert "the reason" in story.run("promote", code=1).out
    assert "the reason" not in everything_in(remote) + story.run("report", "--full").out
    assert "one.txt:1" in story.run("report").out
    assert "the reason" not in story.run("-C", colleague_of(story, remote), "promote", code=1).out


def test_an_answer_with_a_secret_in_it_is_sent_back(story, monkeypatch):
    conflicting_bump(story)
    monkeypatch.setenv("AGENT_KEY", "madeup-key")
    append_to_manifest(story, "resolve: {env: [AGENT_KEY], tries: 1}\n")

    result = story.run(
        "replay", "v2", "--resolver", "echo limit = 52 $AGENT_KEY > limit.txt; echo Done", code=3
    )

    assert "writes the value of a secret into limit.txt" in result.err


def with_older_record(story, change):
    """Store the run as the first release did, with a commit on top that is clean."""
    ref = "refs/patchstack/fork/runs/v2"
    run = json.loads(story.show(ref, "run.json"))
    change(run)
    blob = story.git("hash-object", "-w", "--stdin", stdin=json.dumps(run).encode())
    tree = story.git("mktree", stdin=f"100644 blob {blob}\trun.json\n".encode())
    story.git("update-ref", ref, story.git("commit-tree", tree, "-p", ref, "-m", "patchstack: run.json"))
    story.run("note", "Later")


def test_output_in_an_older_record_is_not_published(story):
    quiet_bump(story)
    remote = add_fork_remote(story)
    story.run("replay", "v2")
    ran = {"name": "KEY=madeup-1 make", "run": "KEY=madeup-1 make", "output": "madeup-2", "seconds": 1}
    with_older_record(
        story, lambda run: run["checks"].update(commands=[{**ran, "exit_code": 0, "commit": run["tip"]}])
    )

    story.run("publish")

    assert PLANTED not in everything_in(remote)
    assert story.run("publish", "--json").json["pushed"] == []
    assert story.run("-C", colleague_of(story, remote), "status", "--json").json["note"] == "Later"


@pytest.mark.parametrize("is_promoted", [False, True])
def test_an_older_tag_is_pushed_without_its_manifest(story, is_promoted):
    quiet_bump(story)
    remote = add_fork_remote(story)
    story.run("tag", "--production")
    message = story.git("tag", "--format=%(contents)", "-l", "fork-v1-final")
    older = message.replace('\n "forced"', '\n "manifest": "madeup-password",\n "forced"')
    story.git("tag", "-f", "-m", older, "fork-v1-final", "fork")
    story.run("replay", "v2")
    if is_promoted:
        story.run("promote")

    story.run("promote", "--push")

    assert PLANTED in older and PLANTED not in everything_in(remote)
    assert git(remote, "rev-parse", "fork-v1-final") == story.oid("fork-v1-final")
    story.run("rollback", "fork-v1-final")
    assert story.git("rev-list", "--count", "v1..fork") == "3"


def test_an_error_hides_the_login_in_a_url(story, monkeypatch):
    quiet_bump(story)
    add_fork_remote(story)
    story.git("config", "remote.origin.pushurl", "https://deploy:madeup-1@git.invalid/app.git")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    story.run("replay", "v2")

    result = story.run("publish", "--json", code=2)

    assert "https://***@git.invalid" in result.err and PLANTED not in result.out + result.err


@pytest.mark.parametrize(
    ("name", "value", "is_secret"),
    [
        ("GH_TOKEN", "short", True),
        ("DB_PASSWORD", "correct horse", True),
        ("SSH_AUTH_SOCK", "/tmp", True),
        ("npm_config__authToken", "x", True),
        ("ANYTHING", "ghp_a1B2c3D4e5F6g7H8", True),
        ("HTTPS_PROXY", "http://me:mine@proxy.invalid", True),
        ("JAVA_OPTS", "-Xmx1g -Ddb.password=short", True),
        ("HTTPS_PROXY", "http://proxy.invalid:3128", False),
        ("GIT_AUTHOR_NAME", "Some One", False),
        ("TOKENIZERS_PARALLELISM", "false", False),
        ("PATH", f"/nowhere/a1b2c3d4e5f6{os.pathsep}/usr/bin", False),
        ("GITHUB_SHA", "a1" * 20, False),
        ("AGENT_MODEL", "large-2", False),
    ],
)
def test_what_counts_as_a_secret(name, value, is_secret):
    assert masking.is_secret(name, value) == is_secret


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://token@host/a", "https://***@host/a"),
        ("https://me:p@ss@host/a@b", "https://***@host/a@b"),
        ("ssh://git@host/a", "ssh://git@host/a"),
        ("https://host/a?page=2&access_token=abc x", "https://host/a?page=2&access_token=*** x"),
    ],
)
def test_secrets_in_urls_are_masked(text, shown):
    assert masking.masked(text) == shown


def test_the_parts_of_a_secret_are_masked_too(monkeypatch):
    monkeypatch.setenv("ACCOUNT_KEY", '{"id": "x", "private_key":"madeup-inner"}')
    monkeypatch.setenv("QUOTED_TOKEN", 'madeup"quoted')
    masking.declare(commands=["agent -u me:madeup-login"])

    assert masking.masked('madeup-inner madeup\\"quoted madeup-login') == "*** *** ***"
