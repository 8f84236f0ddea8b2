// Keeps track of the commands that may be waiting for a person, so that a daemon that is told to stop need not wait
// too. Thread-safe.
#pragma once

#include "gate/answer_waiter.h"

namespace keepup {

class OpenWaiters {
 public:
  void add(const std::shared_ptr<AnswerWaiter>& waiter) {
    const std::lock_guard lock(mutex_);
    if (stopping_) waiter->stop_holding();
    std::erase_if(waiters_, [](const std::weak_ptr<AnswerWaiter>& old) { return old.expired(); });
    waiters_.push_back(waiter);
  }

  // Ends every wait for an answer. Waiters that are added later do not wait either.
  void stop_holding() {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (const auto& open : waiters_) {
      if (const auto waiter = open.lock()) waiter->stop_holding();
    }
  }

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<AnswerWaiter>> waiters_;
  bool stopping_ = false;
};

}  // namespace keepup
