#include "guest/network.h"

#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/error.h"
#include "base/sockets.h"
#include "guest/netlink.h"
#include "wire/ssh_format.h"

namespace keepup::guest {
namespace {

Fd open_dns() {
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(53), .sin_addr = {inet_addr(wire::resolver_address)}};
  Fd fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!fd || bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw system_error("cannot serve names");
  return fd;
}

Fd listen_on(std::uint16_t port) {
  Fd fd = listen_loopback(port);
  if (!fd) throw system_error(cat("cannot listen on port ", port, " in the sandbox"));
  set_blocking(fd.get(), false);
  return fd;
}

// With no network, nothing listens and the kernel refuses each connection. This socket sees their first packets.
Fd open_sniffer() {
  std::array<sock_filter, 7> opening_packets{{{BPF_LD | BPF_B | BPF_ABS, 0, 0, offsetof(iphdr, daddr)},
                                              {BPF_JMP | BPF_JEQ | BPF_K, 4, 0, IN_LOOPBACKNET},
                                              {BPF_LDX | BPF_B | BPF_MSH, 0, 0, 0},
                                              {BPF_LD | BPF_B | BPF_IND, 0, 0, offsetof(tcphdr, th_flags)},
                                              {BPF_JMP | BPF_JSET | BPF_K, 1, 0, TH_ACK | TH_RST},
                                              {BPF_RET | BPF_K, 0, 0, 128},
                                              {BPF_RET | BPF_K, 0, 0, 0}}};
  const sock_fprog program{opening_packets.size(), opening_packets.data()};
  Fd fd(socket(AF_INET, SOCK_RAW | SOCK_CLOEXEC | SOCK_NONBLOCK, IPPROTO_TCP));
  if (!fd || setsockopt(fd.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) != 0)
    throw system_error("cannot watch for connections");
  return fd;
}

}  // namespace

Network::Network(wire::HostLink& link, const wire::Setup& setup) : link_(link) {
  for (const std::uint16_t port : setup.served_ports) {
    served_.push_back(listen_on(port));
    // A kernel may have no IPv6.
    if (Fd second = listen_loopback(port, AF_INET6)) set_blocking(served_.emplace_back(std::move(second)).get(), false);
  }
  if (setup.outbound == wire::Outbound::untouched) return;
  try {
    route_everything_to_loopback();
    dns_ = open_dns();
    if (setup.outbound == wire::Outbound::refuse) {
      refused_ = open_sniffer();
      return;
    }
    redirected_ = listen_on(0);
    netfilter_ = redirect_tcp_to(local_port(redirected_.get()));
  } catch (const Error& error) {
    if (setup.outbound == wire::Outbound::hand_over)
      throw Error(cat("network mode gated does not work here: ", error.what()),
                  error.hint().empty() ? "use --network none, or another runtime" : error.hint());
    // Only the reports of refused connections are lost: the empty namespace still keeps the network closed.
    if (!setup.other_runtime) throw;
  }
}

void Network::listen_as_agent() {
  agent_ = listen_unix(ssh::agent_socket);
  set_blocking(agent_.get(), false);
}

std::vector<int> Network::sockets() const {
  std::vector<int> all;
  for (const Fd* fd : {&dns_, &redirected_, &refused_, &agent_}) {
    if (*fd) all.push_back(fd->get());
  }
  for (const Fd& fd : served_) all.push_back(fd.get());
  return all;
}

void Network::on_readable(int socket) {
  if (socket == dns_.get()) return answer_query();
  if (socket == redirected_.get()) return hand_over();
  if (socket == refused_.get()) return report_refused();
  const Fd connection = accept_from(socket);
  if (!connection) return;
  link_.send(
      socket == agent_.get() ? wire::FromGuest(wire::AgentConnection{}) : wire::Connection{"", local_port(socket)},
      {connection.get()});
}

void Network::flush() {
  for (const int socket : sockets()) {
    for (int left = SOMAXCONN; left > 0 && wait_readable(socket, {}); --left) on_readable(socket);
  }
}

void Network::answer_query() {
  std::array<char, 1024> query;
  sockaddr_in sender{};
  socklen_t length = sizeof sender;
  const ssize_t size =
      recvfrom(dns_.get(), query.data(), query.size(), 0, reinterpret_cast<sockaddr*>(&sender), &length);
  const std::string reply = size > 0 ? resolver_.answer({query.data(), static_cast<std::size_t>(size)}) : "";
  if (!reply.empty()) sendto(dns_.get(), reply.data(), reply.size(), 0, reinterpret_cast<sockaddr*>(&sender), length);
}

void Network::hand_over() {
  constexpr int original_destination = 80;  // SO_ORIGINAL_DST, whose header clashes with libc's
  const Fd connection = accept_from(redirected_.get());
  sockaddr_in wanted{};
  socklen_t length = sizeof wanted;
  if (!connection || getsockopt(connection.get(), SOL_IP, original_destination, &wanted, &length) != 0) return;
  const std::uint32_t address = ntohl(wanted.sin_addr.s_addr);
  if (address >> 24U != IN_LOOPBACKNET)
    link_.send(wire::Connection{resolver_.name_of(address), ntohs(wanted.sin_port)}, {connection.get()});
}

void Network::report_refused() {
  std::array<char, 128> packet{};
  if (recv(refused_.get(), packet.data(), packet.size(), 0) <= 0) return;
  iphdr ip{};
  tcphdr tcp{};
  std::memcpy(&ip, packet.data(), sizeof ip);
  std::memcpy(&tcp, packet.data() + std::size_t{ip.ihl} * 4, sizeof tcp);
  if (ntohl(ip.daddr) != own_address)
    link_.send(wire::Connection{resolver_.name_of(ntohl(ip.daddr)), ntohs(tcp.th_dport)});
}

}  // namespace keepup::guest
