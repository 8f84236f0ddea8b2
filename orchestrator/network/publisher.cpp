#include "network/publisher.h"

#include <poll.h>

#include "base/sockets.h"

namespace keepup {

Publisher::Listeners Publisher::listen(const SandboxPlan& plan, Strings& warnings) {
  Listeners listeners;
  if (plan.profile.network == NetworkMode::none || plan.network == NetworkNamespace::shared) return listeners;
  for (const PortPair& ports : plan.profile.published_ports) {
    const std::string& place = plan.profile.setting("network.publish", ports.text()).place;
    for (const int family : {AF_INET, AF_INET6}) {
      Fd listener = listen_loopback(ports.host, family);
      // The machine may have no IPv6. Another program on ::1 would take the visitors of localhost, though.
      if (!listener && family == AF_INET6 && errno != EADDRINUSE) continue;
      if (!listener && contains(plan.profile.layout.optional_ports, ports)) {
        warnings.push_back(cat(place, ": port ", ports.host, " is not published: ", errno_text(errno)));
        if (family == AF_INET6) listeners.pop_back();
        break;
      }
      if (!listener) {
        throw system_error(cat(place, ": cannot publish port ", ports.host),
                           cat("stop what is using the port, or give another as HOST:", ports.inside));
      }
      set_blocking(listener.get(), false);
      listeners.push_back({std::move(listener), ports.inside});
    }
  }
  return listeners;
}

Publisher::Publisher(Listeners listeners, wire::GuestLink& link, NetworkBroker& broker)
    : listeners_(std::move(listeners)), link_(link), broker_(broker) {
  if (!listeners_.empty()) thread_ = std::thread([this] { accept_visitors(); });
}

void Publisher::accept_visitors() {
  std::vector<pollfd> ready{{closed_.fd(), POLLIN, 0}};
  for (const Listener& listener : listeners_) ready.push_back({listener.socket.get(), POLLIN, 0});
  while (poll(ready.data(), ready.size(), -1) >= 0 && ready[0].revents == 0) {
    for (std::size_t i = 0; i < listeners_.size(); ++i) {
      const pollfd& listener = ready[i + 1];
      if (listener.revents != 0) forward(accept_from(listener.fd), listeners_[i].inside);
    }
  }
}

void Publisher::forward(Fd visitor, std::uint16_t inside) {
  std::unique_lock lock(mutex_);
  if (!visitor || waiting_.size() >= NetworkBroker::most_connections) return;
  const std::uint64_t request = ++requests_;
  waiting_[request] = std::move(visitor);
  lock.unlock();
  link_.send(wire::Dial{request, inside});
}

void Publisher::on_dialed(const wire::Dialed& dialed, Fd inside) {
  std::unique_lock lock(mutex_);
  auto visitor = waiting_.extract(dialed.request);
  lock.unlock();
  if (!visitor) return;
  if (!inside) return reset_on_close(visitor.mapped().get());
  const std::uint16_t port = local_port(visitor.mapped().get());
  broker_.on_published(port, std::move(inside), std::move(visitor.mapped()));
}

void Publisher::close() {
  std::call_once(closing_, [&] {
    closed_.set();
    if (thread_.joinable()) thread_.join();
    listeners_.clear();
  });
}

}  // namespace keepup
