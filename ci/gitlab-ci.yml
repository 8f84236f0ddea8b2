# For a shell runner that has keepup's package and a Docker engine.
test:
  variables:
    KEEPUP_RUN: npm ci && npm test
    KEEPUP_ALLOW_HOSTS: "@npm"
    KEEPUP_LOG: keepup-log.jsonl
  script:
    - /usr/share/keepup/ci/step
  artifacts:
    when: always
    paths: [keepup-log.jsonl]
