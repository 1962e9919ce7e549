name: patchstack
description: Bump a fork to upstream's next release, or publish that bump as a draft pull request.

inputs:
  step:
    description: "bump, in a job with no right to write; or publish, in a later job."
    required: true
  token:
    description: >-
      For publish, a token that may write contents, workflows, pull requests and issues. For bump, one that
      may read the repositories. Only the fetch gets it.
    default: ${{ github.token }}
  manifest:
    description: The path of stack.yaml.
    default: stack.yaml
  release:
    description: What to bump to, if not the next release.
    default: ""
  resolver:
    description: A command for the conflicts that are left, if not the manifest's.
    default: ""

runs:
  using: composite
  steps:
    - name: Install patchstack
      shell: bash
      env:
        STEP: ${{ inputs.step }}
      run: |
        [[ $STEP == bump || $STEP == publish ]] || { echo "::error::step must be bump or publish"; exit 2; }
        if [ ! -x "$RUNNER_TEMP/patchstack/bin/patchstack" ]; then
          python3 -m venv "$RUNNER_TEMP/patchstack"
          "$RUNNER_TEMP/patchstack/bin/pip" install --quiet -c "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        fi

    - name: Fetch
      if: inputs.step == 'bump'
      shell: bash
      env:
        MANIFEST: ${{ inputs.manifest }}
        GH_TOKEN: ${{ inputs.token }}
        GIT_CONFIG_COUNT: "1"
        GIT_CONFIG_KEY_0: credential.${{ github.server_url }}.helper
        GIT_CONFIG_VALUE_0: "!gh auth git-credential"
        GIT_COMMITTER_NAME: Nightly bump
        GIT_COMMITTER_EMAIL: nightly@example.invalid
      run: |
        "$RUNNER_TEMP/patchstack/bin/patchstack" -f "$MANIFEST" fetch

    - name: Bump
      if: inputs.step == 'bump'
      shell: bash
      env:
        MANIFEST: ${{ inputs.manifest }}
        RELEASE: ${{ inputs.release }}
        RESOLVER: ${{ inputs.resolver }}
        GIT_AUTHOR_NAME: Nightly bump
        GIT_AUTHOR_EMAIL: nightly@example.invalid
        GIT_COMMITTER_NAME: Nightly bump
        GIT_COMMITTER_EMAIL: nightly@example.invalid
      run: |
        "$RUNNER_TEMP/patchstack/bin/patchstack" -f "$MANIFEST" bump --no-fetch --save "$RUNNER_TEMP/bump" \
          ${RESOLVER:+--resolver "$RESOLVER"} -- ${RELEASE:+"$RELEASE"}

    - name: Keep the work and the review page
      if: always() && inputs.step == 'bump'
      uses: actions/upload-artifact@v4
      with:
        name: patchstack-bump
        path: ${{ runner.temp }}/bump
        overwrite: true

    - name: Get the work
      if: inputs.step == 'publish'
      # A bump that left nothing gets an issue too.
      continue-on-error: true
      uses: actions/download-artifact@v4
      with:
        name: patchstack-bump
        path: ${{ runner.temp }}/bump

    - name: Publish
      if: inputs.step == 'publish'
      shell: bash
      env:
        MANIFEST: ${{ inputs.manifest }}
        GH_TOKEN: ${{ inputs.token }}
        GIT_CONFIG_COUNT: "1"
        GIT_CONFIG_KEY_0: credential.${{ github.server_url }}.helper
        GIT_CONFIG_VALUE_0: "!gh auth git-credential"
        GIT_COMMITTER_NAME: Nightly bump
        GIT_COMMITTER_EMAIL: nightly@example.invalid
      run: |
        "$RUNNER_TEMP/patchstack/bin/patchstack" -f "$MANIFEST" publish --pull-request --from "$RUNNER_TEMP/bump"
