#include "backend/pool.h"

namespace keepup {

std::unique_ptr<RunningSandbox> Pool::take(const std::string& key) {
  std::unique_lock lock(mutex_);
  const auto found = std::ranges::find_if(spares_, [&](const auto& spare) { return spare->key == key; });
  if (found == spares_.end()) return nullptr;
  const std::shared_ptr<Spare> spare = *found;
  spares_.erase(found);
  hurried_key_ = spare->done ? "" : key;
  changed_.wait(lock, [&] { return spare->done; });
  return std::move(spare->container);
}

// Removing a container takes the engine a while, so the last reference is dropped on another thread.
void Pool::drop_if(const std::function<bool(const Spare&)>& unwanted) {
  std::erase_if(spares_, [&](std::shared_ptr<Spare>& spare) {
    return unwanted(*spare) && (workers_.start([last = std::move(spare)] {}), true);
  });
}

void Pool::replenish(const std::string& key, const std::string& slot, std::size_t most, const Make& make) {
  const std::lock_guard lock(mutex_);
  drop_if([&](const Spare& spare) { return spare.slot == slot && spare.key != key; });
  const auto wanted = static_cast<std::ptrdiff_t>(std::min<std::size_t>(hurried_key_ == key ? 2 : 1, most));
  while (open_ && std::ranges::count_if(spares_, [&](const auto& spare) { return spare->key == key; }) < wanted) {
    const auto spare = std::make_shared<Spare>(Spare{key, slot});
    const bool started = workers_.start([this, spare, make] {
      std::unique_ptr<RunningSandbox> container;
      try {
        container = make();
      } catch (const std::exception& error) {
        on_failure_(error);
      }
      const std::lock_guard done(mutex_);
      spare->container = std::move(container);
      spare->done = true;
      changed_.notify_all();
    });
    if (!started) break;
    spares_.push_back(spare);
  }
  std::size_t surplus = spares_.size() - std::min(spares_.size(), most);
  drop_if([&](const Spare& /*oldest first*/) { return surplus > 0 && surplus-- > 0; });
}

void Pool::expire() {
  const std::lock_guard lock(mutex_);
  drop_if([](const Spare& spare) {
    return spare.done && (!spare.container || spare.container->has_ended() || Clock::now() - spare.since > idle_limit);
  });
}

void Pool::shut_down() {
  {
    const std::lock_guard lock(mutex_);
    open_ = false;
    drop_if([](const Spare& /*any*/) { return true; });
  }
  workers_.wait_idle(std::chrono::minutes(2));
}

std::size_t Pool::count() {
  const std::lock_guard lock(mutex_);
  return spares_.size();
}

}  // namespace keepup
