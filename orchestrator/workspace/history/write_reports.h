// Collects what a sandbox's guest says of its writes. That is only the guest's word: it decides whose a change is said
// to be, and never whether the change is saved. Thread-safe.
#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <unordered_set>

#include "wire/guest_messages.h"

namespace keepup {

// What is known of the writes during one step.
struct WriteMarks {
  std::unordered_set<std::uint64_t> marks;       // see wire/write_marks.h
  std::unordered_set<std::uint64_t> open_files;  // those that were open for writing when the step began
  std::set<std::string> brokered;                // the keys that the daemon wrote for the sandbox
  bool made_links = false;
  bool is_complete = true;

  void add(const WriteMarks& more);
};

class WriteReports {
 public:
  // `send` gives false when the guest has gone.
  explicit WriteReports(std::function<bool(const wire::ReportWrites&)> send) : send_(std::move(send)) {}

  void add(const wire::Written& written);
  void add(wire::StillRunning running);
  // Says that nothing in the sandbox will write any more, and that all has been reported.
  void seal();
  // Says that no more will be reported.
  void hang_up();

  // Waits until all the writes so far have been reported. False if the guest does not say that they have.
  bool catch_up();
  // By command: what has been reported since the last call.
  std::map<std::uint64_t, WriteMarks> take();
  // As the guest last said.
  wire::StillRunning still_running() const;

 private:
  const std::function<bool(const wire::ReportWrites&)> send_;
  mutable std::mutex mutex_;
  std::condition_variable answered_;
  std::map<std::uint64_t, WriteMarks> untaken_;
  std::size_t untaken_count_ = 0;
  wire::StillRunning running_;
  std::uint64_t asked_ = 0;
  std::uint64_t last_answered_ = 0;
  bool is_sealed_ = false;
  bool has_hung_up_ = false;
};

}  // namespace keepup
