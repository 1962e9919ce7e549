name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm  # git 2.39, the oldest that is supported, and Debian's chromium
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2  # so that the tests also run on the newest git
        with:
          init-shell: none
      - run: .ci/run
