#include "daemon/sweeper.h"

#include "daemon/diagnostics.h"

namespace keepup {

void Sweeper::sweep(const std::shared_ptr<const Backend>& backend) {
  const std::lock_guard lock(mutex_);
  if (!swept_.insert(backend->key()).second && !backend->has_own_leftovers()) return;
  workers_.start([this, backend, own = state_.owner()] {
    try {
      backend->remove_leftovers(own,
                                [&](const std::string& daemon) { return is_live_daemon(own.state_folder, daemon); });
    } catch (const Error& error) {
      log_failure("removing leftovers", error);
      const std::lock_guard retry(mutex_);
      swept_.erase(backend->key());
    }
  });
}

void Sweeper::retry(const std::vector<std::shared_ptr<const Backend>>& backends) {
  std::unique_lock lock(mutex_);
  const auto is_due = [](const auto& backend) { return backend->has_own_leftovers(); };
  if (Clock::now() < next_retry_ || std::ranges::none_of(backends, is_due)) return;
  next_retry_ = Clock::now() + std::chrono::seconds(5);
  lock.unlock();
  for (const auto& backend : backends) {
    if (is_due(backend)) sweep(backend);
  }
}

}  // namespace keepup
