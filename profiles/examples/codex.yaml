# yaml-language-server: $schema=../profile.schema.json
# Codex inside the fence. Copy to ~/.config/keepup/profiles/, build the image, and export OPENAI_API_KEY:
#   docker build -t keepup-codex images/codex
#   keepup run -p codex                         or: keepup run -p codex -- fenced-codex exec 'fix the tests'
description: Codex, which never sees the API key
extends: workspace-write
image: keepup-codex
command: [fenced-codex]
routes:
  openai:
    upstream: https://api.openai.com/v1
    secret: OPENAI_API_KEY
    base_url_env: OPENAI_BASE_URL
    max_tokens: 5000000
limits: {timeout: 4h}
