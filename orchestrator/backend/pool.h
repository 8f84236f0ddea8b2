// Keeps spares: containers that are started ahead of time, so that a run need not wait for the engine. Each is handed
// out once, and only for the key that it was made for. Thread-safe.
#pragma once

#include <list>

#include "backend/running_sandbox.h"
#include "base/workers.h"

namespace keepup {

class Pool {
 public:
  static constexpr Duration idle_limit = std::chrono::minutes(2);
  using Make = std::function<std::unique_ptr<RunningSandbox>()>;

  // `on_failure` is told, on another thread, why a spare could not be started.
  explicit Pool(std::function<void(const std::exception&)> on_failure) : on_failure_(std::move(on_failure)) {}

  // Takes a spare for `key`, and waits if it is still starting. Nothing if there is none.
  std::unique_ptr<RunningSandbox> take(const std::string& key);
  // Starts a spare for `key`, or two while runs come faster than the engine makes them. With `most` already kept, the
  // oldest goes. A `slot` stands for one project and profile: its spares under another key are outdated, and go too.
  void replenish(const std::string& key, const std::string& slot, std::size_t most, const Make& make);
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

  void drop_if(const std::function<bool(const Spare&)>& unwanted);

  const std::function<void(const std::exception&)> on_failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Spare>> spares_;
  std::string hurried_key_;  // a run had to wait for a spare of this key
  bool open_ = true;
  Workers workers_{256};
};

}  // namespace keepup
