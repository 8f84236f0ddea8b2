#include "guest/kept_home.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/tree_copy.h"
#include "wire/guest_messages.h"

namespace keepup::guest {
namespace {

void link_entries(const std::string& kept, const std::string& folder, std::uint64_t device) {
  for (const std::string& name : best_effort::list_folder(kept)) {
    const std::string source = child_of(kept, name);
    const std::string path = child_of(folder, name);
    const FileInfo wanted = best_effort::file_info(source).value_or(FileInfo{});
    const auto there = best_effort::file_info(path);
    if (there && there->device == device && there->is_folder() && wanted.is_folder())
      link_entries(source, path, device);
    if (there && !(there->is_regular() && unlink(path.c_str()) == 0)) continue;
    // A link is made anew, as its target may be relative to the home folder.
    if (symlink(best_effort::read_link(source).value_or(source).c_str(), path.c_str()) != 0) continue;
  }
}

}  // namespace

HomeSnapshot::HomeSnapshot(std::string home)
    : home_(std::move(home)), device_(file_info(home_).value_or(FileInfo{}).device) {
  note("");
}

void HomeSnapshot::note(const std::string& path) {
  const FileInfo info = files_[path] = best_effort::file_info(home_ + path).value_or(FileInfo{});
  if (!info.is_folder() || info.device != device_) return;
  for (const std::string& name : list_folder(home_ + path)) note(cat(path, '/', name));
}

void HomeSnapshot::keep_changes() const {
  copy_tree({AT_FDCWD, home_}, {AT_FDCWD, wire::kept_home}, [&](const std::string& path, FileInfo& info) {
    const auto known = files_.find(path);
    return info.device == device_ && (info.is_folder() || known == files_.end() || known->second != info);
  });
}

void link_kept_home(const std::string& home) {
  link_entries(wire::kept_home, home, best_effort::file_info(home).value_or(FileInfo{}).device);
}

}  // namespace keepup::guest
