"""Small forks for the tests of forecasts and audits."""


def settings(**changed):
    """A file of thirty lines `sN = N`. A value of None removes a line."""
    values = {f"s{number}": number for number in range(30)} | changed
    return "".join(f"{name} = {value}\n" for name, value in values.items() if value is not None)


def fork(story, name, base, *patches):
    """A branch with these (subject, files), and their commits."""
    story.branch(name, base)
    return [story.commit(subject, files) for subject, files in patches]


def plan(story, *args, new="v2"):
    """The picks of a forecast of the branch `fork` on v1."""
    if not story.manifest.exists():
        story.init("v1..fork")
    return story.run("plan", new, *args, "--json").json["picks"]


def three_releases(story, hot="Tune the sampler"):
    """Two stacks whose `hot` patch conflicts on both bumps, in a file that upstream renames between them."""

    def sampler(rate, tail="None"):
        body = "".join(f"        step_{number}()\n" for number in range(12))
        return f"class Sampler:\n    def draw(self):\n        rate = {rate}\n{body}        return {tail}\n"

    story.release("v1", {"sampler.py": sampler(1), "conf.py": settings(), "quiet.py": settings()})
    story.upstream("Double the rate (#11)", {"sampler.py": sampler(2), "conf.py": settings(s3=33)}, tag="v2")
    story.upstream("Move the sampler (#12)", {"sampler.py": None, "core/sampler.py": sampler(2)})
    story.upstream("Triple the rate (#13)", {"core/sampler.py": sampler(3)}, tag="v3")
    quiet = ("Set a quiet option", {"quiet.py": settings(s9=99)})
    fork(
        story,
        "fork-v1",
        "v1",
        (f"[1/3] {hot}", {"sampler.py": sampler(10)}),
        ("Raise a limit", {"conf.py": settings(s3=300)}),
        quiet,
    )
    fork(story, "fork-v2", "v2", (f"[1/2] {hot}", {"sampler.py": sampler(20)}), quiet)
    return ["v1..fork-v1", "v2..fork-v2", "--onto", "v3"]
