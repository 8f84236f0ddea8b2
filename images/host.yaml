# The `host` image is an empty skeleton. These are the parts of the host that it borrows, read-only.
system: [/usr, /bin, /sbin, /lib, /lib32, /lib64, /libx32]
etc:
  - alternatives
  - ld.so.cache
  - ssl/certs
  - ssl/openssl.cnf
  - pki/ca-trust
  - pki/tls/certs
  - java-*
  - maven
  - fonts
# Small files that are copied rather than mounted, since each mount slows a start.
etc_copies: [services, protocols, os-release, localtime, mime.types, inputrc]
# A PATH entry beneath a folder of one of these names brings the whole folder, and sets the variable.
managers:
  .pyenv: PYENV_ROOT
  .rbenv: RBENV_ROOT
  .nodenv: NODENV_ROOT
  .nvm: NVM_DIR
  .asdf: ASDF_DATA_DIR
  .volta: VOLTA_HOME
  .sdkman: SDKMAN_DIR
# A PATH entry whose parent holds one of these brings the parent.
prefix_markers: [conda-meta, pyvenv.cfg, lib/node_modules, pkg/tool, jmods]
# Settings kept inside a toolchain's folder that may hold registry credentials. They are masked.
credentials: [.condarc, condarc, .npmrc, etc/npmrc, local/etc/npmrc, pip.conf]
