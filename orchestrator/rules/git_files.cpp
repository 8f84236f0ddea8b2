#include "rules/git_files.h"

#include <array>
#include <cctype>

#include "base/digest.h"
#include "base/path.h"
#include "rules/git_harmless.h"

namespace keepup {
namespace {

bool is_name_char(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-'; }

class ConfigReader {
 public:
  explicit ConfigReader(std::string_view text) : rest_(text) {}

  std::optional<std::vector<GitSetting>> read() {
    std::vector<GitSetting> settings;
    std::string section;
    while (!rest_.empty()) {
      if (take(' ') || take('\t') || take('\n')) continue;
      if (take('#') || take(';')) {
        skip_line();
      } else if (take('[')) {
        if (!read_section(section)) return std::nullopt;
      } else {
        const std::string name = read_name();
        GitSetting setting{cat(section, '.', name)};
        if (name.empty() || section.empty() || !read_value(setting.value)) return std::nullopt;
        settings.push_back(std::move(setting));
      }
    }
    return settings;
  }

 private:
  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }
  // The end of the text reads as a line end.
  char next() {
    if (rest_.empty()) return '\n';
    const char letter = rest_.front();
    rest_.remove_prefix(1);
    return letter;
  }
  void skip_line() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }
  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size())); }

  std::string read_name() {
    std::string name;
    while (!rest_.empty() && is_name_char(rest_.front())) name += next();
    return lower(name);
  }

  bool read_section(std::string& section) {
    section = read_name();
    while (take('.')) section += cat('.', read_name());
    if (take(']')) return true;
    skip_blanks();
    if (!take('"')) return false;
    section += '.';
    while (!take('"')) {
      take('\\');
      section += next();
      if (section.back() == '\n') return false;
    }
    return take(']');
  }

  bool read_value(std::string& value) {
    skip_blanks();
    if (!take('=')) {
      value = "true";
      return next() == '\n';
    }
    bool quoted = false;
    for (char letter = next(); letter != '\n'; letter = next()) {
      if (letter == '"') {
        quoted = !quoted;
      } else if (letter == '\\') {
        const char escaped = next();
        const std::size_t known = std::string_view("ntb\\\"").find(escaped);
        if (known == std::string_view::npos && escaped != '\n') return false;
        if (escaped != '\n') value += std::string_view("\n\t\b\\\"")[known];
      } else if (!quoted && (letter == '#' || letter == ';')) {
        skip_line();
      } else {
        value += letter;
      }
    }
    value = std::string(trim(value));
    return !quoted;
  }

  std::string_view rest_;
};

// A remote helper (`ext::`, or any unknown scheme) is a program.
bool is_plain_remote(const std::string& url) {
  if (url.starts_with('-') || has_text(url, "::")) return false;
  const std::size_t end = url.find("://");
  return end == std::string::npos || contains(std::array{"https", "http", "ssh", "git", "file"}, url.substr(0, end));
}

bool has_key(const std::vector<GitSetting>& settings, const std::string& key) {
  return std::ranges::find(settings, key, &GitSetting::key) != settings.end();
}

bool is_remote_url(const GitSetting& setting) { return glob_match("remote.*.url", setting.key); }

// A remote or submodule that is new leads nothing astray, and nor does a branch's first upstream. Any other change to
// an address would send the user's next push or pull elsewhere.
bool is_new_address(const GitSetting& setting, const std::vector<GitSetting>& before) {
  if (glob_match("branch.*.remote", setting.key)) return !has_key(before, setting.key) && is_plain_name(setting.value);
  if (!matches_any(std::array{"remote.*.url", "remote.*.pushurl", "submodule.*.url"}, setting.key)) return false;
  const std::string section = setting.key.substr(0, setting.key.rfind('.'));
  // A remote named like an address would be taken for that address.
  if (section.starts_with("remote.") && !is_plain_name(section.substr(section.find('.') + 1))) return false;
  // A branch with no upstream is pushed to origin.
  if (section == "remote.origin" && std::ranges::any_of(before, is_remote_url)) return false;
  return !has_key(before, cat(section, ".url")) && !has_key(before, cat(section, ".pushurl")) &&
         is_plain_remote(setting.value);
}

