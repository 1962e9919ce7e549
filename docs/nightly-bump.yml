# Copy this to .github/workflows/, and replace OWNER/patchstack@main with your copy of patchstack.
name: Nightly bump

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly-bump

jobs:
  bump:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      # Install here what your tests and your resolver need.
      - uses: OWNER/patchstack@main
        with:
          step: bump

  publish:
    needs: bump
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: OWNER/patchstack@main
        with:
          step: publish
          token: ${{ secrets.PATCHSTACK_TOKEN }}
