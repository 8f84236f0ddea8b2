#include "rules/git_secrets.h"

#include <array>

namespace keepup {
namespace {

constexpr std::array credential_keys{"credential.*",   "core.askpass", "core.sshcommand",   "core.gitproxy",
                                     "sendemail.*",    "imap.*",       "http.*extraheader", "http.*cookie*",
                                     "http.*sslcert*", "http.*sslkey", "*.proxy*",          "user.signingkey",
                                     "gpg.*keycommand"};

// Other tools keep their keys in git's configuration too.
constexpr std::array secret_names{"*token*", "*secret*", "*password*", "*passwd*", "*passphrase*",
                                  "pass",    "*key",     "pat",        "*auth",    "*credential*"};

// A web address that has a user in it often has a token for that user.
bool has_login(const std::string& text) {
  for (std::size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at + 1)) {
    const std::string authority = text.substr(at + 3, text.find_first_of("/ ", at + 3) - at - 3);
    const bool is_ssh = text.substr(0, at).ends_with("ssh");
    if (contains(authority, '@') && (!is_ssh || authority.find(':') < authority.find('@'))) return true;
  }
  return false;
}

// As in an alias that calls a forge's API.
bool spells_a_secret(const std::string& value) {
  constexpr std::array signs{"*authorization:*", "*token=*",    "*token:*",       "*password=*", "*secret=*",
                             "*key=*",           "*sshpass*",   "*ghp_*",         "*gho_*",      "*github_pat_*",
                             "*glpat-*",         "*curl* -u *", "*curl* --user *"};
  return matches_any(signs, lower(value));
}

}  // namespace

bool concerns_credentials(const GitSetting& setting) {
  const std::string& key = setting.key;
  const bool is_named_freely = key.starts_with("alias.") || key.starts_with("color.") || key == "interactive.singlekey";
  // Sending a web address to ssh instead is a way to use a key, and would only break a clone that needs none.
  const bool turns_to_ssh = glob_match("url.*insteadof", key) && setting.value.starts_with("http") &&
                            (!has_text(key, "://") || has_text(key, "ssh://")) && contains(key, ':');
  return matches_any(credential_keys, key) || turns_to_ssh || has_login(key) || has_login(setting.value) ||
         spells_a_secret(setting.value) ||
         (!is_named_freely && matches_any(secret_names, key.substr(key.rfind('.') + 1)));
}

}  // namespace keepup
