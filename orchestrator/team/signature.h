// Makes and checks SSH signatures, in the namespace "keepup", with ssh-keygen.
#pragma once

#include "base/environment.h"

namespace keepup {

// `key_file` is a private key, or the public half of one that the agent holds. It may ask for a passphrase.
std::string sign_text(const std::string& text, const std::string& key_file, const Environment& environment);

bool is_signed_by(const std::string& text, const std::string& signature, const std::string& public_key);

// "TYPE BASE64" for either half of a key.
std::string public_key_of(const std::string& key_file, const Environment& environment);

}  // namespace keepup
