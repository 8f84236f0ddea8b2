#include "yaml/convert.h"

namespace keepup::yaml {
namespace {

// A JSON string is also a YAML one, and has nothing in it that a terminal obeys.
std::string scalar(const std::string& text) {
  return only_has(text, "_./-") && text.front() != '-' && lower(text) != "null" ? text : Json(text).dump();
}

bool is_flat(const Json& value) {
  return value.members().empty() &&
         std::ranges::none_of(value.list(), [](const Json& item) { return item.is_object() || item.is_list(); });
}

std::string one_line(const Json& value) {
  if (value.is_object()) return "{}";
  if (!value.is_list()) return value.is_null() ? "" : scalar(value.plain());
  Strings items;
  for (const Json& item : value.list()) items.push_back(one_line(item));
  return cat('[', join(items, ", "), ']');
}

std::string block(const Json& value, const std::string& indent) {
  std::string text;
  const std::string deeper = cat(indent, "  ");
  for (const auto& [key, member] : value.members()) {
    text += cat(indent, scalar(key), ':',
                is_flat(member) ? cat(' ', one_line(member), '\n') : cat('\n', block(member, deeper)));
  }
  for (const Json& item : value.list())
    text += cat(indent, "- ", is_flat(item) ? cat(one_line(item), '\n') : block(item, deeper).substr(deeper.size()));
  return text;
}

}  // namespace

Json to_json(const Node& node) {
  if (node.type == Node::Type::scalar) return node.scalar;
  Json::Members members;
  Json::List items;
  for (const Node& child : node.children) {
    if (node.is_map()) {
      members.emplace_back(child.key, to_json(child));
    } else {
      items.push_back(to_json(child));
    }
  }
  return node.is_empty() ? Json() : node.is_map() ? Json::object(std::move(members)) : Json(std::move(items));
}

std::string emit(const Json& value) { return block(value, ""); }

}  // namespace keepup::yaml
