// Removes, in the background, the containers and cgroups that killed daemons or failed removals have left. Thread-safe.
#pragma once

#include "base/workers.h"
#include "daemon/state_folder.h"

namespace keepup {

class Sweeper {
 public:
  explicit Sweeper(StateFolder& state) : state_(state) {}

  // Looks for what dead daemons left the first time that it is given a back end, and after that only for what this
  // daemon failed to remove.
  void sweep(const std::shared_ptr<const Backend>& backend);
  // Tries failed removals again, at most every few seconds.
  void retry(const std::vector<std::shared_ptr<const Backend>>& backends);

 private:
  StateFolder& state_;
  std::mutex mutex_;
  std::set<std::string> swept_;  // the back ends' keys
  Clock::time_point next_retry_;
  Workers workers_{256};
};

}  // namespace keepup
