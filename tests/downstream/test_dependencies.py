import json
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from stack.downstream import ranges


def pyproject(*requirements, name="lib", more=""):
    return {
        "pyproject.toml": f'[project]\nname = "{name}"\ndependencies = {json.dumps(requirements)}\n{more}'
    }


def lock(*packages):
    return "".join('[[package]]\nname = "{}"\nversion = "{}"\n'.format(*each.split()) for each in packages)


def declare(bump, files, more=""):
    bump.downstream(f"dependencies: {{upstream: pyproject.toml, files: [{', '.join(files)}], {more}}}", files)


def rows(bump, code):
    return {(row["name"], row["status"]) for row in bump.check("--json", code=code).json["dependencies"]}


def test_every_status(bump):
    bump.upstream(
        pyproject("Fresh_One==1", "old==1", "mended==1", "same>=2", "gone==1", "re.spelt >= 1.0, <2"),
        pyproject("fresh-one==2", "old==1", "mended==2", "same>=2", "born", "re-spelt<2,>=1"),
    )
    uv = '[tool.uv]\noverride-dependencies = ["old==3", "mended==2"]\nconstraint-dependencies = ["same>=1"]'
    files = pyproject("fresh.one<2", "unrelated==1", "re-spelt==1.5", name="app", more=uv)
    declare(bump, files)
    assert rows(bump, 1) == {
        *(
            ("fresh-one", "changed"),
            ("fresh-one", "new-conflict"),
            ("old", "conflict"),
            ("same", "redundant"),
        ),
        *(("mended", "changed"), ("mended", "resolved"), ("gone", "removed"), ("born", "added")),
    }

    declare(bump, files, "acknowledged: [{name: FRESH_one, reason: a CVE}, {name: same, reason: once}]")
    result = bump.check()
    assert "acknowledged: a CVE" in result.out
    assert "same is acknowledged and has no conflict" in result.err


def test_a_pin_that_was_an_upgrade_becomes_a_downgrade(bump):
    bump.upstream(pyproject("kernel[cu13]==0.6.14"), pyproject("kernel[cu13]==0.6.17"))
    declare(bump, {"Dockerfile": 'FROM x\nRUN pip install \\\n  "kernel==0.6.15.post1"\n'})
    assert ("kernel", "conflict") in rows(bump, 0)
    said = bump.check().out
    assert "Now a downgrade: kernel." in said and "==0.6.15.post1 at Dockerfile:3" in said


def test_markers_that_never_hold_together_are_no_conflict(bump):
    bump.upstream(
        pyproject(),
        pyproject(
            "apart==1; sys_platform == 'darwin'",
            "mac==1; sys_platform == 'darwin'",
            "backport==1; python_version < '3.11'",
            "arm==1; platform_machine == 'aarch64'",
            "exotic==1; sys_platform == 'haiku'",
        ),
    )
    ours = ("apart==2; os_name == 'nt'", "backport==2", "arm==2; sys_platform == 'linux'", "exotic==2")
    files = pyproject(*ours, name="app", more='requires-python = ">=3.12"')
    declare(bump, {**files, "Dockerfile": "RUN pip install mac==2\n"})
    assert {name for name, status in rows(bump, 1) if status == "new-conflict"} == {"arm", "exotic"}


def test_only_extras_that_are_installed_together_count(bump):
    extras = '[project.optional-dependencies]\nall = ["lib[Fast]"]\nfast = ["a==1"]\ntest = ["b==1"]'
    bump.upstream(pyproject(), pyproject("c==1", more=extras))
    ours = """[project.optional-dependencies]\nmine = ["lib[all]"]\nrival = ["c==2"]
        [tool.uv]\nconflicts = [[{extra = "mine"}, {extra = "rival"}]]"""
    files = pyproject("a==2", "b==2", name="app", more=ours)
    declare(bump, files)
    assert {name for name, status in rows(bump, 1) if status == "new-conflict"} == {"a"}
    declare(bump, files, "extras: [test]")
    assert ("b", "new-conflict") in rows(bump, 1)
    declare(bump, files, "extras: [tset]")
    assert 'did you mean "test"' in bump.check(code=2).err


