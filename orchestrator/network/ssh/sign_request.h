// Reads what an ssh agent is asked to sign. Only a login, and git's kind of signature, are recognised.
#pragma once

#include <string>

namespace keepup {

struct SignRequest {
  enum class Kind { login, git };

  Kind kind = Kind::login;
  std::string key;
  // For a login.
  std::string session;
  std::string user;
  std::string host_key;  // if the login names one
};

// `message` starts with its type. Throws for any other data, whose meaning nobody could be told.
SignRequest parse_sign_request(std::string_view message);

}  // namespace keepup
