#include "kubernetes/login.h"

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"

namespace keepup::kubernetes {

// What the plugin prints on stdout is a secret, so it is never quoted.
Login::Issued Login::run_plugin() const {
  const Subprocess& process = cluster_.plugin.process;
  const std::string subject = cat("the exec plugin ", process.argv.front());
  const Captured result = capture(process);
  if (result.status != 0) {
    throw Error(cat(subject, " failed with status ", result.status, ": ", abridged(trim(result.err), 500)),
                "log in again, as you would for kubectl; the plugin has no terminal here");
  }
  const Json status = Json::parse_or_null(result.out)["status"];
  Issued issued{status["token"].text(), status["clientCertificateData"].text(), status["clientKeyData"].text()};
  if (issued.token.empty() && issued.certificate.empty())
    throw Error(cat(subject, " printed no ExecCredential with a token or a certificate"),
                "check it with 'kubectl version'");
  try {
    if (status["expirationTimestamp"].is_text()) issued.expires_ms = parse_time(status["expirationTimestamp"].text());
  } catch (const Error& error) {
    throw error.at(subject);
  }
  return issued;
}

void Login::add_to(HttpRequest& request) {
  constexpr std::int64_t margin_ms = 10'000;
  request.peer = cluster_.peer;
  append_all(request.headers, cluster_.headers);
  std::string token = cluster_.token;
  if (!cluster_.token_file.empty()) token = trim(read_file(cluster_.token_file).value_or(token));
  if (token.empty() && !cluster_.plugin.process.argv.empty()) {
    const std::lock_guard lock(mutex_);
    if (!issued_ || issued_->expires_ms - margin_ms < now_ms()) issued_ = run_plugin();
    token = issued_->token;
    if (!issued_->certificate.empty())
      std::tie(request.peer.tls.certificate, request.peer.tls.key) = std::tie(issued_->certificate, issued_->key);
  }
  if (!token.empty()) request.headers.push_back(cat("Authorization: Bearer ", token));
  if (std::ranges::any_of(request.headers, [](const std::string& header) { return printable(header) != header; }))
    throw Error(cat("the login for the cluster '", cluster_.name, "' holds a control character"),
                "keep it on one line");
}

bool Login::forget() {
  const std::lock_guard lock(mutex_);
  return std::exchange(issued_, std::nullopt).has_value();
}

}  // namespace keepup::kubernetes