def test_a_lock_conflicts_when_none_of_its_versions_will_do(bump):
    bump.upstream(pyproject("a==1", "b==1", "c==1"), pyproject("a==2", "b==2", "c==2"))
    declare(bump, {"uv.lock": lock("a 3", "b 3", "b 2+cu130", "c 1")})
    assert {row for row in rows(bump, 1) if row[1] != "changed"} == {("a", "conflict"), ("c", "new-conflict")}


def test_upstream_may_keep_its_requirements_in_another_file(bump):
    dynamic = (
        '[project]\ndynamic = ["dependencies"]\n[tool.setuptools.dynamic]\ndependencies = {file = "r/a.txt"}'
    )
    bump.upstream({}, {"pyproject.toml": dynamic, "r/a.txt": "-r b.txt", "r/b.txt": "a==1"})
    declare(bump, {"requirements.txt": "a==2"})
    assert rows(bump, 1) == {("a", "added"), ("a", "new-conflict")}


def test_a_bad_requirement_upstream_names_the_release(bump):
    bump.upstream(pyproject(), pyproject("a=1"))
    declare(bump, {})
    assert 'v1.1:pyproject.toml:3: cannot parse the requirement "a=1"' in bump.check(code=2).err


clauses = st.tuples(
    st.sampled_from(["==", "!=", "<", "<=", ">", ">=", "~="]), st.sampled_from(["1.0", "1.1", "1.1.1", "2.0"])
).map("".join) | st.sampled_from(["==1.*", "!=1.1.*", "==1.1.post1", ">=2.0rc1"])
specifiers = st.lists(clauses, max_size=2).map(",".join).map(SpecifierSet)
VERSIONS = [f"{a}.{b}.{c}{end}" for a, b, c, end in product("012", "012", "012", ["", ".post1", ".5"])]


@given(specifiers, specifiers)
def test_ranges_agree_with_trying_many_versions(one, other):
    ours, theirs = (set(side.filter([*VERSIONS, "2.0rc1"], prereleases=True)) for side in (one, other))
    if ours & theirs:
        assert ranges.overlap(one, other) and ranges.direction(one, other) is None
    elif ours and theirs:
        assert not ranges.overlap(one, other)
    if ours - theirs:
        assert not ranges.within(one, other)


def test_a_dependency_group_is_not_the_extra_of_its_name(bump):
    more = 'optional-dependencies.test = ["a>={0}"]\n[dependency-groups]\ntest = ["b>={0}"]\nci = ["c"]'
    bump.upstream(pyproject(more=more.format(1)), pyproject(more=more.format(2)))
    files = {"Dockerfile": "RUN pip install 'lib[test]' 'a<2' 'b<2'"}
    declare(bump, files)
    assert rows(bump, 1) == {("a", "changed"), ("a", "new-conflict")}
    declare(bump, files, "extras: [ci]")
    assert "it is a dependency group" in bump.check(code=2).err


def test_it_is_not_ready_for_what_was_not_read(bump):
    bump.upstream(pyproject("a"), pyproject("a", "b"))
    files = {
        "Dockerfile": "COPY prod.txt /r.txt\nRUN pip install -r /r.txt $MORE a>=1",
        "other.toml": 'pins = ["a==1"]',
        **pyproject(more='[tool.uv]\nexclude-dependencies = ["a", "b"]\nworkspace.members = ["libs/*"]'),
    }
    declare(bump, files)
    said = bump.check(code=1)
    assert "3 unread files" in said.out and "5 places could not be read" in " ".join(said.out.split())
    for words in (
        "$MORE",
        '">" redirects',
        "other.toml holds no",
        "/r.txt is not",
        "libs/*",
        "b is excluded",
    ):
        assert words in said.err

    del files["other.toml"]
    files |= {"Dockerfile": "COPY prod.txt /r.txt\nRUN pip install -r /r.txt", "prod.txt": "a>=1"}
    declare(bump, {**files, "libs/x/pyproject.toml": '[project]\nname = "x"'})
    assert bump.check("--json").json["unread"] == []


