description: opencode
install: npm install -g opencode-ai
command: [opencode]
profile:
  network:
    allowed_domains: [opencode.ai:443, api.anthropic.com:443, api.openai.com:443, chatgpt.com:443, auth.openai.com:443]
  env:
    set:
      OPENCODE_PERMISSION: '{"*": "allow", "external_directory": "allow"}'
      OPENCODE_DISABLE_AUTOUPDATE: 1
      OPENCODE_DISABLE_LSP_DOWNLOAD: 1
      OPENCODE_DISABLE_MODELS_FETCH: 1
quiet_hosts: [models.dev]
keys:
  - {secret: ANTHROPIC_API_KEY, base_url_env: ANTHROPIC_BASE_URL, upstream: "https://api.anthropic.com/v1", header: x-api-key}
  - {secret: OPENAI_API_KEY, base_url_env: OPENAI_BASE_URL, upstream: "https://api.openai.com/v1"}
folders:
  - path: .config/opencode
    # Without the last two, it fetches its plugin library from npm.
    copy: [agent, agents, command, commands, plugin, plugins, skill, skills, themes, tools, "*.md", "package*.json", node_modules]
    instructions: AGENTS.md
    settings:
      opencode.json: {}
      opencode.jsonc: {}
      tui.json: {}
  - path: .local/share/opencode
    login: auth.json
  - path: .local/state/opencode
  - path: .agents
    copy: [skills]
