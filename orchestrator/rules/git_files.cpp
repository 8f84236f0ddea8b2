#include "rules/git_files.h"

#include <array>
#include <cctype>

#include "base/path.h"

namespace keepup {
namespace {

template <class Patterns>
bool matches_any(const Patterns& patterns, std::string_view text) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return glob_match(pattern, text); });
}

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

bool is_harmless(const GitSetting& setting) {
  constexpr std::array addresses{"remote.*.url",        "remote.*.pushurl",   "branch.*.remote",
                                 "branch.*.pushremote", "remote.pushdefault", "submodule.*.url"};
  constexpr std::array plain{"branch.*.merge",
                             "branch.*.rebase",
                             "branch.*.description",
                             "remote.*.fetch",
                             "remote.*.tagopt",
                             "remote.*.prune",
                             "submodule.*.active",
                             "user.name",
                             "user.email",
                             "pull.rebase",
                             "pull.ff",
                             "push.autosetupremote",
                             "fetch.prune",
                             "core.autocrlf",
                             "core.filemode",
                             "core.ignorecase",
                             "advice.*",
                             "color.*",
                             "gc.auto",
                             "init.defaultbranch"};
  return matches_any(addresses, setting.key) ? is_plain_remote(setting.value) : matches_any(plain, setting.key);
}

}  // namespace

bool is_ordinary_git_file(std::string_view path) {
  constexpr std::array folders{"refs",     "logs",    "rebase-merge", "rebase-apply", "sequencer",
                               "rr-cache", "objects", "lfs/objects",  "lfs/tmp"};
  constexpr std::array files{"index*",       "HEAD",         "*_HEAD",       "MERGE_*",  "AUTO_MERGE",
                             "*_MSG",        "*_EDITMSG",    "packed-refs*", "gc.*",     "BISECT_*",
                             "sharedindex*", "next-index-*", "shallow",      "REBASE_*", "info"};
  if (path.ends_with(".lock")) path.remove_suffix(5);
  if (is_within(path, "objects/info") && has_text(path, "alternates")) return false;
  if (!contains(path, '/') && matches_any(files, path)) return true;
  if (path.starts_with("info/refs") && parent_of(path) == "info") return true;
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

Strings risky_git_changes(std::string_view before, std::string_view after) {
  auto old_settings = parse_git_config(before);
  auto new_settings = parse_git_config(after);
  if (!old_settings || !new_settings) return {"(text that cannot be parsed)"};
  std::erase_if(*old_settings, is_harmless);
  std::erase_if(*new_settings, is_harmless);
  if (old_settings == new_settings) return {};
  Strings keys;
  for (const auto* side : {&*old_settings, &*new_settings}) {
    for (const GitSetting& setting : *side) {
      if (!contains(*old_settings, setting) || !contains(*new_settings, setting)) add_unique(keys, setting.key);
    }
  }
  // Of two values for a key the later wins, so order alone can change the meaning.
  return keys.empty() ? Strings{"(the order of settings)"} : keys;
}

bool is_valid_git_head(std::string_view content) {
  return content.starts_with("ref: refs/") ||
         (content.size() >= 40 && content.find_first_not_of("0123456789abcdef") >= 40);
}

}  // namespace keepup
