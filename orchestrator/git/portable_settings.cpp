#include "git/portable_settings.h"

#include <array>

#include "base/text.h"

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

// True for a value with a secret written in it, such as an alias that calls GitHub's API with a token.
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

  return matches_any(credential_keys, key) || has_login(key) || has_login(setting.value) ||
         spells_a_secret(setting.value) ||
         (!is_named_freely && matches_any(secret_names, key.substr(key.rfind('.') + 1)));
}

bool turns_to_ssh(const GitSetting& setting) {
  const std::string& key = setting.key;
  return glob_match("url.*insteadof", key) && setting.value.starts_with("http") &&
         (!has_text(key, "://") || has_text(key, "ssh://")) && contains(key, ':');
}

bool needs_the_host(const GitSetting& setting) {
  return matches_any(std::array{"core.fsmonitor", "maintenance.repo", "trace2.*"}, setting.key);
}

std::optional<bool> asks_for_signing(const GitSetting& setting) {
  constexpr std::array signing_keys{"commit.gpgsign", "tag.gpgsign", "tag.forcesignannotated", "push.gpgsign"};
  if (!contains(signing_keys, setting.key)) return std::nullopt;
  return !contains(std::array{"false", "no", "off", "0", ""}, lower(setting.value));
}

bool names_a_data_file(const GitSetting& setting) {
  constexpr std::array file_keys{
      "core.attributesfile", "commit.template", "blame.ignorerevsfile", "mailmap.file",
      "diff.orderfile",      "http.*sslcainfo", "format.signaturefile", "gpg.ssh.allowedsignersfile"};
  return setting.key == "core.excludesfile" || matches_any(file_keys, setting.key);
}

}  // namespace keepup
