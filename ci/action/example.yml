# A workflow that uses the action. Check keepup's repository out as `keepup`, or name it as OWNER/keepup/ci/action@REF.
name: test
on: [push, pull_request]
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - uses: ./keepup/ci/action
        with:
          run: npm ci && npm test
          allow-hosts: "@npm"
