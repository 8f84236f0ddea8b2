#include "wire/ssh_format.h"

#include <sys/socket.h>

namespace keepup::ssh {

std::optional<std::string> receive(int socket, const std::function<bool()>& wait) {
  const auto read_exactly = [&](std::size_t size) -> std::optional<std::string> {
    std::string bytes(size, '\0');
    for (std::size_t done = 0; done < size;) {
      const ssize_t count = wait() ? recv(socket, bytes.data() + done, size - done, MSG_DONTWAIT) : 0;
      if (count <= 0) return std::nullopt;
      done += static_cast<std::size_t>(count);
    }
    return bytes;
  };
  const auto head = read_exactly(4);
  const std::size_t size = head ? Reader(*head).number() : 0;
  return size > 0 && size <= largest_message ? read_exactly(size) : std::nullopt;
}

}  // namespace keepup::ssh
