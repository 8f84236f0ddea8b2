// Holds, parses and prints JSON, for the code that reads or writes a JSON format. The rest of keepup uses structs.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/text.h"

namespace keepup {

// A JSON value that keeps nlohmann's headers out of the rest of the build. Reading a member that is missing, or a
// value of another type, gives an empty result. Members keep their order.
class Json {
 public:
  using List = std::vector<Json>;
  using Members = std::vector<std::pair<std::string, Json>>;

  enum class Comments { refused, skipped };
  // Of two members with one name, parsers differ in which they keep.
  enum class Repeats { last_wins, refused };

  Json() = default;
  Json(bool value) : value_(value) {}
  template <std::integral Number>
  Json(Number value) : value_(static_cast<std::int64_t>(value)) {}
  Json(double value) : value_(value) {}
  Json(const char* value);
  Json(std::string value);
  Json(const Strings& values);
  Json(List values);
  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  static Json object(Members members = {});
  // The text, or null when it is empty.
  static Json or_null(const std::string& text);
  // Throws Error on bad syntax, nesting deeper than 100, or an object with more than 4,096 members.
  static Json parse(std::string_view text, Comments comments = Comments::refused, Repeats repeats = Repeats::last_wins);
  static Json parse_or_null(std::string_view text);
  // Invalid UTF-8 becomes U+FFFD, and no character that a terminal obeys is left unescaped.
  std::string dump(int indent = -1) const;
  // With each character beyond ASCII as a \u escape.
  std::string dump_ascii() const;

  bool is_null() const { return value_.index() == 0; }
  bool is_text() const { return std::holds_alternative<std::string>(value_); }
  bool is_boolean() const { return std::holds_alternative<bool>(value_); }
  bool is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
  bool is_list() const { return std::holds_alternative<List>(value_); }
  bool is_object() const { return std::holds_alternative<Members>(value_); }
  // A string as it is, null as nothing, and anything else as JSON.
  std::string plain() const { return is_text() || is_null() ? text() : dump(); }
  bool boolean() const;
  std::int64_t integer() const;
  double number() const;
  const std::string& text() const;
  const List& list() const;
  Strings strings() const;
  const Members& members() const;
  const Json& operator[](std::string_view name) const;

  Json& set(const std::string& name, Json value);
  Json& erase(std::string_view name);
  // Sets every member of `other`.
  Json& merge(const Json& other);

 private:
  friend struct JsonCodec;
  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Members> value_;
};

}  // namespace keepup
