"""`report` and `note`."""

import re
from html.parser import HTMLParser

from markdown_it import MarkdownIt

from tests.support.bumps import append_to_manifest, resolve, stop
from tests.support.candidates import start

TIMEOUT = ("Timeout (#7)", {"limits.cfg": "timeout = 2\n"})
CACHE = ("Cache", {"cache.txt": "keep the keys warm\n"})
RAISED = {"limits.cfg": "timeout = 3\n"}
NEWS = {"news.txt": "news\n"}
HOSTILE = "<script>alert(1)</script> `tick` a | b @name [bold]x[/] \x1b[2J"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        if self.cdata_elem is None:
            self.text += data


def section(report, title):
    return report.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def test_the_report_tells_the_whole_bump(story):
    patches = [
        CACHE,
        ("Fix", {"cache.txt": "keep the keys warm\nand the values\n"}),
        ("News", NEWS),
        ("Old", {"old.txt": "old\n"}),
        ("Imports", {"app.py": "import os\nimport sys\n\nprint(os, sys)\n"}),
        TIMEOUT,
    ]
    upstream = {**RAISED, **NEWS, "app.py": "import os\nimport re\n\nprint(os, sys)\n\n\n\nprint(re)\n"}
    start(
        story, patches, upstream, {"limits.cfg": "timeout = 1\n", "app.py": "import os\n\nprint(os, sys)\n"}
    )
    story.run("fold", "fix", "--into", "cache")
    story.run("drop", "old", "--reason", "nobody uses it")
    resolve(
        story,
        stop(story, "replay", "v2", "--no-check"),
        {"limits.cfg": "timeout = 6\n"},
        "--note",
        "twice upstream's, as before",
    )
    story.git("checkout", "-q", "fork-v2")
    story.commit("Mend", {"mend.py": "missing()\n"})
    assert "**not run on this tip.**" in story.run("report", "--full").out
    story.run("check", code=1)

    report = story.run("report", "--full").out
    assert report.startswith("# Bump fork from v1 to v2\n\n`fork-v2` is 4 commits on `v2`")
    assert "`fork` on `v1` (production), with a drift of 1 upstream commit." in report
    assert "**Production:**" not in report
    assert "6 patches: 3 carried, 1 folded, 1 dropped, 1 left empty. 1 repair followed." in report
    assert "2 of 6 picks conflicted, in 2 files: 1 resolved by hand, 1 automatically." in report
    assert "**1 new error" in report
    assert "nothing is lost" in report
    assert "Reason: nobody uses it" in section(report, "Drops")
    assert "Evidence: " in section(report, "Drops")
    assert "Into `cache`:\n  - `fix` Fix" in section(report, "Folds")
    decisions = section(report, "Decisions")
    assert "- `timeout`: twice upstream's, as before\n" in decisions
    assert re.search(r'`limits.cfg:1` \(accepted\) by hand: .* Caused by "Raise the limits', decisions)
    assert re.search(r"`app.py:\d` \(\w+\) imports", decisions)
    assert "`mend.py:1` (accepted) by hand" in decisions
    assert "Brought by `mend`\n  - `mend.py:1`" in section(report, "Checks")
    assert "`fork-v1-final`" in section(report, "Rollback points")

    page = Page(story.run("report", "--format", "html").out)
    assert "twice upstream's, as before" in page.text
    assert "+timeout = 6" in page.text
    assert all(link.startswith(("#", "data:")) for link in page.links)

    document = story.run("report", "--json").json
    assert document == story.run("report", "--format", "json").json
    assert (document["state"], document["tip"]) == ("done", story.oid("fork-v2"))
    assert len(document["ledger"]["patches"]) == 6


def test_a_stopped_run_is_reported_as_far_as_it_got(story):
    start(story, [TIMEOUT, CACHE], RAISED)
    worktree = stop(story, "replay", "v2", "--no-check")
    story.run("note", "timeout", "ask the owner")

    report = story.run("report", "--full").out
    assert "**Not finished.**" in report
    assert "stopped at `timeout`, with 1 pick to come" in report
    assert "1 still open" in report
    assert "ask the owner" in story.run("report", "--format", "html").out
    resolve(story, worktree, {"limits.cfg": "timeout = 6\n"})
    assert "ask the owner" in story.run("report", "--full").out


