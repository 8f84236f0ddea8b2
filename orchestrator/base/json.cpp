#include "base/json.h"

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace keepup {

struct JsonCodec {
  using Foreign = nlohmann::ordered_json;

  // Builds the value as nlohmann reads it, so that input over a limit is refused before it has cost anything.
  class Builder : public nlohmann::json_sax<Foreign> {
   public:
    bool null() override { return add({}); }
    bool boolean(bool value) override { return add(value); }
    bool number_integer(number_integer_t value) override { return add(value); }
    bool number_unsigned(number_unsigned_t value) override {
      return add(value > INT64_MAX ? Json(static_cast<double>(value)) : Json(value));
    }
    bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
    bool string(string_t& value) override { return add(std::move(value)); }
    bool binary(binary_t& /*value*/) override { return false; }
    bool start_object(std::size_t /*size*/) override { return open(Json::object()); }
    bool start_array(std::size_t /*size*/) override { return open(Json::List{}); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }
    bool key(string_t& name) override {
      if (open_.back().value.members().size() == most_members)
        throw Error(cat("a JSON object has more than ", most_members, " members"));
      if (repeats == Json::Repeats::refused &&
          std::ranges::count(open_.back().value.members(), name, &Json::Members::value_type::first) > 0)
        throw Error(cat("a JSON object has two members named '", name, "'"));
      open_.back().key = std::move(name);
      return true;
    }
    bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Foreign::exception& error) override {
      const std::string_view message = error.what();
      throw Error(cat("not valid JSON: ", message.substr(message.find(' ') + 1, 300)));
    }

    Json result;
    Json::Repeats repeats = Json::Repeats::last_wins;

   private:
    static constexpr std::size_t deepest = 100;
    static constexpr std::size_t most_members = 4096;

    struct Open {
      Json value;
      std::string key;
    };

    bool open(Json empty) {
      if (open_.size() == deepest) throw Error(cat("JSON is nested more than ", deepest, " levels deep"));
      open_.push_back({std::move(empty)});
      return true;
    }
    bool close() {
      Json whole = std::move(open_.back().value);
      open_.pop_back();
      return add(std::move(whole));
    }
    bool add(Json value) {
      if (open_.empty()) {
        result = std::move(value);
      } else if (auto* list = std::get_if<Json::List>(&open_.back().value.value_)) {
        list->push_back(std::move(value));
      } else {
        open_.back().value.set(open_.back().key, std::move(value));
      }
      return true;
    }

    std::vector<Open> open_;
  };

  static Foreign to(const Json& value) {
    return std::visit([](const auto& held) { return convert(held); }, value.value_);
  }

 private:
  static Foreign convert(std::monostate /*null*/) { return nullptr; }
  static Foreign convert(const Json::List& list) {
    Foreign out = Foreign::array();
    for (const Json& item : list) out.push_back(to(item));
    return out;
  }
  static Foreign convert(const Json::Members& members) {
    Foreign out = Foreign::object();
    for (const auto& [name, item] : members) out[name] = to(item);
    return out;
  }
  template <class Scalar>
  static Foreign convert(const Scalar& scalar) {
    return scalar;
  }
};

namespace {

template <class Type, class Variant>
const Type& held_or_empty(const Variant& value) {
  static const Type empty{};
  const Type* held = std::get_if<Type>(&value);
  return held != nullptr ? *held : empty;
}

}  // namespace

Json::Json(const char* value) : value_(std::string(value)) {}
Json::Json(std::string value) : value_(std::move(value)) {}
Json::Json(const Strings& values) : value_(List(values.begin(), values.end())) {}
Json::Json(List values) : value_(std::move(values)) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;

Json Json::object(Members members) {
  Json value;
  value.value_ = std::move(members);
  return value;
}

Json Json::or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json Json::parse(std::string_view text, Comments comments, Repeats repeats) {
  JsonCodec::Builder builder;
  builder.repeats = repeats;
  JsonCodec::Foreign::sax_parse(text, &builder, nlohmann::json::input_format_t::json, true,
                                comments == Comments::skipped);
  return std::move(builder.result);
}

Json Json::parse_or_null(std::string_view text) {
  try {
    return parse(text);
  } catch (const Error&) {
    return {};
  }
}

std::string Json::dump(int indent) const {
  const JsonCodec::Foreign value = JsonCodec::to(*this);
  constexpr auto replace = nlohmann::json::error_handler_t::replace;
  std::string out = value.dump(indent, ' ', false, replace);
  if (std::ranges::all_of(out, [](unsigned char byte) { return byte < 0x7f; })) return out;
  const std::string flat = replace_all(out, "\n", "");
  return printable(flat) == flat ? out : value.dump(indent, ' ', true, replace);
}

std::string Json::dump_ascii() const {
  return JsonCodec::to(*this).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

bool Json::boolean() const { return held_or_empty<bool>(value_); }
std::int64_t Json::integer() const { return held_or_empty<std::int64_t>(value_); }
double Json::number() const {
  return std::holds_alternative<double>(value_) ? std::get<double>(value_) : static_cast<double>(integer());
}
const std::string& Json::text() const { return held_or_empty<std::string>(value_); }
const Json::List& Json::list() const { return held_or_empty<List>(value_); }
const Json::Members& Json::members() const { return held_or_empty<Members>(value_); }

Strings Json::strings() const {
  Strings texts;
  for (const Json& item : list()) texts.push_back(item.text());
  return texts;
}

const Json& Json::operator[](std::string_view name) const {
  static const Json null;
  for (const auto& member : members()) {
    if (member.first == name) return member.second;
  }
  return null;
}

Json& Json::set(const std::string& name, Json value) {
  if (!std::holds_alternative<Members>(value_)) value_ = Members{};
  auto& all = std::get<Members>(value_);
  const auto found = std::ranges::find(all, name, &Members::value_type::first);
  if (found == all.end()) {
    all.emplace_back(name, std::move(value));
  } else {
    found->second = std::move(value);
  }
  return *this;
}

Json& Json::erase(std::string_view name) {
  if (auto* members = std::get_if<Members>(&value_))
    std::erase_if(*members, [&](const auto& member) { return member.first == name; });
  return *this;
}

Json& Json::merge(const Json& other) {
  for (const auto& [name, value] : other.members()) set(name, value);
  return *this;
}

}  // namespace keepup
