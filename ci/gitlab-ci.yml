# For a shell runner that has a Docker engine, and keepup's package or a checkout of its repository.
test:
  variables:
    KEEPUP_RUN: npm ci && npm test
    KEEPUP_ALLOW_HOSTS: "@npm"
    KEEPUP_LOG: keepup-log.jsonl
    # With a checkout, this is its ci/action/step. Keep the checkout outside the project, which a job can write to.
    KEEPUP_STEP: /usr/share/keepup/ci/step
    # The path or https URL of keepup's archive. Without it or the package, the checkout is built once, and the build is
    # kept on the runner. GitLab's own cache would not do: it lies in the project, where a job could replace the build.
    KEEPUP_ARCHIVE: ""
    KEEPUP_ARCHIVE_SHA256: ""
  script:
    - KEEPUP_CACHE="$HOME/.cache/keepup-builds" "$KEEPUP_STEP"
  artifacts:
    when: always
    paths: [keepup-log.jsonl]
