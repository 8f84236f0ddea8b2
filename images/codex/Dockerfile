FROM node:22-bookworm
RUN npm install --global @openai/codex
COPY fenced-codex /usr/local/bin/
