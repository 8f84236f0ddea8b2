// Parses the subject of a `request`, `push` or `sign` rule, and matches crossings against it.
#pragma once

#include "rules/crossing.h"

namespace keepup {

class LoginPattern {
 public:
  LoginPattern() = default;
  // "METHOD HOST[:PORT][/PATH]" for a request, "[HOST[:PORT][/REPOSITORY]] REF" for a push, and "commit", "tag" or
  // "ssh USER@HOST" for a signature.
  LoginPattern(CrossingKind kind, const std::string& text);

  // A rule that restricts matches all that a server might take the crossing for. One that allows matches what is plain.
  bool matches(const Crossing& crossing, Effect effect) const;
  // The servers that a request's or a push's pattern names; nothing when it is for any.
  const std::optional<HostPattern>& host() const { return host_; }
  // The host of a signature's pattern, as a glob.
  const std::string& ssh_host() const { return ssh_host_; }

 private:
  void read_address(const std::string& text);
  void read_request(const std::string& text);
  void read_push(const std::string& text);
  void read_signature(const std::string& text);
  bool matches_place(const Crossing& crossing, bool restricts) const;
  bool matches_signature(const std::string& subject, bool restricts) const;

  std::string action_ = "*";  // a method, a ref, or what is signed
  std::optional<HostPattern> host_;
  Strings paths_{"/**"};  // the pattern as it was written, then its lenient readings
  std::string ssh_user_ = "*";
  std::string ssh_host_ = "*";
};

}  // namespace keepup