def test_a_loss_and_a_late_commit_are_not_hidden(story):
    start(story, [TIMEOUT], RAISED)
    resolve(story, stop(story, "replay", "v2", "--no-check"), RAISED)
    story.git("checkout", "-q", "fork")
    story.commit(*CACHE)

    report = story.run("report", "--full").out
    assert "**has 1 commit that the candidate lacks:**" in report
    assert "`timeout`" in section(report, "Lost patches")


def test_it_says_why_the_source_was_chosen_and_what_was_carried_over(story):
    start(story, [TIMEOUT, ("Old", {"old.txt": "old\n"})], NEWS)
    story.run("drop", "old", "--reason", "unused")
    story.run("replay", "v2", "--no-check")
    story.git("checkout", "-q", "fork")
    story.commit(*CACHE)
    story.release("v3", {"news.txt": "more\n"})
    story.run("replay", "v3", "--no-check")

    report = story.run("report", "--full").out
    assert "`fork-v2` on `v2` (an unpromoted candidate), with a drift of 1 upstream commit." in report
    assert "It is the nearest stack: `fork` has a drift of 2." in report
    assert "`cache` came straight from `fork`." in report
    assert "Reason: unused" in section(report, "Drops")


def test_numbers_link_to_the_repository_that_they_belong_to(story):
    start(story, [TIMEOUT, ("Cherry-pick of #55: cache (#8)", CACHE[1])], RAISED)
    resolve(
        story,
        stop(story, "replay", "v2", "--no-check"),
        {"limits.cfg": "timeout = 6\n"},
        "--note",
        "#7 is needed less since #901",
    )
    assert not re.search(r"(?<!`)#\d", story.run("report", "--full").out)

    append_to_manifest(
        story, 'upstream: {remote: up, url: "https://user:secret@example.com/up/stream.git"}\n'
    )
    append_to_manifest(story, 'fork: {remote: ours, url: "git@example.com:our/fork.git"}\n')
    expected = {f"https://example.com/our/fork/pull/{number}" for number in (7, 8)}
    expected |= {f"https://example.com/up/stream/pull/{number}" for number in (55, 900, 901)}
    for html in (
        MarkdownIt().render(story.run("report", "--full").out),
        story.run("report", "--format", "html").out,
    ):
        assert {link for link in Page(html).links if "/pull/" in link} == expected


def test_subjects_notes_paths_and_code_stay_text(story):
    path = "<img src=x> `a` | @b.cfg"
    start(story, [(HOSTILE, {path: "<script>fork</script>\n"})], {path: "```\n"}, {path: "base\n"})
    resolve(
        story,
        stop(story, "replay", "v2", "--no-check"),
        {path: "</pre><script>mine</script>\n"},
        "--note",
        HOSTILE,
    )
    story.run("note", f"# {HOSTILE}\n</details>")

    report, html = story.run("report", "--full").out, story.run("report", "--format", "html").out
    for page, own_scripts in (Page(MarkdownIt().enable("table").render(report)), 0), (Page(html), 2):
        assert (page.tags.count("script"), page.tags.count("img")) == (own_scripts, 0)
        assert page.text.count(HOSTILE.replace("\x1b", "\\x1b")) >= 3
        assert path in page.text
    assert "+</pre><script>mine</script>" in Page(html).text
    assert "\x1b" not in report + html
    assert not re.search("(?<!`)@name", report)


