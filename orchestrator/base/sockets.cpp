#include "base/sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.h"
#include "base/path.h"
#include "base/text.h"

namespace keepup {
namespace {

using Attach = int (*)(int, const sockaddr*, socklen_t);

template <class Address>
Fd attached_socket(int family, const Address& address, Attach attach) {
  Fd fd(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  if (family != AF_UNIX) setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  if (!fd || attach(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  return fd;
}

Fd unix_socket(const std::string& path, Attach attach) {
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string reachable = path;
  Fd folder;
  if (path.size() >= sizeof address.sun_path) {
    folder = Fd(open(parent_of(path).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder) return {};
    reachable = child_of(proc_path(folder.get()), base_name(path));
  }
  reachable.copy(address.sun_path, sizeof address.sun_path - 1);
  return attached_socket(AF_UNIX, address, attach);
}

Fd loopback_socket(std::uint16_t port, int family, Attach attach) {
  if (family == AF_INET6) {
    const sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
    return attached_socket(AF_INET6, address, attach);
  }
  const sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return attached_socket(AF_INET, address, attach);
}

}  // namespace

Fd listen_unix(const std::string& path) {
  Fd fd = unix_socket(path, bind);
  if (!fd || listen(fd.get(), SOMAXCONN) != 0) throw system_error(cat("cannot listen on ", path));
  return fd;
}

Fd listen_unnamed() {
  Fd fd = attached_socket(AF_UNIX, sa_family_t{AF_UNIX}, bind);
  if (!fd || listen(fd.get(), SOMAXCONN) != 0) throw system_error("cannot make a socket");
  return fd;
}

Fd connect_unix(const std::string& path) { return unix_socket(path, connect); }

Fd accept_from(int listener) {
  return Fd(static_cast<int>(TEMP_FAILURE_RETRY(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC))));
}

Fd listen_loopback(std::uint16_t port, int family) {
  Fd fd = loopback_socket(port, family, bind);
  if (!fd || listen(fd.get(), SOMAXCONN) != 0) return {};
  return fd;
}

Fd dial_loopback(std::uint16_t port, int family) {
  return loopback_socket(port, family, [](int socket, const sockaddr* address, socklen_t length) {
    timeval patience{.tv_usec = 200'000};
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    const int result = connect(socket, address, length);
    patience = {};
    return result == 0 ? setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) : result;
  });
}

std::pair<Fd, Fd> unix_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw system_error("cannot make a socket");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> loopback_pair() {
  const Fd listener = listen_loopback(0);
  Fd near = listener ? dial_loopback(local_port(listener.get())) : Fd();
  // Another program of this machine may have connected first.
  while (Fd far = near ? accept_from(listener.get()) : Fd()) {
    sockaddr_in peer{};
    socklen_t length = sizeof peer;
    getpeername(far.get(), reinterpret_cast<sockaddr*>(&peer), &length);
    if (ntohs(peer.sin_port) != local_port(near.get()) || peer.sin_addr.s_addr != htonl(INADDR_LOOPBACK)) continue;
    send_without_delay(near.get());
    return {std::move(near), std::move(far)};
  }
  throw system_error("cannot make a socket on this machine's loopback");
}

std::uint16_t local_port(int socket) {
  sockaddr_in address{};
  socklen_t length = sizeof address;
  getsockname(socket, reinterpret_cast<sockaddr*>(&address), &length);
  return ntohs(address.sin_port);
}

ucred peer_of(int socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t length = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &length);
  return peer;
}

bool has_socket_option(int socket, int option, int wanted) {
  int value = 0;
  socklen_t length = sizeof value;
  return getsockopt(socket, SOL_SOCKET, option, &value, &length) == 0 && value == wanted;
}

void reset_on_close(int socket) {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

void send_without_delay(int socket) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace keepup
