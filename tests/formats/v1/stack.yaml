version: 1
repo: repo
name: fork
branch: fork
base: {ref: v2, commit: "84cdaae8ec94839885fdb71df84719118228e3aa"}
patches:
  - {id: use-sys, commit: "3799dfd1baf4e0ebb9ab441cce88cff870289396"}
  - {id: limit, commit: "48c0e344f5ea2ed2152e55da38879fdeb8878d4b"}
  - {id: cache, commit: "a9fdaa9cc7657a960cbd54f7c63f1a2058a78adb"}
downstream:
  pins: [{file: Dockerfile, line: "ARG TAG={base}"}]
  assumptions: [{name: limit, file: limit.txt, literal: "limit = 2"}]
  dependencies: {upstream: pyproject.toml, files: [Dockerfile]}
