"""The version gate, and trying each set on its releases."""

import pytest

from tests.series.support import CORE, FASTER, FASTEST, diff, install, snapshot, write_series
from tests.support.story import write_files


def write_manifest(folder, *sets, top="", settings=""):
    entries = "".join(f"    - {{{entry}}}\n" for entry in sets)
    (folder / "stack.yaml").write_text(f"{top}patch_sets:\n  package: widget\n{settings}  sets:\n{entries}")


@pytest.fixture
def gated(site):
    write_files(write_series(site.parent / "set", "python/"), {"4.patch": diff("test/t.py", None, "x\n")})
    write_manifest(
        site.parent,
        "versions: 1.0, dir: set",
        'versions: ">=2,<4", none: a hook does this now',
        'versions: "==3.*", dir: set',
        settings="  subdir: python\n  exclude: [test]\n",
    )
    return site


@pytest.mark.parametrize("version", ["1.0", "1.0.0", "1.0+rocm"])
def test_the_installed_version_chooses_the_set(gated, patches, version):
    install(gated, "7", name="widget_extras")
    install(gated, version)
    assert patches("apply", "--json").json["version"] == version
    assert (gated / "widget/core.py").read_text() == FASTEST


@pytest.mark.parametrize(
    ("version", "code", "words"),
    [
        ("2.1rc1", 0, "widget 2.1rc1 needs no patches: a hook does this now"),
        ("1.0.post1", 1, "no patch set covers widget 1.0.post1"),
        ("1.1", 1, "no patch set covers widget 1.1"),
        ("3.2", 2, 'stack.yaml:8: two patch sets cover widget 3.2: "==3.*", and ">=2,<4" on line 7'),
        ("nightly", 2, '"nightly" is not a version'),
    ],
)
def test_any_other_version_changes_nothing(gated, patches, version, code, words):
    before = snapshot(install(gated, version))
    said = patches("apply", code=code)
    assert words in said.out + said.err
    assert snapshot(gated) == before


def test_a_package_that_is_not_installed_is_named(gated, patches):
    (gated / "widget-1.0.dist-info/METADATA").unlink()
    assert "widget is not installed" in patches("apply", code=2).err


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("versions: latest, dir: set", '"latest" is not a range of versions'),
        ("versions: 1.0", 'needs one of "dir" and "none"'),
        ("versions: 1.0, dir: set, none: why", 'needs one of "dir" and "none"'),
        ("version: 1.0, dir: set", 'did you mean "versions"'),
    ],
)
def test_a_bad_entry_is_named_with_its_line(site, patches, entry, cause):
    write_manifest(site.parent, entry)
    said = patches("apply", code=2)
    assert "stack.yaml:4:" in said.err
    assert cause in said.err


@pytest.fixture
def releases(story):
    names = ("moved", "near", "clash", "taken")
    story.release("v1.0", dict.fromkeys(names, CORE))
    story.release("v1.0.1", {"moved": "# header\n" + CORE})
    story.upstream("Not a release of this package", tag="gateway-v1.0.5")
    story.release("v1.1rc1")
    near, clash = CORE.replace("return 4", "return 44"), CORE.replace("return 5", "return 55")
    story.release("v1.1", {"near": near, "clash": clash, "taken": FASTER})
    story.release("v1.10")
    write_files(story.folder / "set", {f"{name}.patch": diff(name, CORE, FASTER) for name in names})
    return story


def results(document):
    return {tag["tag"]: [patch["result"] for patch in tag["patches"]] for tag in document["sets"][0]["tags"]}


def test_a_set_is_tried_on_the_tags_that_it_claims_and_on_the_next(releases):
    sets = ('versions: "==1.0.*", dir: set', 'versions: ">=1.10", none: merged')
    write_manifest(releases.folder, *sets, top="repo: repo\n")
    refs = releases.git("for-each-ref")
    assert results(releases.run("patches", "test", "--json").json) == {
        "v1.0": ["applies"] * 4,
        "v1.0.1": ["applies"] * 4,
        "v1.1": ["conflicts", "applies", "replays", "upstream"],
    }
    said = releases.run("patches", "test").out
    assert "applies: 1, replays: 1, already upstream: 1, conflicts: 1" in said
    assert "patchstack patches import set --base v1.0.1" in said
    assert releases.git("for-each-ref") == refs


def test_a_set_that_claims_a_tag_it_does_not_fit_fails_and_replays_from_its_true_base(releases):
    write_manifest(releases.folder, "versions: 1.1, dir: set", top="repo: repo\n")
    document = releases.run("patches", "test", "--json", code=1).json
    assert document["sets"][0]["base"] == "v1.1rc1"
    assert results(document)["v1.1"] == ["conflicts", "applies", "replays", "upstream"]


def test_a_set_with_no_tag_is_not_taken_as_tested(releases):
    write_manifest(releases.folder, "versions: 1.0.5, dir: set", top="repo: repo\n")
    assert "not tested" in releases.run("patches", "test", code=1).out
    named = '  tags: "gateway-v{version}"\n'
    write_manifest(releases.folder, "versions: 1.0.5, dir: set", top="repo: repo\n", settings=named)
    assert results(releases.run("patches", "test", "--json").json) == {"gateway-v1.0.5": ["applies"] * 4}


@pytest.mark.parametrize(
    ("path", "text", "words"),
    [
        ("test/t.py", "x = 1\n", "outside python/"),
        ("python/widget/new.py", "def (\n", "would not compile"),
        ("python/widget/new.py", "from .absent import x\n", "would import widget/absent.py"),
        ("python/other/new.py", "x = 1\n", "no package has installed"),
    ],
)
def test_test_fails_what_apply_refuses(story, path, text, words):
    story.release("v1.0", {"python/widget/core.py": CORE, "test/old.py": ""})
    write_files(story.folder, {"set/x.patch": diff(path, None, text)})
    write_manifest(story.folder, "versions: 1.0, dir: set", top="repo: repo\n", settings="  subdir: python\n")
    install(story.folder / "site")
    assert words in story.run("patches", "apply", "--to", "site", code=1).err
    assert words in " ".join(story.run("patches", "test", code=1).out.split())
