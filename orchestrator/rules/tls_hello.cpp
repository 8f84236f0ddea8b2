#include "rules/tls_hello.h"

namespace keepup {
namespace {

constexpr std::size_t record_header = 5;
constexpr std::size_t largest_hello = std::size_t{64} << 10U;
constexpr std::string_view handshake_record = "\x16\x03";

struct Malformed {};

std::string_view take(std::string_view& bytes, std::size_t length) {
  if (length > bytes.size()) throw Malformed{};
  const std::string_view taken = bytes.substr(0, length);
  bytes.remove_prefix(length);
  return taken;
}

std::size_t number(std::string_view bytes) {
  std::size_t value = 0;
  for (const char byte : bytes) value = value << 8U | static_cast<unsigned char>(byte);
  return value;
}

// A field preceded by its length in `width` bytes.
std::string_view take_sized(std::string_view& bytes, std::size_t width) {
  return take(bytes, number(take(bytes, width)));
}

std::string server_name_in(std::string_view hello) {
  take(hello, 2 + 32);   // version and random
  take_sized(hello, 1);  // session
  take_sized(hello, 2);  // cipher suites
  take_sized(hello, 1);  // compression
  std::string name;
  for (std::string_view extensions = hello.empty() ? hello : take_sized(hello, 2); !extensions.empty();) {
    const std::size_t type = number(take(extensions, 2));
    std::string_view data = take_sized(extensions, 2);
    if (type != 0) continue;
    std::string_view names = take_sized(data, 2);
    // With two names, a server might pick the one that was not checked.
    if (!name.empty() || number(take(names, 1)) != 0) throw Malformed{};
    name = take_sized(names, 2);
    if (name.empty() || !names.empty()) throw Malformed{};
  }
  return name;
}

}  // namespace

TlsHello read_tls_hello(std::string_view bytes) {
  using State = TlsHello::State;
  if (!bytes.starts_with(handshake_record.substr(0, bytes.size()))) return {};
  if (bytes.size() > 8 * largest_hello) return {State::malformed};
  std::string message;
  try {
    while (message.size() < 4 || message.size() < 4 + number(message.substr(1, 3))) {
      if (bytes.size() < record_header || bytes.size() < record_header + number(bytes.substr(3, 2)))
        return {State::incomplete};
      if (!take(bytes, 3).starts_with(handshake_record)) throw Malformed{};
      message += take_sized(bytes, 2);
      if (!message.starts_with('\x01') || message.size() > largest_hello) throw Malformed{};
    }
    return {State::complete, server_name_in(std::string_view(message).substr(4, number(message.substr(1, 3))))};
  } catch (const Malformed&) {
    return {State::malformed};
  }
}

}  // namespace keepup
