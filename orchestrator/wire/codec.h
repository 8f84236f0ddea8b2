// Turns messages into bytes and back. A message is a struct whose `fields()` ties its members. Both ends are one build
// on one machine, so numbers travel in native byte order and there are no versions. Decoding checks every length, since
// the bytes may come from a sandbox.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/error.h"

namespace keepup::wire {

template <class Value>
concept Scalar = std::is_arithmetic_v<Value> || std::is_enum_v<Value>;

class Encoder {
 public:
  template <Scalar Value>
  void put(Value value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void put(const std::string& text) {
    put(static_cast<std::uint32_t>(text.size()));
    bytes_.append(text);
  }
  template <std::size_t size>
  void put(const std::array<char, size>& bytes) {
    bytes_.append(bytes.data(), size);
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    put(static_cast<std::uint32_t>(items.size()));
    for (const Item& item : items) put(item);
  }
  template <class Key, class Value>
  void put(const std::map<Key, Value>& entries) {
    put(static_cast<std::uint32_t>(entries.size()));
    for (const auto& [key, value] : entries) {
      put(key);
      put(value);
    }
  }
  template <class... Kinds>
  void put(const std::variant<Kinds...>& message) {
    put(static_cast<std::uint8_t>(message.index()));
    std::visit([this](const auto& held) { this->put(held); }, message);
  }
  template <class Message>
  requires requires(Message message) { message.fields(); }
  void put(const Message& message) {
    // One non-const `fields()` serves both directions; nothing is changed here.
    std::apply([&](const auto&... field) { (put(field), ...); }, const_cast<Message&>(message).fields());
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : bytes_(bytes) {}

  template <Scalar Value>
  void get(Value& value) {
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
  }
  void get(bool& value) { value = take(1).front() != 0; }
  void get(std::string& text) { text = take(count()); }
  template <std::size_t size>
  void get(std::array<char, size>& bytes) {
    take(size).copy(bytes.data(), size);
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    for (std::uint32_t left = count(); left > 0; --left) get(items.emplace_back());
  }
  template <class Key, class Value>
  void get(std::map<Key, Value>& entries) {
    for (std::uint32_t left = count(); left > 0; --left) {
      Key key;
      get(key);
      if (entries.contains(key)) fail();
      get(entries[key]);
    }
  }
  template <class... Kinds>
  void get(std::variant<Kinds...>& message) {
    std::uint8_t wanted = 0;
    get(wanted);
    std::uint8_t index = 0;
    if (!((index++ == wanted && (get(message.template emplace<Kinds>()), true)) || ...)) fail();
  }
  template <class Message>
  requires requires(Message message) { message.fields(); }
  void get(Message& message) {
    std::apply([&](auto&... field) { (get(field), ...); }, message.fields());
  }

  void expect_end() const {
    if (!bytes_.empty()) fail();
  }

 private:
  [[noreturn]] static void fail() { throw Error("received a malformed message"); }
  std::uint32_t count() {
    std::uint32_t value = 0;
    get(value);
    return value;
  }
  std::string_view take(std::size_t length) {
    if (length > bytes_.size()) fail();
    const std::string_view taken = bytes_.substr(0, length);
    bytes_.remove_prefix(length);
    return taken;
  }

  std::string_view bytes_;
};

template <class Message>
std::string encode(const Message& message) {
  Encoder encoder;
  encoder.put(message);
  return encoder.take();
}

template <class Message>
Message decode(std::string_view bytes) {
  Decoder decoder(bytes);
  Message message;
  decoder.get(message);
  decoder.expect_end();
  return message;
}

}  // namespace keepup::wire
