#include "network/ssh/sign_request.h"

#include "wire/ssh_format.h"

namespace keepup {

SignRequest parse_sign_request(std::string_view message) {
  constexpr std::string_view file_signature = "SSHSIG";

  ssh::Reader outer(message.substr(1));
  SignRequest request{.key = std::string(outer.string())};
  ssh::Reader data(outer.string());
  if (data.rest().starts_with(file_signature)) {
    data.take(file_signature.size());
    if (const std::string_view space = data.string(); space != "git")
      throw Error(cat("only git's signatures are made, and this is for '", abridged(space, 100), "'"));
    request.kind = SignRequest::Kind::git;
    return request;
  }
  const Error unknown("what is to be signed is neither an ssh login nor git's");
  try {
    request.session = data.string();
    if (data.byte() != ssh::user_auth_request) throw Error(unknown);
    request.user = data.string();
    if (data.string() != "ssh-connection") throw Error(unknown);
    const std::string_view method = data.string();
    data.byte();    // that a signature follows
    data.string();  // its algorithm
    const bool names_key = data.string() == request.key;
    if (method == "publickey-hostbound-v00@openssh.com") request.host_key = data.string();
    if (!names_key || !method.starts_with("publickey") || !data.rest().empty()) throw Error(unknown);
  } catch (const Error&) {
    throw Error(unknown);
  }
  // A server reads the name up to any NUL, and what follows a colon as something else.
  if (request.user.empty() || printable(request.user) != request.user ||
      request.user.find_first_of(": ") != std::string::npos)
    throw Error("the login's user name has a character that servers read differently");
  return request;
}

}  // namespace keepup
