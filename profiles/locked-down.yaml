description: Changes nothing and reaches nothing
sandbox: read-only
approval: never
network: {mode: none}
limits: {timeout: 30m, memory: 1G, pids: 256, cpus: 2, shm: 64M}
