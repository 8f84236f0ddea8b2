#include "base/workers.h"

#include <unistd.h>

#include <thread>

#include "base/error.h"
#include "base/fd.h"

namespace keepup {

Workers::~Workers() {
  std::unique_lock lock(count_->mutex);
  count_->idle.wait(lock, [&] { return count_->running == 0; });
}

bool Workers::start(std::function<void()> job) {
  const std::lock_guard lock(count_->mutex);
  if (count_->running >= most_) return false;
  try {
    std::thread([count = count_, work = std::move(job)]() mutable {
      try {
        work();
      } catch (const std::exception& error) {
        write_all(STDERR_FILENO, render_error(error));
      }
      // What the job holds is released before its owner is told that it is done.
      work = nullptr;
      const std::lock_guard done(count->mutex);
      if (--count->running == 0) count->idle.notify_all();
    }).detach();
  } catch (const std::system_error&) {
    return false;
  }
  ++count_->running;
  return true;
}

bool Workers::wait_idle(Duration patience) {
  std::unique_lock lock(count_->mutex);
  return count_->idle.wait_for(lock, patience, [&] { return count_->running == 0; });
}

}  // namespace keepup
