// Runs background jobs on threads, with a cap so that a sandbox cannot make the daemon start any number of them.
#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "base/units.h"

namespace keepup {

// Each job has a thread of its own. Destruction waits for them all.
class Workers {
 public:
  explicit Workers(std::size_t most) : most_(most) {}
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers();

  // False when the cap is reached or no thread can be made. What a job throws is written to stderr.
  bool start(std::function<void()> job);
  // Waits up to `patience` for every job to end. False if some are still running.
  bool wait_idle(Duration patience);

 private:
  struct Count {
    std::mutex mutex;
    std::condition_variable idle;
    std::size_t running = 0;
  };

  std::size_t most_;
  std::shared_ptr<Count> count_ = std::make_shared<Count>();
};

}  // namespace keepup
