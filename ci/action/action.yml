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
    - if: always() && steps.sandbox.outputs.log != ''
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.sandbox.outputs.log }}
