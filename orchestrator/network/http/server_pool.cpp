#include "network/http/server_pool.h"

namespace keepup {

ComingConnection ServerPool::take(const Destination& destination, const RelayContext& context) {
  // A network may drop an idle connection without a word.
  constexpr Duration lifetime = std::chrono::seconds(15);
  const std::lock_guard lock(mutex_);
  idle_.remove_if([&](const auto& entry) { return Clock::now() - entry.first > lifetime; });
  const auto found =
      std::ranges::find_if(idle_, [&](const auto& entry) { return entry.second->can_serve(destination); });
  if (found == idle_.end()) return std::async([&destination, &context] { return destination.connect(context); });
  std::promise<std::unique_ptr<ServerConnection>> ready;
  ready.set_value(std::move(found->second));
  idle_.erase(found);
  return ready.get_future();
}

void ServerPool::keep(std::unique_ptr<ServerConnection> server) {
  constexpr std::size_t most_idle = 8;
  if (!server || server->is_spent) return;
  server->stream.shrink();
  const std::lock_guard lock(mutex_);
  idle_.emplace_front(Clock::now(), std::move(server));
  if (idle_.size() > most_idle) idle_.pop_back();
}

}  // namespace keepup