// Git forgets a branch's upstream when the branch is deleted or renamed.
bool is_forgotten_upstream(const GitSetting& setting, const std::vector<GitSetting>& after) {
  return glob_match("branch.*.remote", setting.key) && !has_key(after, setting.key);
}

// What editors leave beside a message or a patch while they have it open.
bool is_editors_file(std::string_view name) {
  return matches_any(std::array{".*.sw?", "*~", "#*#", "4913", "*_EDITMSG*", "sed??????"}, name);
}

// Git's own state, such as MERGE_HEAD and COMMIT_EDITMSG.
bool is_in_capitals(std::string_view name) {
  return name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == std::string_view::npos && contains(name, '_');
}

}  // namespace

bool is_ordinary_git_file(std::string_view path) {
  constexpr std::array folders{"refs",     "logs",    "reftable", "rebase-merge", "rebase-apply",        "sequencer",
                               "rr-cache", "objects", "lfs",      "lost-found",   "NOTES_MERGE_WORKTREE"};
  constexpr std::array files{"index*",
                             "HEAD",
                             "packed-refs*",
                             "gc.*",
                             "sharedindex*",
                             "next-index-*",
                             "shallow*",
                             "info",
                             "locked",
                             "description",
                             "rebased-patches",
                             "ADD_EDIT.patch",
                             "addp-hunk-edit.diff",
                             "BISECT_*",
                             "MERGE_*"};
  if (path.ends_with(".lock")) path.remove_suffix(5);
  if (is_within(path, "objects/info") && has_text(path, "alternates")) return false;
  if (!contains(path, '/') && (matches_any(files, path) || is_in_capitals(path) || is_editors_file(path))) return true;
  if (parent_of(path) == "info") return matches_any(std::array{"refs*", "exclude", "sparse-checkout"}, base_name(path));
  return std::ranges::any_of(folders, [&](std::string_view folder) { return is_within(path, folder); });
}

std::optional<std::vector<GitSetting>> parse_git_config(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::string lines = replace_all(std::string(text), "\r\n", "\n");
  if (contains(lines, '\0') || contains(lines, '\r')) return std::nullopt;
  return ConfigReader(lines).read();
}

std::string git_setting(std::string_view config, std::string_view key) {
  std::string value;
  for (const GitSetting& setting : parse_git_config(config).value_or(std::vector<GitSetting>{})) {
    if (setting.key == key) value = setting.value;
  }
  return value;
}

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

bool is_lfs_hook(std::string_view name, std::string_view content) {
  const Strings lines = split(content, '\n');
  if (lines.size() != 3 || lines[0] != "#!/bin/sh" || lines[2] != cat("git lfs ", name, " \"$@\"")) return false;
  // Between these stands a message for a machine without LFS, which differs from version to version.
  for (const std::string_view printer : {"echo", "printf"}) {
    std::string_view message = lines[1];
    const std::string start = cat("command -v git-lfs >/dev/null 2>&1 || { ", printer, " >&2 \"");
    constexpr std::string_view end = "\"; exit 2; }";
    if (!message.starts_with(start) || !message.substr(start.size()).ends_with(end)) continue;
    message = message.substr(start.size(), message.size() - start.size() - end.size());
    if (message.starts_with(R"(\n%s\n\n" ")")) message.remove_prefix(message.find(' ') + 2);
    return replace_all(std::string(message), "\\n", "").find_first_of("\"$`\\") == std::string::npos;
  }
  return false;
}

bool is_valid_git_head(std::string_view content) {
  return content.starts_with("ref: refs/") ||
         (content.size() >= 40 && content.find_first_not_of("0123456789abcdef") >= 40);
}

}  // namespace keepup
