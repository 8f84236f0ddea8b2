#include "yaml/jsonc.h"

#include "base/json.h"
#include "yaml/encoding.h"

namespace keepup::yaml {
namespace {

// The library skips comments, and has no such option for these commas. They become spaces, so that places stay right.
std::string without_trailing_commas(std::string text) {
  constexpr std::size_t none = std::string::npos;
  std::size_t comma = none;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (text.compare(at, 2, "//") == 0) {
      at = std::min(text.find('\n', at), text.size());
    } else if (text.compare(at, 2, "/*") == 0) {
      at = std::min(text.find("*/", at + 2), text.size()) + 1;
    } else if (!contains(std::string_view(" \t\n"), letter)) {
      if (comma != none && (letter == '}' || letter == ']')) text[comma] = ' ';
      comma = letter == ',' ? at : none;
      while (letter == '"' && ++at < text.size() && text[at] != '"') at += text[at] == '\\' ? 1 : 0;
    }
  }
  return text;
}

Node node_of(const Json& value, const std::string& place) {
  Node node{.place = place, .key_place = place};
  if (value.is_object() || value.is_list()) {
    node.type = value.is_list() ? Node::Type::list : Node::Type::map;
  } else if (!value.is_null()) {
    node.type = Node::Type::scalar;
    node.scalar = value.plain();
    if (contains(node.scalar, '\0')) throw Error(cat(place, ": a value holds a NUL character"), "remove it");
  }
  for (const Json& item : value.list()) node.children.push_back(node_of(item, place));
  for (const auto& [name, member] : value.members())
    node.children.emplace_back(node_of(member, abridged(cat(place, ": ", name), 1000))).key = name;
  return node;
}

}  // namespace

Node parse_jsonc(std::string_view bytes, const std::string& file) {
  const std::string text = without_trailing_commas(normalize_text(bytes, file));
  Json document;
  try {
    document = Json::parse(text, Json::Comments::skipped);
  } catch (const Error& error) {
    throw Error(cat(file, ": ", error.what()), "check the commas, quotes and brackets there");
  }
  return node_of(document, file);
}

}  // namespace keepup::yaml
