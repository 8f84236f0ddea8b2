# For `keepup init`: each host set, and the files that show that a project needs it.
npm: [package-lock.json, npm-shrinkwrap.json, yarn.lock, pnpm-lock.yaml, bun.lock, bun.lockb, package.json]
pypi: [uv.lock, poetry.lock, pdm.lock, Pipfile.lock, pylock.toml, requirements*.txt, pyproject.toml, setup.py]
crates: [Cargo.lock, Cargo.toml]
go: [go.sum, go.mod]
maven: [gradle.lockfile, pom.xml, build.gradle, build.gradle.kts]
rubygems: [Gemfile.lock, Gemfile]
