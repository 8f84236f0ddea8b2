// Limits how much of the daemon's memory, or of another resource, one sandbox's requests may hold at a time.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <utility>

#include "base/units.h"

namespace keepup {

// An amount that threads take shares of, and wait for when it is used up.
class Allowance {
 public:
  explicit Allowance(std::size_t amount) : left_(amount) {}

  // Gives back what it holds when destroyed.
  class Share {
   public:
    explicit Share(Allowance& from) : from_(from) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() { keep(0); }

    // False if `give_up` comes true first.
    bool take(std::size_t amount, const std::function<bool()>& give_up) {
      std::unique_lock lock(from_.mutex_);
      while (!from_.returned_.wait_for(lock, Duration(100), [&] { return from_.left_ >= amount; })) {
        if (give_up()) return false;
      }
      from_.left_ -= amount;
      held_ += amount;
      return true;
    }

    void keep(std::size_t at_most) {
      const std::lock_guard lock(from_.mutex_);
      if (held_ <= at_most) return;
      from_.left_ += std::exchange(held_, at_most) - at_most;
      from_.returned_.notify_all();
    }

   private:
    Allowance& from_;
    std::size_t held_ = 0;
  };

 private:
  std::mutex mutex_;
  std::condition_variable returned_;
  std::size_t left_;
};

}  // namespace keepup
