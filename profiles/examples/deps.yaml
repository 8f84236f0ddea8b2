# yaml-language-server: $schema=../profile.schema.json
description: Installs dependencies from the usual registries, and asks about any other host
extends: workspace-write
approval: {network: true}
network:
  allowed_domains: ["@pypi", "@npm", "@crates"]
limits: {timeout: 20m, egress: 20M}
