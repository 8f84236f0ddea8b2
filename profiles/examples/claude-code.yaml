# yaml-language-server: $schema=../profile.schema.json
# Claude Code inside the fence. Copy to ~/.config/keepup/profiles/, build the image, and export ANTHROPIC_API_KEY:
#   docker build -t keepup-claude-code images/claude-code
#   keepup run -p claude-code                   or: keepup run -p claude-code -- fenced-claude -p 'fix the tests'
description: Claude Code, which never sees the API key
extends: workspace-write
image: keepup-claude-code
command: [fenced-claude]
routes:
  anthropic:
    upstream: https://api.anthropic.com
    header: x-api-key
    secret: ANTHROPIC_API_KEY
    base_url_env: ANTHROPIC_BASE_URL
    max_tokens: 5000000
limits: {timeout: 4h}
