#include "git/config_changes.h"

#include <array>

#include "base/text.h"
#include "digest/digest.h"
#include "git/harmless_settings.h"

namespace keepup {
namespace {

// False for an address that would make git run a program: `ext::`, or any unknown scheme, names a remote helper.
bool is_plain_remote(const std::string& url) {
  if (url.starts_with('-') || has_text(url, "::")) return false;
  const std::size_t end = url.find("://");
  return end == std::string::npos || contains(std::array{"https", "http", "ssh", "git", "file"}, url.substr(0, end));
}

bool has_key(const std::vector<GitSetting>& settings, const std::string& key) {
  return std::ranges::find(settings, key, &GitSetting::key) != settings.end();
}

bool is_remote_url(const GitSetting& setting) { return glob_match("remote.*.url", setting.key); }

// True for the address of a new remote or submodule, or a branch's first upstream, which are harmless. Any other change
// to an address would send the user's next push or pull elsewhere.
bool is_new_address(const GitSetting& setting, const std::vector<GitSetting>& before) {
  if (glob_match("branch.*.remote", setting.key)) return !has_key(before, setting.key) && is_plain_name(setting.value);
  if (!matches_any(std::array{"remote.*.url", "remote.*.pushurl", "submodule.*.url"}, setting.key)) return false;
  const std::string section = setting.key.substr(0, setting.key.rfind('.'));
  // A remote named like an address would be taken for that address.
  if (section.starts_with("remote.") && !is_plain_name(section.substr(section.find('.') + 1))) return false;
  // A branch with no upstream is pushed to origin, so adding origin beside other remotes could redirect a push.
  if (section == "remote.origin" && std::ranges::any_of(before, is_remote_url)) return false;
  return !has_key(before, cat(section, ".url")) && !has_key(before, cat(section, ".pushurl")) &&
         is_plain_remote(setting.value);
}

// Git forgets a branch's upstream when the branch is deleted or renamed.
bool is_forgotten_upstream(const GitSetting& setting, const std::vector<GitSetting>& after) {
  return glob_match("branch.*.remote", setting.key) && !has_key(after, setting.key);
}

}  // namespace

std::vector<GitSetting> risky_git_changes(std::string_view before, std::string_view after) {
  const auto old_settings = parse_git_config(before);
  const auto new_settings = parse_git_config(after);
  if (!old_settings || !new_settings) return {{"(text that cannot be parsed)", sha256_hex(after)}};
  std::vector<GitSetting> was = *old_settings;
  std::vector<GitSetting> is = *new_settings;
  std::erase_if(was,
                [&](const GitSetting& one) { return is_harmless(one) || is_forgotten_upstream(one, *new_settings); });
  std::erase_if(is, [&](const GitSetting& one) { return is_harmless(one) || is_new_address(one, *old_settings); });

  std::vector<GitSetting> changes;
  std::vector<GitSetting> kept;
  std::vector<GitSetting> gone = was;
  for (const GitSetting& setting : is) {
    const auto old = std::ranges::find(gone, setting);
    (old == gone.end() ? changes : kept).push_back(setting);
    if (old != gone.end()) gone.erase(old);
  }
  for (const GitSetting& setting : gone) {
    was.erase(std::ranges::find(was, setting));
    if (!has_key(changes, setting.key)) changes.push_back({setting.key, "(unset)"});
  }
  // Of two values for a key the later wins, so order alone can change the meaning.
  if (kept != was) changes.push_back({"(the order of settings)", sha256_hex(after)});
  return changes;
}

std::vector<GitSetting> changed_addresses(std::string_view before, std::string_view after) {
  const auto was = parse_git_config(before).value_or(std::vector<GitSetting>{});
  const auto is = parse_git_config(after).value_or(std::vector<GitSetting>{});
  const auto is_address = [](const GitSetting& one) {
    return matches_any(std::array{"*url", "branch.*.remote"}, one.key);
  };
  std::vector<GitSetting> changes;
  for (const GitSetting& setting : is) {
    if (is_address(setting) && !contains(was, setting)) changes.push_back(setting);
  }
  for (const GitSetting& setting : was) {
    if (is_address(setting) && !has_key(is, setting.key)) changes.push_back({setting.key, "(unset)"});
  }
  return changes;
}

std::vector<GitSetting> upstreams_only_in(std::string_view config, std::string_view other) {
  auto settings = parse_git_config(config).value_or(std::vector<GitSetting>{});
  const auto others = parse_git_config(other).value_or(std::vector<GitSetting>{});
  std::erase_if(settings, [&](const GitSetting& one) { return !is_forgotten_upstream(one, others); });
  return settings;
}

}  // namespace keepup
