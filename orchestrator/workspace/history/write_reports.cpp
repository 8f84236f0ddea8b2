#include "workspace/history/write_reports.h"

namespace keepup {
namespace {

// Past this many, every change counts as the sandbox's.
constexpr std::size_t most_marks = 1'000'000;

}  // namespace

void WriteMarks::add(const WriteMarks& more) {
  is_complete = is_complete && more.is_complete && marks.size() + more.marks.size() <= most_marks;
  made_links |= more.made_links;
  is_complete ? marks.insert(more.marks.begin(), more.marks.end()) : marks.clear();
}

void WriteReports::add(const wire::Written& written) {
  const std::lock_guard lock(mutex_);
  // Command 0 stands for all of them.
  if ((untaken_count_ += written.marks.size() + 1) > most_marks) {
    untaken_[0].is_complete = false;
    return;
  }
  WriteMarks& marks = untaken_[written.command];
  marks.marks.insert(written.marks.begin(), written.marks.end());
  marks.made_links |= written.made_links;
}

void WriteReports::add(wire::StillRunning running) {
  const std::lock_guard lock(mutex_);
  last_answered_ = std::max(last_answered_, std::min(running.request, asked_));
  running_ = std::move(running);
  answered_.notify_all();
}

void WriteReports::seal() {
  const std::lock_guard lock(mutex_);
  is_sealed_ = true;
  answered_.notify_all();
}

void WriteReports::hang_up() {
  const std::lock_guard lock(mutex_);
  has_hung_up_ = true;
  answered_.notify_all();
}

bool WriteReports::catch_up() {
  std::unique_lock lock(mutex_);
  if (is_sealed_ || has_hung_up_) return is_sealed_;
  const std::uint64_t request = ++asked_;
  lock.unlock();
  const bool is_sent = send_({request});
  lock.lock();
  const auto is_caught_up = [&] { return is_sealed_ || last_answered_ >= request; };
  if (is_sent) answered_.wait_for(lock, std::chrono::seconds(2), [&] { return is_caught_up() || has_hung_up_; });
  return is_caught_up();
}

std::map<std::uint64_t, WriteMarks> WriteReports::take() {
  const std::lock_guard lock(mutex_);
  untaken_count_ = 0;
  return std::exchange(untaken_, {});
}

wire::StillRunning WriteReports::still_running() const {
  const std::lock_guard lock(mutex_);
  return running_;
}

}  // namespace keepup
