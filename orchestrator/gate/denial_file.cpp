#include "gate/denial_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/json.h"
#include "gate/advice.h"

namespace keepup {

DenialFile::DenialFile(const std::string& path, SandboxMode mode, std::string workspace)
    : file_(open(path.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC)),
      mode_(mode),
      workspace_(std::move(workspace)) {}

void DenialFile::add(const DecidedCrossing& denial) {
  constexpr std::size_t largest = std::size_t{1} << 20U;
  std::string line = Json::object({{"kind", name_of(denial.crossing.kind)},
                                   {"target", denial.crossing.target},
                                   {"reason", denial.decision.reason},
                                   {"hint", hint_for_program(denial, mode_, workspace_)}})
                         .dump() +
                     '\n';
  const std::lock_guard lock(mutex_);
  if (line == last_) return;
  if (size_ + line.size() > largest && ftruncate(file_.get(), 0) == 0) size_ = 0;
  write_all(file_.get(), line);
  size_ += line.size();
  last_ = std::move(line);
}

}  // namespace keepup
