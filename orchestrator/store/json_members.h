// Turns structs into JSON objects and back from one list of their members, so that the two directions cannot differ.
// A struct takes part through an overload of `members(io, value)` that calls `io.always`, `io.or_null` or `io.if_set`
// for each member. Only store/json_forms.cpp uses this.
#pragma once

#include <map>

#include "base/json.h"
#include "base/names.h"
#include "base/units.h"
#include "rules/decision.h"

namespace keepup::json_members {

class Writer {
 public:
  template <class Value>
  void always(const char* key, const Value& value) {
    json_.set(key, write(value));
  }
  // Null in place of empty or zero.
  template <class Value>
  void or_null(const char* key, const Value& value) {
    json_.set(key, value == Value{} ? Json() : write(value));
  }
  // Left out when empty.
  void if_set(const char* key, const std::string& value) {
    if (!value.empty()) always(key, value);
  }
  template <class Value>
  void if_set(const char* key, const std::optional<Value>& value) {
    if (value) always(key, value);
  }
  // For members that are written only under a condition. They are always read.
  static bool when(bool condition) { return condition; }

  template <class Value>
  static Json write(const Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      return name_of(value);
    } else if constexpr (std::is_constructible_v<Json, Value>) {
      return value;
    } else {
      Writer writer;
      // One non-const `members` serves both directions; nothing is changed here.
      members(writer, const_cast<Value&>(value));
      return std::move(writer.json_);
    }
  }
  static Json write(Duration value) { return value.count(); }
  static Json write(const Decider& value) { return value.text(); }
  static Json write(const std::optional<std::string>& value) { return Json::or_null(value.value_or("")); }
  template <class Value>
  static Json write(const std::optional<Value>& value) {
    return value ? write(*value) : Json();
  }
  template <class Item>
  static Json write(const std::vector<Item>& items) {
    Json::List list;
    list.reserve(items.size());
    for (const Item& item : items) list.push_back(write(item));
    return list;
  }
  static Json write(const std::map<std::string, std::int64_t>& counts) {
    return Json::object({counts.begin(), counts.end()});
  }

 private:
  Json json_ = Json::object();
};

class Reader {
 public:
  explicit Reader(const Json& json) : json_(json) {}

  template <class Value>
  void always(const char* key, Value& value) {
    if (!json_[key].is_null()) read(json_[key], value);
  }
  template <class Value>
  void or_null(const char* key, Value& value) {
    always(key, value);
  }
  template <class Value>
  void if_set(const char* key, Value& value) {
    always(key, value);
  }
  // Here null is a value, the empty text, and differs from a member that was left out.
  void if_set(const char* key, std::optional<std::string>& value) {
    for (const auto& [name, member] : json_.members()) {
      if (name == key) value = member.text();
    }
  }
  static bool when(bool /*condition*/) { return true; }

  template <class Value>
  static void read(const Json& json, Value& value) {
    if constexpr (std::is_enum_v<Value>) {
      value = parse_name<Value>(json.text(), "stored value");
    } else {
      Reader reader(json);
      members(reader, value);
    }
  }
  static void read(const Json& json, bool& value) { value = json.boolean(); }
  static void read(const Json& json, std::int64_t& value) { value = json.integer(); }
  static void read(const Json& json, double& value) { value = json.number(); }
  static void read(const Json& json, std::string& value) { value = json.text(); }
  static void read(const Json& json, Duration& value) { value = Duration(json.integer()); }
  static void read(const Json& json, Decider& value) { value = Decider::parse(json.text()); }
  template <class Value>
  static void read(const Json& json, std::optional<Value>& value) {
    read(json, value.emplace());
  }
  template <class Item>
  static void read(const Json& json, std::vector<Item>& items) {
    for (const Json& item : json.list()) read(item, items.emplace_back());
  }
  static void read(const Json& json, std::map<std::string, std::int64_t>& counts) {
    for (const auto& [name, count] : json.members()) counts[name] = count.integer();
  }

 private:
  const Json& json_;
};

}  // namespace keepup::json_members
