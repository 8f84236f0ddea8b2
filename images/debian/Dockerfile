# A general development image, for when the host's own toolchain is not wanted.
FROM debian:12-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends build-essential ca-certificates cmake curl git jq less ninja-build \
      nodejs npm openssh-client pkg-config procps python3 python3-pip python3-venv ripgrep \
 && rm -rf /var/lib/apt/lists/*
ENV LANG=C.UTF-8 SHELL=/bin/bash
