FROM node:22-bookworm
RUN npm install --global @anthropic-ai/claude-code
COPY fenced-claude /usr/local/bin/
