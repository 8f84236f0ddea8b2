description: Edits the workspace, never asks, and carries nothing between runs
sandbox: workspace-write
approval: never
network: {mode: gated}
watch_writes: false
history: false
limits: {timeout: 1h}
