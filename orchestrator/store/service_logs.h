// Keeps what each service has printed, in a file for each service and sandbox name, so that `keepup logs` needs no
// daemon and works after the run. A new sandbox replaces the file of the last one with its name.
#pragma once

#include "base/fd.h"
#include "base/text.h"

namespace keepup {

class ServiceLog {
 public:
  // `sandbox` is empty for one that lasts for a single command.
  ServiceLog(const std::string& folder, const std::string& sandbox, const std::string& service);

  // What does not fit on the disk is lost.
  void append(std::string_view lines);

 private:
  Fd file_;
  std::size_t size_ = 0;
};

// With no `sandbox`, that of the one which was started last. Throws when there is none.
std::string read_service_log(const std::string& folder, const std::optional<std::string>& sandbox,
                             const std::string& service);

}  // namespace keepup
