// Holds the secrets of one sandbox's credentials, and fetches each again when it may have expired. Thread-safe.
#pragma once

#include <deque>
#include <mutex>

#include "gate/redactor.h"
#include "host/host_programs.h"
#include "network/logins/scrubber.h"

namespace keepup {

struct Secret {
  std::string value;
  std::string username;  // if git's helper gave one
};

class Keyring {
 public:
  // Fetches each secret, and throws for one that cannot be had. `redact` is told of them all, now and later.
  Keyring(const Profile& profile, const Caller& caller, const HostFacts& host, Redactor redact,
          const StillWanted& is_wanted);

  // Throws when it is due, and cannot be had. The message may be shown inside; the hint may not.
  Secret secret_of(const std::string& name, const StillWanted& is_wanted);
  // A server has refused `used`. True if there is another now.
  bool renew(const std::string& name, const std::string& used, const StillWanted& is_wanted);
  // The secrets in use, and the last few before them.
  std::shared_ptr<const SecretSpellings> spellings() const;
  // Throws when one of a command's variables holds a secret.
  void require_outside(const Environment& variables) const;

  // Git LFS servers quote a request's authorization in their reply, for the client to send next. The client has it
  // masked, so these two lead from that back to the header with the stand-in.
  void expect_echo(std::string sent, const std::string& original);
  std::string original_of(const std::string& header) const;

 private:
  struct Login {
    std::mutex fetching;
    Secret secret;
    std::deque<Clock::time_point> attempts;  // the newest fetches
  };

  Secret fetch(const Credential& credential, const StillWanted& is_wanted) const;
  void refresh(const std::string& name, Login& login, const StillWanted& is_wanted);

  const Caller caller_;
  const Strings writable_;
  const std::map<std::string, Credential> credentials_;
  const HostPrograms programs_;
  const Redactor redact_;
  std::map<std::string, Login> logins_;

  mutable std::mutex mutex_;
  std::map<std::string, std::deque<std::string>> recent_;
  std::shared_ptr<const SecretSpellings> spellings_;
  std::map<std::string, std::string> echoes_;
};

}  // namespace keepup
