#include "git/config.h"

#include <cctype>

#include "base/text.h"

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

std::string quoted_text(const std::string& text) {
  return cat('"', replace_all(replace_all(replace_all(text, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n"), '"');
}

}  // namespace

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

std::string git_config_lines(const GitSetting& setting) {
  const std::size_t first = setting.key.find('.');
  const std::size_t last = setting.key.rfind('.');
  const std::string subsection =
      first == last ? "" : cat(' ', quoted_text(setting.key.substr(first + 1, last - first - 1)));
  return cat('[', setting.key.substr(0, first), subsection, "]\n\t", setting.key.substr(last + 1), " = ",
             quoted_text(setting.value), '\n');
}

}  // namespace keepup
