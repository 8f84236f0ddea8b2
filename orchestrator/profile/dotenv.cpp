#include "profile/dotenv.h"

#include "base/files.h"
#include "profile/source.h"
#include "yaml/encoding.h"

namespace keepup {
namespace {

// The kernel's limit on one variable is 128 KiB.
constexpr std::size_t largest_dotenv = std::size_t{100} << 10U;

class DotenvParser {
 public:
  DotenvParser(std::string text, const std::string& file) : text_(std::move(text)), file_(file) {}

  Environment parse() {
    Environment variables;
    while (at_ < text_.size()) {
      line_start_ = at_;
      const std::string_view line = trim(rest_of_line());
      if (line.empty() || line.starts_with('#')) continue;
      std::string_view name = trim(line.substr(0, line.find('=')));
      if (name.starts_with("export ") || name.starts_with("export\t")) name = trim(name.substr(6));
      if (!contains(line, '=') || !is_variable_name(name))
        fail("this is not NAME=VALUE", "use letters, digits and '_' in a name, and start a comment with #");
      at_ = text_.find('=', line_start_) + 1;
      variables[std::string(name)] = value();
    }
    return variables;
  }

 private:
  [[noreturn]] void fail(const char* what, const char* remedy) const {
    throw Error(cat(file_, ':', std::ranges::count(text_.substr(0, line_start_), '\n') + 1, ": ", what), remedy);
  }

  std::string_view rest_of_line() {
    const std::size_t end = std::min(text_.find('\n', at_), text_.size());
    const std::size_t start = std::exchange(at_, end + 1);
    return std::string_view(text_).substr(start, end - start);
  }

  std::string value() {
    const std::size_t first = text_.find_first_not_of(" \t", at_);
    if (first != std::string::npos && (text_[first] == '"' || text_[first] == '\'')) return quoted(first);
    const std::string_view line = rest_of_line();
    return std::string(trim(line.substr(0, std::min(line.find(" #"), line.find("\t#")))));
  }

  // It may span lines. Only double quotes have escapes.
  std::string quoted(std::size_t opening) {
    constexpr std::string_view escaped = "nrt\"\\$";
    constexpr std::string_view meant = "\n\r\t\"\\$";
    const char quote = text_[opening];
    std::string value;
    for (at_ = opening + 1; at_ < text_.size() && text_[at_] != quote; ++at_) {
      const std::size_t escape = quote == '"' && text_[at_] == '\\' ? escaped.find(text_[at_ + 1]) : std::string::npos;
      if (escape != std::string::npos) ++at_;
      value += escape == std::string::npos ? text_[at_] : meant[escape];
    }
    if (at_++ >= text_.size()) fail("the quote is never closed", "close it");
    if (const std::string_view rest = trim(rest_of_line()); !rest.empty() && !rest.starts_with('#'))
      fail("text follows the closing quote", "put the whole value in one pair of quotes");
    return value;
  }

  const std::string text_;
  const std::string& file_;
  std::size_t at_ = 0;
  std::size_t line_start_ = 0;
};

}  // namespace

Environment read_variable_file(const std::string& path, const Profile& profile, const Caller& caller) {
  // Otherwise one run could have any of the user's files passed to the next.
  if (passes_writable_link(path, profile.writable, caller))
    throw Error(cat("a symlink that a sandbox could have made leads ", path, " to ", follow_links(path)),
                "name the real file");
  const auto bytes = read_file(path, largest_dotenv);
  if (!bytes) throw Error(cat(path, " does not exist"), "create it, or correct the path");
  return parse_dotenv(*bytes, path);
}

Environment parse_dotenv(std::string_view bytes, const std::string& file) {
  std::string text = yaml::normalize_text(bytes, file);
  if (contains(text, '\0')) throw Error(cat(file, " holds a NUL byte"), "save it as UTF-8 text");
  return DotenvParser(std::move(text), file).parse();
}

void read_variable_files(Profile& profile, const Caller& caller) {
  for (const std::string& path : profile.variable_files) {
    try {
      for (auto& [name, value] : read_variable_file(path, profile, caller))
        profile.file_variables[name] = std::move(value);
    } catch (const Error& error) {
      profile.variable_files_error = error.at(profile.setting("env.files", path).place);
    }
  }
}

}  // namespace keepup
