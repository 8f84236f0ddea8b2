#pragma once

#include <list>

#include "backend/container.h"
#include "base/workers.h"

namespace keepup {

// Containers started ahead of time. Each is handed out once, and only for the key that it was made for.
class Spares {
 public:
  static constexpr Duration idle_limit = std::chrono::minutes(2);
  using Make = std::function<std::unique_ptr<Container>()>;

  // Waits for one that is on its way. Nothing if there is none.
  std::unique_ptr<Container> take(const std::string& key);
  // Starts another for `key`, or two while runs come faster than the engine makes them. With `most` already kept,
  // the oldest goes. Those of the same `slot` under another key are outdated, and go too.
  void replenish(const std::string& key, const std::string& slot, std::size_t most, const Make& make);
  void expire();
  // Removes them all and makes no more.
  void shut_down();
  std::size_t count();

 private:
  struct Spare {
    std::string key;
    std::string slot;
    Clock::time_point since = Clock::now();
    std::unique_ptr<Container> container;  // none while it starts
    bool done = false;
  };

  void drop_if(const std::function<bool(const Spare&)>& unwanted);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<Spare>> spares_;
  std::string hurried_key_;  // a run had to wait for a spare of this key
  bool open_ = true;
  Workers workers_{256};
};

}  // namespace keepup
