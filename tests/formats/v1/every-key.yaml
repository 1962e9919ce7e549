version: 1
name: fork
repo: repo
upstream: {remote: upstream, url: "https://example.com/up/app.git"}
fork: {remote: origin}
branch: production
base: {ref: v1, commit: "0123abc"}
names: {candidate: "next/{base}", rollback: "{name}-before-{base}"}
renumber: true
patches:
  - {id: one, commit: "1111111"}
  - {id: fix, commit: "2222222", fold: one}
  - {id: old, commit: "3333333", drop: "upstream has #12"}
checks:
  commands: [{name: unit, run: "pytest -q", timeout: 900}]
  ignore: [{rule: missing-attribute, path: "test/**", symbol: "fake_*", reason: "the tests add these"}]
  roots: [python]
  decorators: [tracing.span]
patch_sets:
  package: app
  subdir: python
  tags: "release-{version}"
  exclude: ["test/**"]
  sets:
    - {versions: "==1.0", dir: patches/v1, base: "4444444", exclude: ["docs/**"]}
    - {versions: ">=2", none: "a hook does this now"}
downstream:
  root: trainer
  pins: [{file: Dockerfile, line: "ARG TAG={base}", count: 2}]
  assumptions:
    - {name: hooks, path: python/hooks, repo: tools, ref: {file: Dockerfile, line: "ARG TOOLS={ref}"}}
    - {file: a.py, literal: "limit", count: 1, ref: main}
    - {file: a.py, regex: "^limit"}
    - {file: a.py, snippet: "def run():\n    pass\n"}
    - {file: a.py, unchanged: {from: "# begin", to: "# end"}}
  dependencies:
    upstream: pyproject.toml
    files: [requirements.txt]
    extras: [gpu]
    acknowledged: [{name: grammar, reason: "a CVE fix"}]
