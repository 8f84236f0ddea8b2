// Makes unix and loopback sockets.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>
#include <string>

#include "base/fd.h"

namespace keepup {

// Unix sockets may have paths of any length.
Fd listen_unix(const std::string& path);
// At an abstract address that the kernel chooses.
Fd listen_unnamed();
// `connect_unix`, `accept_from` and `listen_loopback` give no descriptor, and set errno, on failure.
Fd connect_unix(const std::string& path);
Fd accept_from(int listener);
Fd listen_loopback(std::uint16_t port, int family = AF_INET);
// Gives up after a moment if the listener is not accepting.
Fd dial_loopback(std::uint16_t port, int family = AF_INET);

// Two connected sockets. A TCP pair can also be reset. Both throw on failure.
std::pair<Fd, Fd> unix_pair();
std::pair<Fd, Fd> loopback_pair();

std::uint16_t local_port(int socket);
// The process at the other end of a unix socket; its uid is -1 if that cannot be told.
ucred peer_of(int socket);
// For a whole number at the level SOL_SOCKET.
bool has_socket_option(int socket, int option, int wanted);
// Makes closing the socket reset the connection, so that the peer sees a failure rather than an empty reply.
void reset_on_close(int socket);
void send_without_delay(int socket);

}  // namespace keepup
