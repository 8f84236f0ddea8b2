// Tells the user of each new request: on the desktop, and through the `notify:` command. Thread-safe.
#pragma once

#include <deque>
#include <mutex>
#include <set>

#include "base/subprocess.h"
#include "base/workers.h"
#include "profile/configuration.h"
#include "store/approvals.h"

namespace keepup {

class Notifier {
 public:
  Notifier() = default;
  Notifier(const Notifier&) = delete;
  Notifier& operator=(const Notifier&) = delete;
  // Drops what has not been started.
  ~Notifier();

  // For a gate's `on_request`. It does not wait for the programs. `warn` is told once if `notify:` cannot be run.
  std::function<void(const Approval&)> for_run(const Configuration& config,
                                               std::function<void(const std::string&)> warn);

 private:
  bool is_news(const Approval& approval);
  bool may_show_on_desktop();
  void enqueue(Subprocess process);
  void work();

  std::mutex mutex_;
  std::set<std::pair<std::int64_t, bool>> told_;  // a request's number, and whether it was held
  Clock::time_point next_on_desktop_;
  std::deque<Subprocess> queue_;
  std::size_t working_ = 0;
  Workers workers_{64};
};

}  // namespace keepup
