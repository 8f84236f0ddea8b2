// Applies memory, process and cpu limits where there is no engine to do it.
#pragma once

#include <functional>

#include "base/fd.h"
#include "profile/profile.h"

namespace keepup {

// Cgroups for one sandbox that has no engine, made beside or beneath the daemon's own. A limit for which this user
// can make none is left out, and the guest then reports it as missing. They are removed on destruction.
class Cgroups {
 public:
  Cgroups(const std::string& name, const Limits& limits);
  Cgroups(const Cgroups&) = delete;
  Cgroups& operator=(const Cgroups&) = delete;
  ~Cgroups();

  // Each folder on the host, by where a container would have it.
  const std::map<std::string, std::string>& folders() const { return folders_; }
  // A process enters by writing "0" to each.
  std::vector<int> procs_files() const { return numbers_of(procs_files_); }
  bool ran_out_of_memory() const;

  static void remove_if(const std::function<bool(const std::string& name)>& unwanted);

 private:
  std::map<std::string, std::string> folders_;
  std::vector<Fd> procs_files_;
};

}  // namespace keepup
