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
    if (there && there->device == device && there->is_regular() && wanted.is_regular())
      write_all(Fd(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC)).get(),
                cat('\n', best_effort::read_file(source)));
    if (there) continue;
    // A link is made anew, as its target may be relative to the home folder.
    if (symlink(best_effort::read_link(source).value_or(source).c_str(), path.c_str()) != 0) continue;
  }
}

// Each comes with the heading of its section, as in `[user]`.
std::string added_lines(const std::string& before, const std::string& after) {
  const Strings known = split(before, '\n');
  std::string heading;
  std::string added;
  for (const std::string& line : split(after, '\n')) {
    if (line.starts_with('[')) {
      heading = cat(line, '\n');
    } else if (!contains(known, line)) {
      added += cat(std::exchange(heading, {}), line, '\n');
    }
  }
  return added;
}

}  // namespace

HomeSnapshot::HomeSnapshot(std::string home)
    : home_(std::move(home)), device_(file_info(home_).value_or(FileInfo{}).device) {
  note("");
}

void HomeSnapshot::note(const std::string& path) {
  const FileInfo info = files_[path] = best_effort::file_info(home_ + path).value_or(FileInfo{});
  if (info.is_regular() && info.device == device_) texts_[path] = best_effort::read_file(home_ + path);
  if (!info.is_folder() || info.device != device_) return;
  for (const std::string& name : list_folder(home_ + path)) note(cat(path, '/', name));
}

void HomeSnapshot::keep_changes() const {
  copy_tree({AT_FDCWD, home_}, {AT_FDCWD, wire::kept_home}, [&](const std::string& path, FileInfo& info) {
    const auto known = files_.find(path);
    return info.device == device_ && (info.is_folder() || known == files_.end() || known->second != info);
  });
  for (const auto& [path, before] : texts_) {
    const std::string kept = wire::kept_home + path;
    if (file_info(kept).value_or(FileInfo{}).is_regular())
      replace_file(kept, added_lines(before, read_file(kept).value_or("")));
  }
}

void link_kept_home(const std::string& home) {
  link_entries(wire::kept_home, home, best_effort::file_info(home).value_or(FileInfo{}).device);
}

}  // namespace keepup::guest
