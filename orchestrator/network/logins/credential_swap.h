// The filter that puts a credential's secret in the place of its stand-in.
#pragma once

#include "network/http/filter.h"
#include "network/logins/keyring.h"
#include "network/relay_context.h"

namespace keepup {

// An authorization header's value with the secret in it; nothing if it does not hold the stand-in. That has to be the
// whole of a token, or of Basic's user or password, so that a server has no reason to take it for data.
std::optional<std::string> with_secret(const std::string& value, const std::string& stand_in, const Secret& secret);

class CredentialSwap : public ProxyFilter {
 public:
  // The credential has to be one for the host that the request goes to.
  CredentialSwap(Keyring& keyring, const std::string& name, const Credential& credential, bool is_encrypted,
                 const RelayContext& context)
      : keyring_(keyring), name_(name), credential_(credential), is_encrypted_(is_encrypted), is_wanted_([&context] {
          return !context.is_stopped();
        }) {}

  void prepare(Outgoing& request) override;
  // After a 401, a short-lived secret is fetched again, and the request is made once more.
  Head on_head(HttpHead& reply, bool can_repeat) override;

 private:
  Keyring& keyring_;
  const std::string& name_;
  const Credential& credential_;
  bool is_encrypted_;
  StillWanted is_wanted_;
  std::string used_;
  bool has_renewed_ = false;
};

}  // namespace keepup
