#include "host/disk_view.h"

#include "base/path.h"
#include "base/units.h"

namespace keepup {

const FileInfo& DiskView::info(const std::string& path) {
  const auto [entry, added] = seen_.try_emplace(path);
  if (!added) return entry->second;
  entry->second = best_effort::file_info(path).value_or(FileInfo{});
  if (!is_under_any(parent_of(path), settled_)) stamps_.try_emplace(path, Stamp{entry->second});
  return entry->second;
}

void DiskView::watch(const std::string& path) {
  // A second change within the same tick of the kernel's clock would leave the same time stamp.
  constexpr std::int64_t clock_grain_ms = 20;
  const FileInfo& now = info(path);
  stamps_[path] = {now, true};
  if (std::abs(now.changed_ns / 1'000'000 - now_ms()) < clock_grain_ms) saw_a_fresh_change_ = true;
}

Strings DiskView::list(const std::string& folder) {
  watch(folder);
  return best_effort::list_folder(folder);
}

std::string DiskView::read(const std::string& file) {
  watch(file);
  return info(file).is_regular() ? best_effort::read_file(file, 4 * default_read_limit) : "";
}

DiskView::Route DiskView::follow(const std::string& path) {
  constexpr int most_links = 40;
  Route route{"/"};
  Strings ahead = split(path, '/');
  std::ranges::reverse(ahead);
  for (int followed = 0; !ahead.empty();) {
    const std::string& name = ahead.back();
    route.real = name == "." ? route.real : name == ".." ? parent_of(route.real) : child_of(route.real, name);
    ahead.pop_back();
    const FileInfo& found = info(route.real);
    if (found.mode == 0 || followed > most_links) return {};
    if (!found.is_symlink()) continue;
    ++followed;
    const std::string& target = route.links[route.real] = best_effort::read_link(route.real).value_or("");
    const Strings names = split(target, '/');
    ahead.insert(ahead.end(), names.rbegin(), names.rend());
    route.real = target.starts_with('/') ? "/" : parent_of(route.real);
  }
  return route;
}

bool DiskView::is_current() const {
  return !saw_a_fresh_change_ && std::ranges::all_of(stamps_, [](const auto& entry) {
    const FileInfo now = best_effort::file_info(entry.first).value_or(FileInfo{});
    const auto& [then, watched] = entry.second;
    return watched || then.is_symlink() ? now == then : now.same_file(then) && now.mode == then.mode;
  });
}

}  // namespace keepup
