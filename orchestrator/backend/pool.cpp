#include "backend/pool.h"

#include "base/files.h"
#include "base/scope_exit.h"

namespace keepup {
namespace {

// An engine waits for a part of each start, so it gets through more when it has several at once.
constexpr std::size_t parallel_starts = 3;

}  // namespace

void Pool::note_request(const std::string& key) {
  const std::lock_guard lock(mutex_);
  stocks_[key].demand.note_request(Clock::now());
}

void Pool::note_served(const std::string& key) {
  const std::lock_guard lock(mutex_);
  stocks_[key].demand.note_served(Clock::now());
}

std::unique_ptr<RunningSandbox> Pool::take(const std::string& key) {
  std::unique_lock lock(mutex_);
  auto found = std::ranges::find_if(spares_, [&](const auto& spare) { return spare->key == key && spare->done; });
  const bool is_ready = found != spares_.end();
  if (!is_ready) found = std::ranges::find_if(spares_, [&](const auto& spare) { return spare->key == key; });
  if (found == spares_.end()) return nullptr;
  stocks_[key].ran_short = !is_ready;
  const std::shared_ptr<Spare> spare = *found;
  spares_.erase(found);
  changed_.wait(lock, [&] { return spare->done; });
  return std::move(spare->container);
}

// Removing a container takes the engine a while, so the last reference is dropped on another thread.
void Pool::drop_if(const std::function<bool(const Spare&)>& unwanted) {
  std::erase_if(spares_, [&](std::shared_ptr<Spare>& spare) {
    return unwanted(*spare) && (workers_.start([last = std::move(spare)] {}), true);
  });
}

std::size_t Pool::count_for(const std::string& key) const {
  return static_cast<std::size_t>(std::ranges::count_if(spares_, [&](const auto& spare) { return spare->key == key; }));
}

bool Pool::start_spare(const Order& order) {
  const auto spare = std::make_shared<Spare>(Spare{order.key, order.slot});
  const bool started = open_ && workers_.start([this, spare, make = order.make] {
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
  if (started) spares_.push_back(spare);
  return started;
}

void Pool::replenish(const Order& order) {
  const std::lock_guard lock(mutex_);
  drop_if([&](const Spare& spare) { return spare.slot == order.slot && spare.key != order.key; });
  Stock& stock = stocks_[order.key];
  // Only what is needed is started in the middle of a burst, since it takes processors from the runs.
  const std::size_t needed = std::min(stock.ran_short ? parallel_starts : 1, order.most_for_key);
  while (count_for(order.key) < needed && start_spare(order)) {
  }
  std::size_t surplus = spares_.size() - std::min(spares_.size(), order.most_in_all);
  drop_if([&](const Spare& /*oldest first*/) { return surplus > 0 && surplus-- > 0; });
  if (open_ && !stock.is_being_filled && stock.demand.largest_burst(Clock::now()) > count_for(order.key))
    stock.is_being_filled = workers_.start([this, order] { fill_in_a_pause(order); });
}

void Pool::fill_in_a_pause(const Order& order) {
  const std::size_t room = std::min(order.most_in_all, spares_within_memory(best_effort::read_file("/proc/meminfo")));
  std::unique_lock lock(mutex_);
  Stock& stock = stocks_.at(order.key);
  const ScopeExit finish([&] { stock.is_being_filled = false; });
  const auto is_starting = [](const auto& spare) { return !spare->done; };
  const auto is_of_a_later_plan = [&](const auto& spare) {
    return spare->slot == order.slot && spare->key != order.key;
  };
  // The count ends this when spares keep failing.
  for (std::size_t started = 0; open_ && started < order.most_for_key;) {
    const std::size_t wanted = std::min(stock.demand.largest_burst(Clock::now()), order.most_for_key);
    if (count_for(order.key) >= wanted || spares_.size() >= room || std::ranges::any_of(spares_, is_of_a_later_plan))
      return;
    if (const auto pause = stock.demand.burst_ends(); Clock::now() < pause) {
      changed_.wait_until(lock, pause);
    } else if (std::cmp_greater_equal(std::ranges::count_if(spares_, is_starting), parallel_starts)) {
      changed_.wait(lock);
    } else {
      started += start_spare(order) ? 1 : order.most_for_key;
    }
  }
}

void Pool::expire() {
  const std::lock_guard lock(mutex_);
  drop_if([](const Spare& spare) {
    return spare.done && (!spare.container || spare.container->has_ended() || Clock::now() - spare.since > idle_limit);
  });
  std::erase_if(stocks_, [](const auto& entry) {
    return !entry.second.is_being_filled && entry.second.demand.largest_burst(Clock::now()) == 0;
  });
}

void Pool::shut_down() {
  {
    const std::lock_guard lock(mutex_);
    open_ = false;
    drop_if([](const Spare& /*any*/) { return true; });
    changed_.notify_all();
  }
  workers_.wait_idle(std::chrono::minutes(2));
}

std::size_t Pool::count() {
  const std::lock_guard lock(mutex_);
  return spares_.size();
}

}  // namespace keepup
