description: Codex
install: npm install -g @openai/codex
command: [codex, --dangerously-bypass-approvals-and-sandbox, "--model=${KEEPUP_MODEL}"]
profile:
  network:
    allowed_domains: [api.openai.com:443, chatgpt.com:443, auth.openai.com:443]
quiet_hosts: [ab.chatgpt.com, "*.sentry.io"]
quiet_at_start: [raw.githubusercontent.com:443]  # its tip of the day
keys:
  - {secret: OPENAI_API_KEY, base_url_env: OPENAI_BASE_URL, upstream: "https://api.openai.com/v1"}
  - {secret: CODEX_API_KEY, base_url_env: OPENAI_BASE_URL, upstream: "https://api.openai.com/v1", key_env: OPENAI_API_KEY}
folders:
  - path: .codex
    variable: CODEX_HOME
    copy: [agents, prompts, rules, skills, "*.md"]
    login: auth.json
    instructions: AGENTS.md
    settings:
      config.toml:
        drop: [notify, projects, otel, hooks.state]
        base_urls: {openai_base_url: OPENAI_BASE_URL}
        set: |
          sandbox_mode = "danger-full-access"
          approval_policy = "never"
          check_for_update_on_startup = false
          cli_auth_credentials_store = "file"
          analytics.enabled = false
          features = {plugins = false, daemon_auto_start = false}
          projects."${WORKSPACE}".trust_level = "trusted"
        # The built-in provider would try WebSocket first, which a route does not carry.
        with_key: |
          model_provider = "keepup"
          model_providers.keepup = {name = "keepup", base_url = "${OPENAI_BASE_URL}", env_key = "OPENAI_API_KEY", wire_api = "responses"}
      hooks.json: {}
  - path: .agents
    copy: [skills]
hook:
  settings: hooks.json
  rules: rules/keepup.rules
  allows_only_rewrites: true
  writes: [memories]
  reads: [skills, ~/.agents/skills]
  after_install: "Codex skips a hook until you trust it: start codex, type /hooks, and trust keepup's. Until then nothing is fenced."
