UPSTREAM = {
    "python/pyproject.toml": """
        [project]
        name = "my-lib"
        [tool.setuptools.packages.find]
        exclude = ["my_lib.aot*"]
        """,
    "python/my_lib/__init__.py": "",
}
SECTION = "dependencies: {upstream: python/pyproject.toml, files: [pyproject.toml, requirements.txt]}"
OURS = {
    "pyproject.toml": """
        [tool.uv.sources]
        my_lib = {git = "https://example.com/us/lib.git", subdirectory = "python"}
        kernel = {git = "ssh://git@example.com/us/lib", subdirectory = "kernel"}
        other = {git = "https://example.com/us/other.git"}
        """,
    "requirements.txt": "-e git+https://example.com/us/lib.git@fork#subdirectory=python",
}


def install(bump, patches):
    bump.upstream(UPSTREAM)
    bump.story.branch("fork", "v1.0")
    bump.downstream(SECTION, OURS, {name: bump.story.commit(name, files) for name, files in patches.items()})
    return bump.check("--json").json["install"]


def test_without_patches_the_wheel_will_do_and_the_vcs_sources_can_go(bump):
    found = install(bump, {})
    assert found["needs"] == "wheel"
    assert [(source["file"], source["line"]) for source in found["removable_sources"]] == [
        ("pyproject.toml", 2),
        ("pyproject.toml", 3),
        ("requirements.txt", 1),
    ]
    assert "the VCS source of kernel can go: pyproject.toml:3" in bump.check().out


def test_commits_that_the_manifest_lacks_are_not_passed_over_in_silence(bump):
    install(bump, {})
    bump.story.commit("Unlisted", {"fast.c": ""})
    assert "without 1 commit that the manifest lacks" in bump.check().err


def test_python_patches_go_onto_the_wheel(bump):
    found = install(bump, {"fix": {"python/my_lib/fix.py": "", "test/test_fix.py": ""}})
    assert found["needs"] == "wheel-and-patches"
    assert found["never_installed"] == [{"id": "fix", "paths": ["test/test_fix.py"]}]


def test_anything_else_forces_a_build(bump):
    paths = {
        "kernel": "python/my_lib/fast.cu",
        "build": "python/setup.py",
        "excluded": "python/my_lib/aot/gen.py",
        "sibling": "router/main.py",
        "fine": "python/my_lib/fix.py",
    }
    found = install(bump, {name: {path: ""} for name, path in paths.items()})
    assert (found["needs"], found["removable_sources"]) == ("source-build", [])
    assert [patch["id"] for patch in found["forcing"]] == ["kernel", "build", "excluded", "sibling"]
    assert "for 4 of the 5 patches" in bump.check().out
