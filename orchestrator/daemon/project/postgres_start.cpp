#include "daemon/project/postgres_start.h"

#include <sys/socket.h>

#include <array>

#include "base/fd.h"
#include "base/path.h"

namespace keepup {

bool may_be_postgres(const Strings& argv, std::uint16_t port) {
  constexpr std::uint16_t usual_port = 5432;
  return port == usual_port || std::ranges::any_of(split(join(argv, " "), ' '), [](const std::string& word) {
           return base_name(word) == "postgres";
         });
}

bool is_postgres_starting(int connection) {
  using namespace std::string_view_literals;
  // Its length, protocol 3.0, and a user's name.
  constexpr std::string_view greeting = "\0\0\0\x17\0\3\0\0user\0postgres\0\0"sv;
  constexpr std::string_view cannot_connect_now = "C57P03\0"sv;
  if (send(connection, greeting.data(), greeting.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ||
      !wait_readable(connection, std::chrono::seconds(1)))
    return false;
  std::array<char, 512> reply{};
  recv(connection, reply.data(), reply.size(), MSG_DONTWAIT);
  return reply.front() == 'E' && has_text({reply.data(), reply.size()}, cannot_connect_now);
}

}  // namespace keepup
