description: Your whole filesystem and network; not a boundary
sandbox: full-access
approval: on-request
network: {mode: open}
watch_writes: false
