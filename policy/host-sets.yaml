# "@name" stands for these hosts wherever a host pattern is expected.
pypi: [pypi.org, files.pythonhosted.org]
npm: [registry.npmjs.org, registry.yarnpkg.com]
crates: [crates.io, index.crates.io, static.crates.io]
go: [proxy.golang.org, sum.golang.org]
maven: [repo.maven.apache.org, repo1.maven.org]
rubygems: [rubygems.org, index.rubygems.org]
github: [github.com, api.github.com, codeload.github.com, "*.githubusercontent.com"]
