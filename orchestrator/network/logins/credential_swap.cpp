#include "network/logins/credential_swap.h"

#include "digest/digest.h"
#include "profile/credentials.h"

namespace keepup {

std::optional<std::string> with_secret(const std::string& value, const std::string& stand_in, const Secret& secret) {
  const Strings words = split(value, ' ');
  if (words.empty() || words.size() > 2) return std::nullopt;
  if (words.back() == stand_in) return words.size() == 1 ? secret.value : cat(words[0], ' ', secret.value);
  const std::string pair = lower(words[0]) == "basic" ? base64_decode(words.back()).value_or("") : "";
  const std::string user = pair.substr(0, pair.find(':'));
  const std::string rest = pair.substr(user.size());
  if (rest == cat(':', stand_in))
    return cat("Basic ", base64(cat(secret.username.empty() ? user : secret.username, ':', secret.value)));
  if (user == stand_in) return cat("Basic ", base64(cat(secret.value, rest)));
  return std::nullopt;
}

void CredentialSwap::prepare(Outgoing& request) {
  const std::string stand_in = stand_in_for(name_);
  Strings names = credential_.headers;
  add_unique<std::string>(names, "authorization");
  for (const std::string& name : names) {
    const std::string original = keyring_.original_of(request.head.value(name));
    if (!with_secret(original, stand_in, {})) continue;
    if (!is_encrypted_) throw Refusal{403, cat("the credential '", name_, "' is sent only over TLS; use https")};
    const Secret secret = keyring_.secret_of(name_, is_wanted_);
    const std::string swapped = with_secret(original, stand_in, secret).value_or("");
    request.head.set(name == "authorization" ? "Authorization" : name, swapped);
    used_ = secret.value;
    if (request.head.path().ends_with("/objects/batch")) keyring_.expect_echo(swapped, original);
  }
}

ProxyFilter::Head CredentialSwap::on_head(HttpHead& reply, bool can_repeat) {
  if (reply.status != 401 || used_.empty() || std::exchange(has_renewed_, true)) return Head::pass;
  return keyring_.renew(name_, used_, is_wanted_) && can_repeat ? Head::again : Head::pass;
}

}  // namespace keepup
