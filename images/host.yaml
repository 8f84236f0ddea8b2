# The `host` image is an empty skeleton. These are the parts of the host that it borrows, read-only.
system: [/usr, /bin, /sbin, /lib, /lib32, /lib64, /libx32]
etc:
  - alternatives
  - ld.so.cache
  - ssl/certs
  - ssl/cert.pem
  - ssl/ca-bundle.pem
  - ssl/openssl.cnf
  - ca-certificates/extracted
  - crypto-policies
  - pki/ca-trust
  - pki/tls/certs
  - pki/tls/cert.pem
  - pki/tls/openssl.cnf
  - java
  - java-*
  - maven
  - fonts
  - groff
  - chromium
  - chromium.d
  - firefox*
  - texmf
  - R
# Small files that are copied rather than mounted, since each mount slows a start.
etc_copies: [services, protocols, os-release, lsb-release, debian_version, localtime, timezone, mime.types, inputrc,
             manpath.config, man_db.conf, man.conf, papersize, locale.alias, gitattributes]

# Each program on PATH brings its package, and so do its interpreter and its libraries.
#
# A folder that has one of these is a language's toolchain. It is borrowed whole. A link in the workspace is followed
# only to one of these.
toolchain_markers: [conda-meta, "lib/python3*/os.py", "lib/pypy3*/os.py", lib/node_modules, include/node, pkg/tool,
                    jmods, lib/jvm.cfg, lib/ruby, lib/rustlib]
# A folder that has one of these was made by an installer or a version manager. It too is borrowed whole, as is each
# folder in /opt.
package_markers: [pyvenv.cfg, Cellar, shims, INSTALL_RECEIPT.json]
# Everything in these is an installed package.
stores: [/nix/store, /gnu/store]
# Of any other program's folder, only these parts are borrowed.
package_parts: [bin, sbin, lib, lib32, lib64, libexec, share, include, man]
# In a folder that is borrowed, these are masked: they hold credentials, or data rather than programs.
masked: [.condarc, condarc, .npmrc, etc/npmrc, local/etc/npmrc, pip.conf, .pypirc, .netrc, .env, .git-credentials,
         credentials, credentials.json, credentials.toml, auth.json, secrets, .ssh, .gnupg, .aws]
masked_in_packages: [var, log, logs, backups]
# Nothing in or above these, in the home folder, is ever borrowed.
private: [.ssh, .gnupg, .aws, .azure, .kube, .docker/config.json, .password-store, .netrc, .git-credentials,
          .local/share/keyrings, .config/gh, .config/gcloud, .cargo/credentials.toml]
# Folders in the workspace whose links are followed even when they are not on PATH.
workspace_programs: [.venv/bin, venv/bin]

# A shim picks a version from places that no link leads to. These are borrowed when a program of that name is on PATH:
# the folder that the variable names, else the one in the home folder.
shims:
  rustup: {RUSTUP_HOME: .rustup}
  mise: {MISE_DATA_DIR: .local/share/mise}
  asdf: {ASDF_DATA_DIR: .asdf}
  volta-shim: {VOLTA_HOME: .volta}
# And it reads these, in the folders above the workspace. They are copied.
version_files: [.tool-versions, .python-version, .node-version, .nvmrc, .ruby-version, .go-version, .java-version,
                rust-toolchain, rust-toolchain.toml]
# The caller's variables that choose a version are passed.
version_variables: [RUSTUP_TOOLCHAIN, PYENV_VERSION, RBENV_VERSION, NODENV_VERSION, GOENV_VERSION, ASDF_*_VERSION,
                    MISE_*_VERSION, MISE_ENV, GOTOOLCHAIN]
# So are these, as far as they name what is borrowed.
folder_variables: ["*_HOME", "*ROOT", "*_DIR", "*_PREFIX", VIRTUAL_ENV, HOMEBREW_CELLAR, HOMEBREW_REPOSITORY,
                   LD_LIBRARY_PATH, MANPATH, PKG_CONFIG_PATH]