@pytest.mark.parametrize(
    ("name", "text", "hidden"),
    [
        ("Dockerfile", "COPY gpu/r.txt /r.txt\nRUN pip install -r /r.txt", "gpu/r.txt"),
        ("Dockerfile", "COPY gpu/r.txt LICENSE ./\nRUN pip install -r r.txt", "gpu/r.txt"),
        ("Dockerfile", "COPY . /app\nRUN pip install -r /app/gpu/r.txt", "gpu/r.txt"),
        ("dev.txt", "a\n-e ./gpu[test]\n./not-here", "gpu/pyproject.toml"),
    ],
)
def test_a_file_of_the_same_name_does_not_stand_in_for_one_that_is_installed(bump, name, text, hidden):
    bump.upstream(pyproject("a"), pyproject("a"))
    files = {name: text, "r.txt": "a", **pyproject()}
    bounds = {hidden: "a<9" if hidden.endswith(".txt") else '[project]\ndependencies = ["a<9"]'}
    bump.write(bounds)
    declare(bump, files)
    assert len(bump.check("--json", code=1).json["unread"]) == 1
    declare(bump, files | bounds)
    assert bump.check("--json").json["unread"] == []


def test_extras_that_the_build_computes_are_said_to_be_unread(bump):
    bump.upstream(pyproject("a"), pyproject("a"))
    declare(bump, pyproject("a", more='dynamic = ["optional-dependencies"]'))
    assert "optional-dependencies that the build computes" in bump.check("--json", code=1).json["unread"][0]
    known = "acknowledged: [{name: pyproject.toml, reason: it has none}]"
    bump.downstream(f"dependencies: {{upstream: pyproject.toml, files: pyproject.toml, {known}}}")
    assert "only partly checked" in bump.check().out


@pytest.mark.parametrize(
    ("name", "table", "key"),
    [
        ("pylock.toml", "packages", 'marker = "{}"'),
        ("uv.lock", "package", 'resolution-markers = ["{}"]'),
        ("poetry.lock", "package", 'markers = {{main = "{}"}}'),
    ],
)
def test_each_platform_of_a_lock_is_judged_by_itself(bump, name, table, key):
    def locked(**versions):
        entry = f'[[{table}]]\nname = "a"\nversion = "{{}}"\n{key}\n'
        return "".join(entry.format(version, f"sys_platform == '{os}'") for os, version in versions.items())

    bump.upstream(pyproject("a>=1"), pyproject("a>=2"))
    declare(bump, {name: locked(linux=1, darwin=3)})
    assert ("a", "new-conflict") in rows(bump, 1)
    declare(bump, {name: locked(linux=2, darwin=3)})
    bump.check()


def test_two_extras_may_share_a_file_and_one_that_upstream_removed_is_refused(bump):
    dynamic = '[project]\nname = "lib"\ndynamic = ["optional-dependencies"]\n'
    extra = '[tool.setuptools.dynamic.optional-dependencies.{}]\nfile = ["common.txt"]\n'.format
    bump.upstream(
        {"pyproject.toml": dynamic + extra("gpu") + extra("rocm"), "common.txt": "numpy\n"},
        {"pyproject.toml": dynamic + extra("cuda") + extra("rocm"), "common.txt": "numpy>=2\n"},
    )
    files = {"requirements.txt": "numpy<2\n"}

    declare(bump, files, "extras: [rocm]")
    assert ("numpy", "new-conflict") in rows(bump, 1)
    declare(bump, files, "extras: [gpu]")
    assert 'no extra "gpu"' in bump.check(code=2).err


def test_a_lock_does_not_say_what_upstream_requires(bump):
    bump.upstream({"uv.lock": lock("numpy 1")}, {"uv.lock": lock("numpy 2")})
    bump.downstream("dependencies: {upstream: uv.lock, files: [r.txt]}", {"r.txt": "numpy<2\n"})

    assert "not what upstream requires" in bump.check(code=2).err
