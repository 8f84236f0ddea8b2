#include "engine/attach.h"

#include <arpa/inet.h>
#include <unistd.h>

#include <cstring>

#include "base/error.h"
#include "base/sockets.h"
#include "engine/byte_stream.h"

namespace keepup {
namespace {

// Byte by byte, since what follows is not HTTP.
std::string read_reply_head(int socket, Duration patience) {
  constexpr std::size_t longest_head = 16384;
  std::string head;
  for (char letter = 0; !head.ends_with("\r\n\r\n"); head += letter) {
    if (head.size() > longest_head || !wait_readable(socket, patience) || read(socket, &letter, 1) != 1)
      throw Error("the connection ended, or stayed silent, before the reply");
  }
  return head;
}

// The socket does not block, as it is also the link's.
bool read_fully(int socket, char* into, std::size_t length) {
  for (std::size_t done = 0; done < length;) {
    const ssize_t count = read(socket, into + done, length - done);
    if (count < 0 && errno == EAGAIN && wait_readable(socket, Duration(-1))) continue;
    if (count <= 0) return false;
    done += static_cast<std::size_t>(count);
  }
  return true;
}

// The engine sends a container's output in frames: the stream's number, three zeros, the length, and the bytes.
void separate_frames(int socket, int out, FarErrors& errors) {
  std::array<char, 8> header{};
  std::array<char, 65536> piece;
  while (read_fully(socket, header.data(), header.size())) {
    std::uint32_t left = 0;
    std::memcpy(&left, header.data() + 4, sizeof left);
    for (left = ntohl(left); left > 0;) {
      const std::string_view bytes(piece.data(), std::min<std::size_t>(left, piece.size()));
      if (!read_fully(socket, piece.data(), bytes.size())) return;
      if (header[0] != STDOUT_FILENO) errors.add(bytes);
      if (header[0] == STDOUT_FILENO && !write_all(out, bytes)) return;
      left -= static_cast<std::uint32_t>(bytes.size());
    }
  }
}

}  // namespace

FarStreams attach_streams(const HttpRequest& request) {
  Fd socket = open_byte_stream(request.url, request.peer);
  const auto [authority, target] = authority_and_target(request.url);
  write_all(socket.get(), cat("POST ", target, " HTTP/1.1\r\nHost: ", authority,
                              "\r\nConnection: Upgrade\r\nUpgrade: tcp\r\nContent-Length: 0\r\n\r\n"));
  const std::string head = read_reply_head(socket.get(), request.silence_limit);
  if (!glob_match("HTTP/1.? 101*", head) && !glob_match("HTTP/1.? 200*", head))
    throw Error(cat("it answered ", head.substr(0, head.find('\r'))));

  auto [near, far] = unix_pair();
  FarStreams streams{duplicate(socket.get()), std::move(near)};
  carry_in_background([from = std::make_shared<Fd>(std::move(socket)), to = std::make_shared<Fd>(std::move(far)),
                       errors = streams.errors] { separate_frames(from->get(), to->get(), *errors); });
  return streams;
}

}  // namespace keepup
