description: Reads the workspace; asks before a write or a connection
sandbox: read-only
approval: on-request
network: {mode: gated}
