#include "host/borrower.h"

#include "base/path.h"

namespace keepup {

Borrower::Borrower(const Caller& for_caller, const ToolchainRequest& wanted, DiskView& view)
    : caller(for_caller),
      request(wanted),
      disk(view),
      recipe(*built_in_source("images/host.yaml").root),
      home(best_effort::real_path_so_far(caller.folders.home)),
      private_{best_effort::real_path_so_far(caller.folders.state),
               best_effort::real_path_so_far(caller.folders.config), "/proc", "/sys", "/dev"} {
  for (const std::string& name : recipe["private"].texts()) {
    const std::string real = disk.follow(child_of(home, name)).real;
    private_.push_back(real.empty() ? child_of(home, name) : real);
  }
}

bool Borrower::is_private(const std::string& real) const {
  return std::ranges::any_of(private_, [&](const std::string& place) { return is_within(real, place); });
}

bool Borrower::is_writable(const std::string& real) const {
  return std::ranges::any_of(request.writable, [&](const std::string& root) { return is_within(real, root); });
}

bool Borrower::is_sandbox_controlled(const DiskView::Route& route) const {
  return is_writable(route.real) ||
         std::ranges::any_of(route.links, [&](const auto& link) { return is_writable(link.first); });
}

bool Borrower::is_shared_folder(const std::string& real) const {
  constexpr std::array shared{"/tmp", "/opt", "/srv", "/var", "/var/tmp", "/var/lib", "/etc", "/run", "/mnt", "/home"};
  return is_within(home, real) || contains(shared, real);
}

bool Borrower::mount(const std::string& real) {
  constexpr std::size_t most_mounts = 300;
  if (is_under_any(real, found.mounts)) return true;
  const FileInfo& info = disk.info(real);
  const auto lies_inside = [&](const std::string& place) { return is_within(place, real); };
  if ((!info.is_folder() && !info.is_regular()) || is_shared_folder(real) || is_private(real) || is_writable(real) ||
      std::ranges::any_of(private_, lies_inside) || std::ranges::any_of(request.off_limits, lies_inside) ||
      found.mounts.size() >= most_mounts)
    return false;
  for (const char* name : download_folders) {
    const std::string downloads = child_of(home, name);
    if (downloads == real) return false;
    if (!lies_inside(downloads)) continue;
    for (const std::string& entry : disk.list(real)) mount_route(child_of(real, entry));
    return false;
  }
  std::erase_if(found.mounts, [&](const std::string& path) { return is_beneath(path, real); });
  found.mounts.insert(real);
  if (info.is_folder() && !real.starts_with("/etc/")) mask(real, "masked");
  disk.settle(real);
  return true;
}

// Hides the entries of `folder` that a list in images/host.yaml names. The folder is watched, so that one that appears
// later is noticed.
void Borrower::mask(const std::string& folder, std::string_view list) {
  disk.watch(folder);
  for (const yaml::Node* name : recipe[list].items()) {
    const std::string path = child_of(folder, name->text());
    if (contains(name->text(), '/')) disk.watch(path);
    const FileInfo info = best_effort::file_info(path).value_or(FileInfo{});
    // An executable whose name has no dot is taken for a program, and stays visible.
    if (info.is_folder() || (info.is_regular() && (contains(name->text(), '.') || (info.mode & 0111U) == 0)))
      add_unique(found.masked, best_effort::real_path(path).value_or(path));
  }
}

void Borrower::repeat_links(const DiskView::Route& route) {
  for (const auto& link : route.links) {
    if (!is_writable(link.first) && !is_under_any(link.first, found.mounts)) found.links.insert(link);
  }
}

std::string Borrower::mount_route(const std::string& path) {
  const DiskView::Route route = disk.follow(path);
  if (route.real.empty() || is_sandbox_controlled(route) || !mount(route.real)) return {};
  repeat_links(route);
  return route.real;
}

std::string Borrower::read_settings(const std::string& path) {
  const DiskView::Route route = disk.follow(path);
  const auto holds_it = [&](const std::string& hidden) { return is_within(route.real, hidden); };
  if (route.real.empty() || is_sandbox_controlled(route) || is_private(route.real) ||
      std::ranges::any_of(request.hidden, holds_it))
    return {};
  return disk.read(route.real);
}

std::string Borrower::folder_from(const std::string& name, std::string_view fallback) const {
  const std::string given = variable(caller.environment, name);
  return absolute_path(given.starts_with('/') ? given : fallback, caller.folders.home);
}

}  // namespace keepup
