// Says which authorities are trusted: by the daemon when it calls a server, and by the clients in a sandbox.
#pragma once

#include "network/tls/openssl.h"
#include "plan/plan.h"

namespace keepup {

// The file that the caller's variables name, else the system's.
std::string authorities_file(const Environment& caller);

// A session that accepts only a certificate for `host` from one of the file's authorities.
Owned<ssl_st> session_with(const std::string& host, const std::string& authorities);
// After a failed handshake: what is wrong with the server's certificate, and which it is. Empty if nothing is.
std::string certificate_objection(const ssl_st* session);

// Writes the plan's trust files, each with `own_certificate` in front.
void write_trust_files(const SandboxPlan& plan, const std::string& own_certificate, const HostPath& folder);

}  // namespace keepup
