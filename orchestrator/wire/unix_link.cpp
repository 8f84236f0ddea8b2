#include "wire/unix_link.h"

#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "wire/codec.h"

namespace keepup::wire {
namespace {

constexpr std::size_t max_fds = 4;

struct alignas(cmsghdr) ControlBuffer {
  std::array<char, CMSG_SPACE(max_fds * sizeof(int))> bytes{};
};

}  // namespace

bool UnixLink::send(const std::string& bytes, const std::vector<int>& fds) {
  if (bytes.size() > max_frame_bytes || fds.size() > max_fds) throw Error("a message is too large to send");
  std::string frame = encode(bytes);
  iovec part{frame.data(), frame.size()};
  msghdr header{.msg_iov = &part, .msg_iovlen = 1};
  ControlBuffer control;
  if (!fds.empty()) {
    header.msg_control = control.bytes.data();
    header.msg_controllen = CMSG_SPACE(fds.size() * sizeof(int));
    cmsghdr* rights = CMSG_FIRSTHDR(&header);
    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(fds.size() * sizeof(int));
    std::memcpy(CMSG_DATA(rights), fds.data(), fds.size() * sizeof(int));
  }
  const std::lock_guard lock(sending_);
  while (part.iov_len > 0) {
    const ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(fd(), &header, MSG_NOSIGNAL));
    if (sent < 0) {
      // After half a frame the peer could understand nothing more. Reading stays open, as it may have left a reply.
      shutdown(fd(), SHUT_WR);
      return false;
    }
    part = {static_cast<char*>(part.iov_base) + sent, part.iov_len - static_cast<std::size_t>(sent)};
    header.msg_control = nullptr;
    header.msg_controllen = 0;
  }
  return true;
}

bool UnixLink::receive_exactly(char* into, std::size_t length, std::vector<Fd>& fds) const {
  for (std::size_t done = 0; done < length;) {
    iovec part{into + done, length - done};
    ControlBuffer control;
    msghdr header{.msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    const ssize_t count = TEMP_FAILURE_RETRY(recvmsg(fd(), &header, MSG_CMSG_CLOEXEC));
    if (count <= 0) return false;
    if (const cmsghdr* rights = CMSG_FIRSTHDR(&header); rights != nullptr && rights->cmsg_type == SCM_RIGHTS) {
      for (std::size_t at = 0; CMSG_LEN(at) < rights->cmsg_len; at += sizeof(int)) {
        int number = -1;
        std::memcpy(&number, CMSG_DATA(rights) + at, sizeof number);
        fds.emplace_back(number);
      }
    }
    if (fds.size() > max_fds) throw Error("received too many descriptors");
    done += static_cast<std::size_t>(count);
  }
  return true;
}

std::optional<Frame> UnixLink::receive() {
  Frame frame;
  std::uint32_t length = 0;
  if (!receive_exactly(reinterpret_cast<char*>(&length), sizeof length, frame.fds)) return std::nullopt;
  if (length > max_frame_bytes) throw Error("received a message over the size limit");
  frame.bytes.resize(length);
  if (!receive_exactly(frame.bytes.data(), length, frame.fds)) return std::nullopt;
  return frame;
}

void UnixLink::hang_up() { shutdown(fd(), SHUT_RDWR); }

}  // namespace keepup::wire
