# A widening that you typed, or wrote in your own configuration, is its own answer.
defaults: {command: allow, network: ask, file_write: ask, tool: ask, escalation: allow,
           request: ask, push: ask, sign: ask}
