// Reads and writes ssh's binary format (RFC 4251), and names the messages that pass over a sandbox's agent socket.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace keepup::ssh {

// The socket inside. The guest makes it, and hands each connection to the daemon.
constexpr const char* agent_socket = "/dev/shm/.keepup-agent";
// Git inside signs by running the guest under this name plus the format: "ssh", "openpgp" or "x509".
constexpr std::string_view signer_prefix = "sign-";
inline constexpr std::array signing_formats{"ssh", "openpgp", "x509"};
// Git's `user.signingkey` inside. It stands for the one that the user's own settings choose.
constexpr const char* users_signing_key = "keepup";
// keepup's extension of the protocol. It takes a format, a key and a commit or tag, and gives a signature or a reason.
constexpr std::string_view sign_git_extension = "sign-git@keepup";

constexpr std::size_t largest_message = std::size_t{256} << 10U;

// The first byte of a message.
constexpr char failure = 5;
constexpr char success = 6;
constexpr char list_keys = 11;
constexpr char sign = 13;
constexpr char extension = 27;
// In the data of a login, after the session.
constexpr char user_auth_request = 50;

// `bytes` with its length in front, which is also how a whole message is framed.
inline std::string sized(std::string_view bytes) {
  std::string out;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) out += static_cast<char>(bytes.size() >> shift);
  return out.append(bytes);
}

// Each call throws when too few bytes are left.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) throw Error("an ssh message is cut short");
    return std::exchange(rest_, rest_.substr(count)).substr(0, count);
  }
  char byte() { return take(1).front(); }
  std::uint32_t number() {
    std::uint32_t value = 0;
    for (const char one : take(4)) value = value << 8U | static_cast<unsigned char>(one);
    return value;
  }
  std::string_view string() { return take(number()); }
  std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

// Reads one message, calling `wait` before each read. Nothing at the end, for one that is too large, or once `wait` is
// false.
std::optional<std::string> receive(int socket, const std::function<bool()>& wait);

}  // namespace keepup::ssh
