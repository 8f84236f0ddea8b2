#include "profile/project/interpolation.h"

#include <cctype>

#include "base/error.h"

namespace keepup {
namespace {

constexpr int deepest_braces = 16;
// The kernel's limit on one variable or argument.
constexpr std::size_t longest_value = std::size_t{128} << 10U;

void require_short(const std::string& value) {
  if (value.size() > longest_value) throw Error("with its variables, the value is longer than 128K", "shorten it");
}

std::size_t name_length(std::string_view text) {
  const auto is_part = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text.front())) != 0) return 0;
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_part) - text.begin());
}

// Where the brace at the start of `text` is closed.
std::size_t closing_brace(std::string_view text) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{' && ++depth > deepest_braces)
      throw Error(cat("variables are nested more than ", deepest_braces, " deep"), "write the value out");
    if (text[at] == '}' && --depth == 0) return at;
  }
  throw Error(cat("'$", text, "' is never closed"), "add the }, or write $$ for a plain $");
}

std::string braced_value(std::string_view content, const LookUp& look_up) {
  const std::string name(content.substr(0, name_length(content)));
  std::string_view rest = content.substr(name.size());
  const bool empty_is_unset = rest.starts_with(':');
  if (empty_is_unset) rest.remove_prefix(1);
  if (name.empty() || (rest.empty() ? empty_is_unset : !contains(std::string_view("-?+"), rest.front())))
    throw Error(cat("'${", content, "}' is not a variable"),
                "write it like ${NAME} or ${NAME:-DEFAULT}, or $$ for a $");
  const std::optional<std::string> value = look_up(name);
  const bool is_set = value && !(empty_is_unset && value->empty());
  if (rest.starts_with('+')) return is_set ? interpolate_compose(rest.substr(1), look_up) : "";
  if (is_set || rest.empty()) return value.value_or("");
  if (rest.starts_with('-')) return interpolate_compose(rest.substr(1), look_up);
  throw Error(cat("the variable ", name, " is not set", rest.size() > 1 ? ": " : "", rest.substr(1)),
              "export it, or put it in the .env beside the file");
}

}  // namespace

std::string interpolate_compose(std::string_view text, const LookUp& look_up) {
  std::string result;
  for (std::size_t dollar = 0; (dollar = text.find('$')) != std::string_view::npos; require_short(result)) {
    result += text.substr(0, dollar);
    text.remove_prefix(dollar + 1);
    if (text.starts_with('{')) {
      const std::size_t end = closing_brace(text);
      result += braced_value(text.substr(1, end - 1), look_up);
      text.remove_prefix(end + 1);
    } else if (const std::size_t length = name_length(text); length > 0) {
      result += look_up(std::string(text.substr(0, length))).value_or("");
      text.remove_prefix(length);
    } else {
      result += '$';
      if (text.starts_with('$')) text.remove_prefix(1);
    }
  }
  return cat(result, text);
}

std::string interpolate_braces(std::string_view text, const LookUp& look_up) {
  std::string result;
  for (std::size_t end = 0; (end = text.find('}')) != std::string_view::npos; text.remove_prefix(end + 1)) {
    const std::size_t start = text.rfind("${", end);
    const auto value =
        start == std::string_view::npos ? std::nullopt : look_up(std::string(text.substr(start + 2, end - start - 2)));
    result += value ? cat(text.substr(0, start), *value) : cat(text.substr(0, end + 1));
    require_short(result);
  }
  return cat(result, text);
}

std::optional<std::string> scoped_variable(const std::string& content, std::string_view scope, const LookUp& look_up) {
  if (!content.starts_with(cat(scope, ':'))) return std::nullopt;
  const std::string rest = content.substr(scope.size() + 1);
  const std::size_t colon = rest.find(':');
  const std::string name = rest.substr(0, colon);
  if (!is_variable_name(name)) return std::nullopt;
  return look_up(name).value_or(colon == std::string::npos ? "" : rest.substr(colon + 1));
}

std::string with_image_variables(std::string_view text, const Environment& of_image) {
  return interpolate_braces(
      text, [&](const std::string& content) { return scoped_variable(content, "containerEnv", looking_in(of_image)); });
}

LookUp looking_in(const Environment& variables) {
  return [&variables](const std::string& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  };
}

}  // namespace keepup
