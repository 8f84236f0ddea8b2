# The credentials that can be used by their name alone. docs/logins.md has the keys.
github:
  hosts: ["github.com:443", "api.github.com:443", "uploads.github.com:443"]
  from: {env: [GH_TOKEN, GITHUB_TOKEN], command: gh auth token --hostname github.com, git: true}
  env: [GH_TOKEN, GITHUB_TOKEN]
  graphql: /graphql
gitlab:
  hosts: ["gitlab.com:443"]
  from: {env: [GITLAB_TOKEN, GITLAB_ACCESS_TOKEN], command: glab config get token --host gitlab.com, git: true}
  env: GITLAB_TOKEN
  username: oauth2
  header: PRIVATE-TOKEN
  graphql: /api/graphql
npm:
  hosts: ["registry.npmjs.org:443"]
  from:
    env: [NPM_TOKEN, NODE_AUTH_TOKEN]
    command: sed -n 's|^//registry.npmjs.org/:_authToken *= *"\{0,1\}\([^"$]*\)"\{0,1\}[[:space:]]*$|\1|p' ~/.npmrc
  env: [NPM_TOKEN, NODE_AUTH_TOKEN]
  reads: [/-/npm/v1/security/advisories/bulk, /-/npm/v1/security/audits/quick, /-/npm/v1/security/audits]
pypi:
  hosts: ["upload.pypi.org:443", "pypi.org:443"]
  from:
    env: [PYPI_TOKEN, TWINE_PASSWORD, UV_PUBLISH_TOKEN]
    command: sed -n '/^\[pypi\]/,/^\[/s/^ *password *[=:] *//p' ~/.pypirc
  env: [PYPI_TOKEN, TWINE_PASSWORD, UV_PUBLISH_TOKEN]
  username: __token__
