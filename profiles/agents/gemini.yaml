description: Gemini CLI
install: npm install -g @google/gemini-cli
command: [gemini, --yolo, "--model=${KEEPUP_MODEL}"]
profile:
  network:
    allowed_domains: [generativelanguage.googleapis.com:443, cloudcode-pa.googleapis.com:443, oauth2.googleapis.com:443]
  env:
    set: {GEMINI_SANDBOX: "false", GEMINI_CLI_TRUST_WORKSPACE: "true", NO_BROWSER: "true"}
variables: [GEMINI_MODEL, GOOGLE_CLOUD_PROJECT]
quiet_hosts: [play.googleapis.com]
keys:
  - secret: GEMINI_API_KEY
    base_url_env: GOOGLE_GEMINI_BASE_URL
    upstream: https://generativelanguage.googleapis.com
    header: x-goog-api-key
folders:
  - path: .gemini
    copy: [agents, commands, extensions, skills, "*.md"]
    login: oauth_creds.json
    instructions: GEMINI.md
    settings:
      settings.json:
        drop: [tools.sandbox, security.disableYoloMode, telemetry]
        set: |
          {"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
           "privacy": {"usageStatisticsEnabled": false}}
        with_key: '{"security": {"auth": {"selectedType": "gemini-api-key"}}}'
  - path: .agents
    copy: [skills]
