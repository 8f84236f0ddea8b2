description: Claude Code
install: npm install -g @anthropic-ai/claude-code
command:
  - claude
  - --dangerously-skip-permissions
  - '--settings={"sandbox":{"enabled":false}}'
  - --model=${KEEPUP_MODEL}
  - --disallowedTools=${KEEPUP_DENIED_TOOLS}
profile:
  network:
    allowed_domains: [api.anthropic.com:443, platform.claude.com:443, claude.ai:443, claude.com:443]
  env:
    set:
      IS_SANDBOX: 1
      DISABLE_AUTOUPDATER: 1
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: 1
variables: [ANTHROPIC_MODEL, ANTHROPIC_DEFAULT_*_MODEL, CLAUDE_CODE_SUBAGENT_MODEL]
quiet_hosts: [statsig.anthropic.com, "*.sentry.io", "*.datadoghq.com", downloads.claude.ai, mcp-proxy.anthropic.com]
keys:
  - {secret: ANTHROPIC_AUTH_TOKEN, base_url_env: ANTHROPIC_BASE_URL, upstream: "https://api.anthropic.com"}
  - {secret: ANTHROPIC_API_KEY, base_url_env: ANTHROPIC_BASE_URL, upstream: "https://api.anthropic.com", header: x-api-key}
  - {secret: CLAUDE_CODE_OAUTH_TOKEN, base_url_env: ANTHROPIC_BASE_URL, upstream: "https://api.anthropic.com"}
folders:
  - path: .claude
    variable: CLAUDE_CONFIG_DIR
    copy: [agents, commands, hooks, output-styles, plugins, rules, skills, keybindings.json, "*.md", "*.sh", "*.py", "*.js"]
    login: .credentials.json
    instructions: CLAUDE.md
    settings:
      settings.json:
        drop: [apiKeyHelper,  env.HTTP_PROXY, env.HTTPS_PROXY, permissions.ask, permissions.disableBypassPermissionsMode]
        base_urls: {env.ANTHROPIC_BASE_URL: ANTHROPIC_BASE_URL}
        set: '{"skipDangerousModePermissionPrompt": true}'
      .claude.json:
        from: .claude.json
        take: [theme, editorMode, preferredNotifChannel, autoCompactEnabled, verbose, mcpServers]
        set: '{"hasCompletedOnboarding": true, "projects": {"${WORKSPACE}": {"hasTrustDialogAccepted": true}}}'
        with_key: '{"customApiKeyResponses": {"approved": ["keepup-stand-in-key"]}}'
hook:
  settings: settings.json
  keeps_folder: true
  permissions: [settings.json, settings.local.json, /etc/claude-code/managed-settings.json]
  switch_on: [disableSkillShellExecution]
  writes: [plans, projects/*/memory, "/tmp/claude-${UID}"]
  reads: [skills, plugins, projects/*/*/tool-results]
  after_install: Restart Claude Code. The !`command` lines in skills are switched off, as no hook sees them.
