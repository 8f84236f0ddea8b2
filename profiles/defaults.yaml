# The values beneath every profile. They grant nothing.
sandbox: read-only
approval: on-request
network: {mode: none}
image: host
backend: docker
watch_writes: true
caches: false
history: true
stage: false
limits: {memory: 8G, pids: 4096, shm: 1G, cache: 10G, idle: 30m}
