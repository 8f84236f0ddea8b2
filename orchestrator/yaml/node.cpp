#include "yaml/node.h"

namespace keepup::yaml {
namespace {

Error wrong_shape(const Node& node, std::string_view wanted, std::string hint) {
  const std::string found = node.type == Node::Type::scalar ? cat("'", node.scalar, "'")
                            : node.type == Node::Type::list ? "a list"
                            : node.is_map()                 ? "a map"
                                                            : "nothing";
  const std::string subject = node.key.empty() ? "" : cat(" for '", node.key, "'");
  return Error(cat(node.place, ": expected ", wanted, subject, ", found ", found), std::move(hint));
}

}  // namespace

const std::string& Node::text() const {
  if (type != Type::scalar) {
    throw wrong_shape(*this, "one value", "give one value, in quotes if it has brackets, '#' or ': ' in it");
  }
  return scalar;
}

std::vector<const Node*> Node::items() const {
  if (type == Type::scalar) return {this};
  if (is_map()) throw wrong_shape(*this, "a list", "write it like [a, b], or one '- item' a line");
  std::vector<const Node*> all;
  for (const Node& child : children) all.push_back(&child);
  return all;
}

Strings Node::texts() const {
  Strings all;
  for (const Node* item : items()) all.push_back(item->text());
  return all;
}

const std::vector<Node>& Node::entries() const {
  if (!is_map() && !is_empty()) throw wrong_shape(*this, "keys", "write 'key: value' lines, with a space after ':'");
  return children;
}

const Node& Node::operator[](std::string_view name) const {
  static const Node nothing;
  const auto found = std::ranges::find(entries(), name, &Node::key);
  return found == children.end() ? nothing : *found;
}

void Node::allow_only(const Strings& keys) const {
  for (const Node& entry : entries()) {
    if (!contains(keys, entry.key)) {
      throw Error(cat(entry.key_place, ": unknown key '", entry.key, "'"), suggest(entry.key, keys));
    }
  }
}

}  // namespace keepup::yaml
