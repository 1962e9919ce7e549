# Bumps the fork to upstream's newest release every night, and opens a draft pull request for review.
# Copy it to .github/workflows/ in the fork, with stack.yaml on its default branch.
name: Nightly bump

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: write
  pull-requests: write

concurrency: nightly-bump

jobs:
  bump:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    env:
      PATCHSTACK: .  # what pip installs: a checkout of patchstack, or a git+https URL of one
      RESOLVER: ""   # a command for the stops that are left, such as a coding agent; name its key in resolve.env
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # a shallow clone is refused
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install patchstack
        run: pip install "$PATCHSTACK"
      - name: Bump
        shell: bash
        # Exit codes 1 and 3 mean that a person is needed, which the pull request tells them.
        run: |
          git config user.name "Nightly bump"
          git config user.email "nightly@example.invalid"
          patchstack bump --publish ${RESOLVER:+--resolver "$RESOLVER"} --json > bump.json ||
            case $? in 1 | 3) ! grep -q '^  "error"' bump.json ;; *) false ;; esac
      - name: Open a draft pull request
        shell: bash
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          field() { python3 -c "import json; run = json.load(open('bump.json')); print(run.get('new') and $1 or '')"; }
          [ -n "$(field "run['onto']")" ] || exit 0
          patchstack report | tee report.md >> "$GITHUB_STEP_SUMMARY"
          # A run that stopped has no branch yet. It is published all the same, for patchstack fetch.
          branch=$(field "run['tip'] and run['branch']")
          [ -n "$branch" ] || exit 1
          open=$(gh pr list --head "$branch" --json number --jq '.[].number')
          if [ -n "$open" ]; then
            gh pr edit "$open" --body-file - < report.md
          else
            gh pr create --draft --head "$branch" --base "$(field "run['production']['branch']")" \
              --title "Bump to $(field "run['onto']")" --body-file - < report.md
          fi
