#include "engine/engine_peer.h"

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "digest/digest.h"

namespace keepup {
namespace {

// As Docker's own client does it.
Subprocess ssh_tunnel(const EngineAddress& address) {
  const std::string ssh = find_program("ssh", address.environment);
  if (ssh.empty())
    throw Error(cat(address.origin, ": ", address.url, " needs ssh, which is not on PATH"), "install it");
  Strings argv{ssh, "-o", "ConnectTimeout=30", "-o", "ServerAliveInterval=15", "-T"};
  if (!address.user.empty()) append_all(argv, {"-l", address.user});
  if (address.port != 0) append_all(argv, {"-p", cat(address.port)});
  append_all(argv, {"--", address.host, "docker"});
  if (!address.far_socket.empty()) argv.push_back(shell_quote(cat("--host=unix://", address.far_socket)));
  append_all(argv, {"system", "dial-stdio"});
  return {.argv = std::move(argv), .environment = address.environment};
}

TlsSettings read_certificates(const EngineAddress& address) {
  const auto read = [&](const char* name) { return read_file(child_of(address.tls_folder, name)).value_or(""); };
  TlsSettings tls{read("ca.pem"), read("cert.pem"), read("key.pem"), address.verifies_tls};
  if (tls.certificate.empty() != tls.key.empty())
    throw Error(cat(address.tls_folder, " has only one of cert.pem and key.pem"), "put the other there too");
  return tls;
}

}  // namespace

Peer peer_for(const EngineAddress& address) {
  if (address.is_local()) return {.unix_socket = address.socket};
  Peer peer;
  if (address.url.starts_with("ssh://")) peer.tunnel = ssh_tunnel(address);
  if (!address.tls_folder.empty()) peer.tls = read_certificates(address);
  // One caller's connection must not serve another who could not have made it.
  peer.reuse_key = sha256_hex(cat(address.url, '\n', peer.tls.authorities, peer.tls.certificate, int{peer.tls.verifies},
                                  address.tls_folder, '\n', shell_line(peer.tunnel.argv), '\n',
                                  variable(address.environment, "SSH_AUTH_SOCK")));
  return peer;
}

std::string base_url_of(const EngineAddress& address) {
  if (!address.url.starts_with("tcp://")) return "http://localhost";
  const bool has_tls = !address.tls_folder.empty();
  const std::string host = contains(address.host, ':') ? cat('[', address.host, ']') : address.host;
  return cat(has_tls ? "https://" : "http://", host, ':', address.port != 0 ? address.port : has_tls ? 2376 : 2375);
}

}  // namespace keepup
