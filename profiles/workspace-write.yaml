description: Edits the workspace; asks before anything beyond it
sandbox: workspace-write
approval: on-request
network: {mode: gated}
caches: true
