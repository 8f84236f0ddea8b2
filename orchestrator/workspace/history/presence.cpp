#include "workspace/history/presence.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/random.h"

namespace keepup {

Presence::Presence(std::string folder) : folder_(std::move(folder)), id_(random_hex(8)) {
  make_folders(folder_, 0700);
  file_ = Fd(open(child_of(folder_, id_).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!file_ || flock(file_.get(), LOCK_EX) != 0) throw system_error(cat("cannot write in ", folder_));
}

Presence::~Presence() { unlink(child_of(folder_, id_).c_str()); }

void Presence::beat() const { futimens(file_.get(), nullptr); }

std::optional<std::int64_t> Presence::ended_at_ns(const std::string& owner) const {
  const Fd file(open(child_of(folder_, owner).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return INT64_MAX;
  if (!file || flock(file.get(), LOCK_SH | LOCK_NB) != 0) return std::nullopt;
  return best_effort::file_info(file.get(), "").value_or(FileInfo{.modified_ns = INT64_MAX}).modified_ns;
}

void Presence::forget_the_dead() const {
  for (const std::string& owner : best_effort::list_folder(folder_)) {
    if (ended_at_ns(owner)) unlink(child_of(folder_, owner).c_str());
  }
}

}  // namespace keepup
