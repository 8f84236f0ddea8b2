// Copies into a sandbox the settings that the user's tools need to behave as they do outside, less any secret.
#pragma once

#include "host/packages.h"

namespace keepup {

// The variables that name a file or a folder of trusted certificates.
inline constexpr std::array authority_variables{"SSL_CERT_FILE",     "SSL_CERT_DIR",       "NODE_EXTRA_CA_CERTS",
                                                "CURL_CA_BUNDLE",    "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO",
                                                "GIT_SSL_CAPATH",    "PIP_CERT",           "CARGO_HTTP_CAINFO",
                                                "AWS_CA_BUNDLE",     "NIX_SSL_CERT_FILE",  "DENO_CERT",
                                                "npm_config_cafile", "NPM_CONFIG_CAFILE"};

// Keeps only the certificates, since a file may hold a private key as well.
std::string certificates_in(const std::string& text);

// What shims such as mise's and pyenv's need in order to pick the same version as outside.
void carry_version_choices(Borrower& borrower, PackageFinder& packages);
// The certificate authorities that the caller's variables name.
void carry_authorities(Borrower& borrower);
// Which registry serves which scope. None of these lines holds a login.
void note_npm_registries(Borrower& borrower);
void carry_terminal_description(Borrower& borrower);
// pnpm refuses a project that was installed from another store, and would choose another inside.
void carry_pnpm_store(Borrower& borrower, const PackageFinder& packages);

}  // namespace keepup
