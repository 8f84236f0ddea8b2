# yaml-language-server: $schema=../policy.schema.json
# Copy to ~/.config/keepup/policy.yaml, or to .keepup/policy.yaml in a project.
# These rules only tighten, so a project needs no approval to use them.
rules:
  - id: ask-before-force-push
    command: git push
    with: [--force, -f, --force-with-lease, "+*"]   # any one of these, anywhere on the line
    decision: ask
    reason: a forced push can destroy other people's commits
    # Examples are checked whenever the file is loaded.
    match: [git push -f, git -C sub push origin +main]
    not_match: [git push origin main]

  - id: ask-before-publishing
    command: "* publish"                            # npm, cargo, poetry and the like
    decision: ask
    reason: a published version cannot be taken back
    match: [npm publish, cargo +nightly publish]
    not_match: [npm install]

  - id: ask-before-upload
    command: twine upload
    decision: ask
    reason: a published version cannot be taken back