def test_a_huge_report_is_shortened_to_fit_and_keeps_every_section(story):
    def files(word):
        return {f"folder/{'é' * 100}-{number}.cfg": f"{word}\n" for number in range(30)}

    start(story, [("Many", files("fork")), CACHE], files("upstream"), files("base"))
    resolve(story, stop(story, "replay", "v2", "--no-check"), files("both"), "--note", "see <#1> " * 9000)
    story.run("note", "<" * 70_000)

    report = story.run("report", "--full").out
    assert 10_000 < len(report.encode()) <= 65_536
    assert report.count("<details>") == report.count("</details>")
    assert section(report, "Rollback points")
    assert "Shortened to fit" in report
    assert ("see <#1> " * 9000).strip() in Page(story.run("report", "--format", "html").out).text


def test_the_downstream_is_reported_or_said_to_be_missing(story):
    start(story, [CACHE], NEWS)
    story.run("replay", "v2", "--no-check")
    append_to_manifest(
        story, 'downstream:\n  root: app\n  pins: [{file: Dockerfile, line: "ARG TAG={base}"}]\n'
    )
    assert "Not checked" in section(story.run("report", "--full").out, "Downstream")

    (story.folder / "app").mkdir()
    (story.folder / "app/Dockerfile").write_text("ARG TAG=v1\n")
    assert "`Dockerfile:1`" in section(story.run("report", "--full").out, "Downstream")
    assert "Stale: Dockerfile:1 has ARG TAG=v1" in Page(story.run("report", "--format", "html").out).text


def test_notes_are_added_changed_and_removed_after_the_run(story):
    start(story, [CACHE], NEWS)
    story.run("replay", "v2", "--no-check")
    tip = story.oid("fork-v2")

    story.run("note", "Passed the nightly run")
    story.run("note", "cache", "first thought")
    assert "It was: first thought" in story.run("note", "cache", "second thought").out
    report = story.run("report", "--full").out
    assert "\n\nPassed the nightly run\n\n" in report
    assert "`cache`: second thought" in section(report, "Decisions")

    assert story.run("note", "cache", "", "--json").json["replaced"] == "second thought"
    assert "thought" not in story.run("report", "--full").out
    assert story.oid("fork-v2") == tip


def test_mistakes_are_explained(story):
    start(story, [CACHE], NEWS)
    assert "patchstack replay" in story.run("report", code=2).err
    assert "patchstack replay" in story.run("note", "early", code=2).err
    story.run("replay", "v2", "--no-check")

    assert 'did you mean "cache"?' in story.run("note", "cahce", "text", code=2).err
    assert "its note is missing" in story.run("note", "cache", code=2).err
    assert story.run("report", "--json", "--format", "html", code=2).json["error"]


def test_after_promotion_it_still_tells_of_the_bump(story):
    start(story, [CACHE, TIMEOUT], NEWS)
    story.run("replay", "v2", "--no-check")
    story.release("v3", RAISED)
    story.run("replay", "v3", "--no-check", code=3)
    story.run("skip", "--reason", "three will do")
    story.run("promote")

    report = story.run("report", "--full").out
    assert report.startswith("# Bump fork from v1 to v3\n")
    assert "It is promoted." in report
    assert "nothing is lost of production's 2 commits (1 kept, 1 dropped)" in report
    assert "`fork-v1-final`: 2 commits on `v1`" in section(report, "Rollback points")


def test_the_default_has_a_bullet_only_where_there_is_something_to_say(story):
    moved = {"limits.cfg": "see = net.cfg\n", "net.cfg": "timeout = 1\n"}
    start(story, [TIMEOUT, CACHE, ("Old", {"old.txt": "old\n"})], moved)
    story.run("drop", "old", "--reason", "nobody uses it")
    resolve(story, stop(story), {"limits.cfg": "see = net.cfg\n", "net.cfg": "timeout = 2\n"})

    report = story.run("report").out

    assert section(report, "Decisions").startswith("\n2 differences from git's own merge: 2 by hand.\n")
    assert section(report, "Drops").strip() == "- `old`: nobody uses it"
    assert "Raise the limits" in section(report, "Decisions") and "upstream's side" not in report
    assert "Raise the limits" not in re.sub(r"<details>.*?</details>", "", report, flags=re.S)
