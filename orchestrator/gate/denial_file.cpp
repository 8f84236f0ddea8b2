#include "gate/denial_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/json.h"

namespace keepup {

DenialFile::Write DenialFile::writer_to(const std::string& path) {
  const auto file = std::make_shared<Fd>(open(path.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
  return [file](const std::string& line, bool starts_again) {
    if (!starts_again || ftruncate(file->get(), 0) == 0) write_all(file->get(), line);
  };
}

void DenialFile::add(const DecidedCrossing& denial) {
  constexpr std::size_t largest = std::size_t{1} << 20U;
  std::string line = Json::object({{"kind", name_of(denial.crossing.kind)},
                                   {"target", denial.crossing.target},
                                   {"reason", denial.decision.reason},
                                   {"hint", hint_for_program(denial, setting_)}})
                         .dump() +
                     '\n';
  const std::lock_guard lock(mutex_);
  if (line == last_) return;
  const bool starts_again = size_ + line.size() > largest;
  write_(line, starts_again);
  size_ = (starts_again ? 0 : size_) + line.size();
  last_ = std::move(line);
}

}  // namespace keepup
