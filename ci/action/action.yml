name: keepup
description: Runs a step in a keepup sandbox, annotates what was denied, and keeps the log
inputs:
  run:
    description: The script, run by bash -eo pipefail inside the sandbox
    required: true
  profile:
    description: A profile's name or path
    default: ci
  allow-hosts:
    description: Hosts or sets that the step may reach, separated by white space
    default: ""
  env:
    description: Names of variables to pass inside, separated by white space
    default: ""
  trust:
    description: The SHA-256 of the repository's keepup files, if they widen the sandbox
    default: ""
  fail-on-deny:
    description: Fail when something was denied, even if the script went on
    default: "true"
  archive:
    description: The path or https URL of keepup's archive. Without it, keepup is built once and cached, unless it is on PATH.
    default: ""
  archive-sha256:
    description: What the archive's SHA-256 has to be
    default: ""
  artifact:
    description: The name of the log's artifact, which must be unique in the workflow run
    default: keepup-log-${{ github.job }}-${{ strategy.job-index }}
outputs:
  log:
    description: The path of the log, as JSON Lines
    value: ${{ steps.sandbox.outputs.log }}
runs:
  using: composite
  steps:
    - id: sources
      if: inputs.archive == ''
      shell: bash
      run: |
        command -v keepup >/dev/null || echo "key=$("$GITHUB_ACTION_PATH/cache-key")" >>"$GITHUB_OUTPUT"
    - id: cache
      if: steps.sources.outputs.key != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/keepup-cache
        key: ${{ steps.sources.outputs.key }}
    # The build is saved before the script runs, so that it is kept even if the script fails.
    - if: steps.sources.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/provide" "$(mktemp -d -p "$RUNNER_TEMP")"'
      env:
        KEEPUP_CACHE: ${{ runner.temp }}/keepup-cache
    - if: steps.sources.outputs.key != '' && steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/keepup-cache
        key: ${{ steps.sources.outputs.key }}
    - id: sandbox
      shell: bash
      run: '"$GITHUB_ACTION_PATH/step"'
      env:
        KEEPUP_RUN: ${{ inputs.run }}
        KEEPUP_PROFILE: ${{ inputs.profile }}
        KEEPUP_ALLOW_HOSTS: ${{ inputs.allow-hosts }}
        KEEPUP_ENV: ${{ inputs.env }}
        KEEPUP_TRUST: ${{ inputs.trust }}
        KEEPUP_FAIL_ON_DENY: ${{ inputs.fail-on-deny }}
        KEEPUP_ARCHIVE: ${{ inputs.archive }}
        KEEPUP_ARCHIVE_SHA256: ${{ inputs.archive-sha256 }}
        KEEPUP_CACHE: ${{ runner.temp }}/keepup-cache
    - if: always() && steps.sandbox.outputs.log != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.sandbox.outputs.log }}
