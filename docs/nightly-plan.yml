# Forecasts the next bump against upstream's main every night, and puts the forecast in the job summary.
# Copy it to .github/workflows/ in the repository that holds stack.yaml.
name: Nightly forecast

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      UPSTREAM: origin/main  # the manifest's upstream remote, and its default branch
      PATCHSTACK: .          # what pip installs: a checkout of patchstack, or a git+https URL of one
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # needed where this repository is the fork itself: a shallow clone is refused
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install patchstack
        run: pip install "$PATCHSTACK"
      - name: Get upstream and the fork
        run: patchstack fetch
      - name: Forecast
        shell: bash  # turns pipefail on, so that an error fails the job
        # Indented lines are a code block, in which no commit subject can format text or notify anyone.
        run: |
          printf '## Forecast for %s\n\n' "$UPSTREAM" >> "$GITHUB_STEP_SUMMARY"
          patchstack plan "$UPSTREAM" | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
