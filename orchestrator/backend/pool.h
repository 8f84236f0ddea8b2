// Keeps spares: containers that are started ahead of time, so that a run need not wait for the engine. Each is handed
// out once, and only for the key that it was made for. Thread-safe.
#pragma once

#include <list>

#include "backend/demand.h"
#include "backend/running_sandbox.h"
#include "base/workers.h"

namespace keepup {

class Pool {
 public:
  static constexpr Duration idle_limit = std::chrono::minutes(2);

  // Says which spares a run wants for those after it.
  struct Order {
    std::string key;
    // Stands for one project and profile. Its spares under another key are outdated.
    std::string slot;
    std::size_t most_in_all = 0;
    std::size_t most_for_key = 0;
    std::function<std::unique_ptr<RunningSandbox>()> make;
  };

  // `on_failure` is told, on another thread, why a spare could not be started.
  explicit Pool(std::function<void(const std::exception&)> on_failure) : on_failure_(std::move(on_failure)) {}

  // Each run that may have a spare calls both: when it asks for a container, and when it has one.
  void note_request(const std::string& key);
  void note_served(const std::string& key);
  // Takes a spare for `key`, and waits if it is still starting. Nothing if there is none.
  std::unique_ptr<RunningSandbox> take(const std::string& key);
  // Sees to it that the next run has a spare, for which the oldest of another key may have to go. Once the runs pause,
  // it starts enough for a burst like the recent ones, as far as there is room.
  void replenish(const Order& order);
  void expire();
  // Removes every spare and makes no more.
  void shut_down();
  std::size_t count();

 private:
  struct Spare {
    std::string key;
    std::string slot;
    Clock::time_point since = Clock::now();
    std::unique_ptr<RunningSandbox> container;  // none while it starts
    bool done = false;
  };

  struct Stock {
    Demand demand;
    bool ran_short = false;  // the last run had to wait for its container
    bool is_being_filled = false;
  };

  bool start_spare(const Order& order);
  void fill_in_a_pause(const Order& order);
  std::size_t count_for(const std::string& key) const;
  void drop_if(const std::function<bool(const Spare&)>& unwanted);

  const std::function<void(const std::exception&)> on_failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Spare>> spares_;
  std::map<std::string, Stock> stocks_;  // by key
  bool open_ = true;
  Workers workers_{256};
};

}  // namespace keepup
