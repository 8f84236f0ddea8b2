#include "writes/stand_ins.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/files.h"

namespace keepup {

bool StandIns::add(Waiting waiting) {
  constexpr std::size_t most_waiting = 64;
  const std::lock_guard lock(mutex_);
  if (waiting_.size() >= most_waiting) return false;
  const std::string path = waiting.attempt.path;
  waiting_[path] = std::move(waiting);
  return true;
}

// The lock goes with the sandbox's descriptor and its copies, so it is free once they are all closed.
Fd StandIns::open(const wire::WriteAttempt& attempt) {
  Fd kept = memory_file("");
  Fd given(::open(proc_path(kept.get()).c_str(), (attempt.flags & O_ACCMODE) | O_CLOEXEC));
  return given && flock(given.get(), LOCK_EX) == 0 && add({attempt, std::move(kept)}) ? std::move(given) : Fd();
}

bool StandIns::postpone(const wire::WriteAttempt& removal) { return add({removal}); }

std::vector<StandIns::Finished> StandIns::take_finished(std::optional<std::uint64_t> ended) {
  const std::lock_guard lock(mutex_);
  std::vector<Finished> finished;
  std::erase_if(waiting_, [&](const auto& entry) {
    const auto& [attempt, file] = entry.second;
    if (attempt.command != ended && (!file || flock(file.get(), LOCK_EX | LOCK_NB) != 0)) return false;
    const bool fits = file && best_effort::file_info(file.get(), "").value_or(FileInfo{}).size <= default_read_limit;
    finished.push_back({attempt, fits ? std::optional(best_effort::read_file(proc_path(file.get()))) : std::nullopt});
    return true;
  });
  return finished;
}

}  // namespace keepup
