#include "gate/denial_tally.h"

#include <utility>

namespace keepup {

bool DenialTally::has_room_for(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (denials_.size() < most_denials || denials_.contains(key)) return true;
  ++unlisted_;
  return false;
}

void DenialTally::add(const std::string& key, const Crossing& stored, const Decision& decision) {
  const std::lock_guard lock(mutex_);
  if (decision.allowed) {
    denials_.erase(key);
  } else {
    DecidedCrossing& denial = denials_[key];
    denial = {stored, decision, denial.count + 1};
  }
}

bool DenialTally::may_leave_request(const std::string& id) {
  const std::lock_guard lock(mutex_);
  if (requested_.size() < most_denials) requested_.insert(id);
  return requested_.contains(id);
}

std::vector<DecidedCrossing> DenialTally::list() const {
  const std::lock_guard lock(mutex_);
  std::vector<DecidedCrossing> all;
  all.reserve(denials_.size());
  for (const auto& entry : denials_) all.push_back(entry.second);
  return all;
}

std::int64_t DenialTally::take_unlisted() {
  const std::lock_guard lock(mutex_);
  return std::exchange(unlisted_, 0);
}

}  // namespace keepup
