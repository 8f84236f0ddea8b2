// Says whether the daemon that opened a step is still alive, and if not, when it last was. Each has a file in the
// history's folder, which it locks and keeps touching.
#pragma once

#include <optional>

#include "base/fd.h"

namespace keepup {

class Presence {
 public:
  explicit Presence(std::string folder);
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;
  ~Presence();

  const std::string& id() const { return id_; }
  // Thread-safe.
  void beat() const;
  // Nothing while that owner is alive. Otherwise the time of its last beat, or the largest time if that is not known.
  std::optional<std::int64_t> ended_at_ns(const std::string& owner) const;
  // Removes the files of those that have ended.
  void forget_the_dead() const;

 private:
  std::string folder_;
  std::string id_;
  Fd file_;
};

}  // namespace keepup
