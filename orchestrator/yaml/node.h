// Parses YAML strictly, into a tree that knows each value's line and column, so that errors can name the place.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace keepup::yaml {

// A YAML value whose scalars are the text that was typed. Accessors throw an error that gives the node's place.
struct Node {
  enum class Type { empty, scalar, list, map };

  Type type = Type::empty;
  std::string scalar;
  std::vector<Node> children;
  std::string place;  // "file:line:column"
  std::string key;    // when the parent is a map
  std::string key_place;
  int line = 0;
  std::string tag;  // as in `!reset`

  bool is_empty() const { return type == Type::empty; }
  bool is_map() const { return type == Type::map; }
  const std::string& text() const;
  // A list's items; a lone scalar counts as a list of one and an empty value as a list of none.
  std::vector<const Node*> items() const;
  Strings texts() const;
  // A map's values; none for an empty value.
  const std::vector<Node>& entries() const;
  // The value under `name`, or an empty node.
  const Node& operator[](std::string_view name) const;
  void allow_only(const Strings& keys) const;

  // Calls `parser` on the text and adds this node's place to any error.
  template <class Parser>
  auto parse(Parser parser) const {
    const std::string& value = text();
    try {
      return parser(value);
    } catch (const Error& error) {
      throw error.at(place);
    }
  }
};

// A value that was not parsed, such as an entry's key, with the place that errors about it are to give.
inline Node scalar_at(std::string text, std::string place) {
  return {.type = Node::Type::scalar, .scalar = std::move(text), .place = std::move(place)};
}
inline Node key_of(const Node& entry) { return scalar_at(entry.key, entry.key_place); }

// Reads one document from a file's bytes. Repeated keys, cycles and documents over the size limits are errors.
Node parse(std::string_view bytes, const std::string& file);

}  // namespace keepup::yaml
