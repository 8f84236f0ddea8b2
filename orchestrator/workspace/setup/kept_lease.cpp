#include "workspace/setup/kept_lease.h"

namespace keepup {

std::shared_ptr<WorkingCopy> WorkingCopies::take(const SetupFolder& setup, const std::function<void()>& on_copying) {
  std::shared_ptr<WorkingCopy> copy;
  std::unique_lock lock(mutex_);
  for (int number = 1; !copy; ++number) {
    const std::string folder = cat(setup.path(), "/copies/", number);
    changed_.wait(lock, [&] { return !returning_.contains(folder); });
    const auto known = std::ranges::find(idle_, folder, &WorkingCopy::folder);
    auto candidate = known != idle_.end() ? *known : std::make_shared<WorkingCopy>(setup.result(), folder);
    if (!candidate->try_lock()) continue;
    idle_.remove(candidate);
    copy = std::move(candidate);
  }
  lock.unlock();
  if (!copy->is_whole()) on_copying();
  copy->take();
  return copy;
}

void WorkingCopies::give_back(const std::shared_ptr<WorkingCopy>& copy, std::shared_ptr<SetupFolder> setup) {
  const auto put_back = [this, copy, held = std::move(setup)] {
    try {
      copy->put_back();
      shelve(copy, true);
    } catch (const Error&) {
      // Whoever takes it next makes it anew, and is told if that fails too.
      shelve(copy, false);
    }
  };
  {
    const std::lock_guard lock(mutex_);
    returning_.insert(copy->folder());
  }
  if (copy->is_untouched() || !workers_.start(put_back)) put_back();
}

void WorkingCopies::shelve(const std::shared_ptr<WorkingCopy>& copy, bool is_whole) {
  // Each takes an inotify watch for every folder in it.
  constexpr std::size_t most_watched = 4;
  const std::lock_guard lock(mutex_);
  copy->unlock();
  if (is_whole) idle_.push_front(copy);
  if (idle_.size() > most_watched) idle_.pop_back();
  returning_.erase(copy->folder());
  changed_.notify_all();
}

void KeptLease::release(bool is_left_alone) {
  if (copy_ && is_left_alone) copies_->give_back(copy_, setup_);
  copy_.reset();
  setup_.reset();
}

}  // namespace keepup
