#include "workspace/cache_watch.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <limits>

#include "base/error.h"
#include "base/files.h"
#include "host/cache_folder.h"

namespace keepup {
namespace {

constexpr Duration look_interval(50);
constexpr Duration least_between_measurements = std::chrono::seconds(2);
// The log shares the disk, and must stay writable.
constexpr std::int64_t low_space = std::int64_t{256} << 20U;

std::int64_t free_space(const std::string& folder) {
  struct statvfs disk {};
  return statvfs(folder.c_str(), &disk) == 0 ? static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize) : 0;
}

}  // namespace

CacheWatch::CacheWatch(std::string folder, std::string name, std::int64_t limit,
                       std::function<void(const std::string&)> on_excess)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      limit_(limit),
      free_(free_space(folder_)),
      next_measurement_(Clock::now() + least_between_measurements) {
  // With no size on record the first look measures.
  const auto recorded = parse_integer(trim(best_effort::read_file(size_file())));
  at_start_ = recorded.value_or(0);
  estimate_ = recorded.value_or(limit_ + 1);
  // No size is on record until `finish`, or it would be out of date should this daemon be killed.
  record("");
  thread_ = std::thread([this, tell = std::move(on_excess)] {
    while (excess_.empty() && !wait_readable(stopping_.fd(), look_interval)) look(Clock::now() >= next_measurement_);
    if (!excess_.empty()) tell(excess_);
  });
}

std::string CacheWatch::size_file() const { return cat(folder_, ".size"); }

// Written over the old text, since making or emptying a file costs a run several times as much.
void CacheWatch::record(std::string size) const {
  size.resize(std::numeric_limits<std::int64_t>::digits10 + 1, ' ');
  const Fd file(open(size_file().c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file || !write_all(file.get(), size)) remove_tree(size_file());
}

void CacheWatch::look(bool must_measure) {
  const std::int64_t free_before = std::exchange(free_, free_space(folder_));
  estimate_ += std::max<std::int64_t>(free_before - free_, 0);
  const auto fills_disk = [&] { return free_ < low_space && estimate_ - at_start_ > free_; };
  if (!must_measure && estimate_ <= limit_ && !fills_disk()) return;

  const auto began = Clock::now();
  const auto measured = cache_size(folder_);
  // At most a fiftieth of the time goes on measurements that nothing called for.
  next_measurement_ = Clock::now() + std::max<Clock::duration>(50 * (Clock::now() - began), least_between_measurements);
  estimate_ = measured.value_or(0);
  if (!measured) excess_ = cat(name_, " could not be measured");
  if (fills_disk()) excess_ = cat(name_, " was filling the disk of the state folder");
  if (estimate_ > limit_) excess_ = cat(name_, " grew past limits.cache (", format_size(limit_), ")");
}

void CacheWatch::stop() {
  stopping_.set();
  if (thread_.joinable()) thread_.join();
}

std::string CacheWatch::finish() {
  stop();
  if (excess_.empty()) look(false);
  if (!excess_.empty()) {
    empty_cache(folder_);
    return excess_;
  }
  record(cat(estimate_));
  return {};
}

}  // namespace keepup
