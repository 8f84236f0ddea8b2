// Lends a sandbox the folder that its private directories and its kept home are mounted from.
#pragma once

#include <list>

#include "base/workers.h"
#include "workspace/setup/setup_folder.h"
#include "workspace/setup/working_copy.h"

namespace keepup {

// The working copies that one daemon watches. Thread-safe.
class WorkingCopies {
 public:
  // Waits for one that is being put back, as that is quicker than making another. `on_copying` is called before one is
  // made.
  std::shared_ptr<WorkingCopy> take(const SetupFolder& setup, const std::function<void()>& on_copying);
  // What takes time is done in the background, and `setup` is held until then.
  void give_back(const std::shared_ptr<WorkingCopy>& copy, std::shared_ptr<SetupFolder> setup);

 private:
  void shelve(const std::shared_ptr<WorkingCopy>& copy, bool is_whole);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<WorkingCopy>> idle_;
  std::set<std::string> returning_;  // by folder
  Workers workers_{256};
};

class KeptLease {
 public:
  KeptLease() = default;
  // For the lasting copy, which sandboxes share.
  explicit KeptLease(std::shared_ptr<SetupFolder> setup) : setup_(std::move(setup)) {}
  KeptLease(std::shared_ptr<SetupFolder> setup, WorkingCopies& copies, const std::function<void()>& on_copying)
      : setup_(std::move(setup)), copies_(&copies), copy_(copies.take(*setup_, on_copying)) {}
  KeptLease(KeptLease&&) = default;
  KeptLease& operator=(KeptLease&&) = default;
  ~KeptLease() { release(true); }

  std::string folder() const { return copy_ ? copy_->folder() : setup_->lasting_copy(); }
  // A copy to which a sandbox may still be writing is not used again.
  void release(bool is_left_alone);

 private:
  std::shared_ptr<SetupFolder> setup_;
  WorkingCopies* copies_ = nullptr;
  std::shared_ptr<WorkingCopy> copy_;
};

}  // namespace keepup
