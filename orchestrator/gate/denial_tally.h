// Counts what one command was denied, for the lines at its exit. It also caps how many different denials and requests
// a command can cause, since a hostile one could otherwise fill the daemon's memory and the log's disk. Thread-safe.
#pragma once

#include <mutex>

#include "rules/crossing.h"
#include "rules/decision.h"

namespace keepup {

struct DecidedCrossing {
  Crossing crossing;  // with secrets taken out
  Decision decision;
  std::int64_t count = 0;
};

class DenialTally {
 public:
  static constexpr std::size_t most_denials = 1000;

  // False for a new denial past the cap. That one is then only counted, and is not to be logged.
  bool has_room_for(const std::string& key);
  // A crossing that is allowed in the end is no longer listed.
  void add(const std::string& key, const Crossing& stored, const Decision& decision);
  // False for a new request past the cap.
  bool may_leave_request(const std::string& id);

  std::vector<DecidedCrossing> list() const;
  // How many denials were past the cap since the last call.
  std::int64_t take_unlisted();

 private:
  mutable std::mutex mutex_;
  std::map<std::string, DecidedCrossing> denials_;
  std::set<std::string> requested_;
  std::int64_t unlisted_ = 0;
};

}  // namespace keepup
