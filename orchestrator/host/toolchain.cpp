#include "host/toolchain.h"

#include <mutex>

#include "base/path.h"
#include "digest/digest.h"
#include "host/git_settings.h"
#include "host/ssh_settings.h"
#include "host/tool_settings.h"
#include "wire/codec.h"

namespace keepup {
namespace {

void borrow_system(Borrower& borrower) {
  Toolchain& found = borrower.found;
  for (const std::string& path : borrower.recipe["system"].texts()) {
    const DiskView::Route route = borrower.disk.follow(path);
    borrower.repeat_links(route);
    // The system's folders are borrowed even when the workspace lies in one, as in /usr/src.
    if (route.real != path) continue;
    found.mounts.insert(path);
    borrower.mask(path, "masked");
    borrower.disk.settle(path);
  }
  const Strings names = borrower.disk.list("/etc");
  for (const std::string& pattern : borrower.recipe["etc"].texts()) {
    if (!contains(pattern, '*')) borrower.mount_route(child_of("/etc", pattern));
    for (const std::string& name : contains(pattern, '*') ? names : Strings{}) {
      if (glob_match(pattern, name)) borrower.mount_route(child_of("/etc", name));
    }
  }
  for (const std::string& name : borrower.recipe["etc_copies"].texts()) {
    if (contains(names, name)) found.copies.push_back(child_of("/etc", name));
  }
}

void borrow_path(Borrower& borrower, PackageFinder& packages) {
  const Caller& caller = borrower.caller;
  // WSL adds Windows' own PATH, whose programs cannot run inside and whose folders are slow to list.
  const bool in_wsl = caller.environment.contains("WSL_DISTRO_NAME");
  for (const std::string& entry : split(variable(caller.environment, "PATH"), ':')) {
    if (entry.starts_with('/') && !(in_wsl && glob_match("/mnt/?/*", entry))) packages.add_programs_in(entry);
  }
  if (const std::string shell = variable(caller.environment, "SHELL"); shell.starts_with('/'))
    packages.add_program(shell);
  for (const std::string& folder : borrower.recipe["workspace_programs"].texts()) {
    packages.add_programs_in(child_of(caller.workspace, folder));
    packages.add_programs_in(child_of(caller.folder, folder));
  }
}

void pass_variables(Borrower& borrower) {
  const Strings of_versions = borrower.recipe["version_variables"].texts();
  const Strings of_folders = borrower.recipe["folder_variables"].texts();
  for (const auto& [name, value] : borrower.caller.environment) {
    if (matches_any(of_versions, name)) borrower.found.variables[name] = value;
    if (!matches_any(of_folders, name) || name.starts_with("XDG_") || name.starts_with("GIT_")) continue;
    Strings folders = split(value, ':');
    std::erase_if(folders, [&](const std::string& folder) {
      return !borrower.found.shows(folder) || !borrower.found.shows(borrower.disk.follow(folder).real);
    });
    // An empty entry of MANPATH stands for the system's own.
    if (name == "MANPATH" && !folders.empty()) folders.emplace_back();
    if (!folders.empty()) borrower.found.variables.emplace(name, join(folders, ":"));
  }
}

Toolchain search(const Caller& caller, const ToolchainRequest& request, DiskView& disk) {
  Borrower borrower(caller, request, disk);
  PackageFinder packages(borrower);
  // A home folder may be reached through a symlink, as where /home leads to /var/home.
  if (request.private_home == borrower.home) borrower.repeat_links(disk.follow(caller.folders.home));
  if (request.host_image) {
    borrow_system(borrower);
    borrow_path(borrower, packages);
    carry_version_choices(borrower, packages);
    carry_pnpm_store(borrower, packages);
  }
  if (request.fenced) {
    carry_git_settings(borrower, packages);
    carry_terminal_description(borrower);
    carry_authorities(borrower);
    note_npm_registries(borrower);
    if (request.ssh_agent) carry_ssh_settings(borrower);
  }
  if (request.host_image) pass_variables(borrower);
  std::erase_if(borrower.found.links,
                [&](const auto& link) { return is_under_any(link.first, borrower.found.mounts); });
  disk.finish();
  return std::move(borrower.found);
}

// Equal for two requests only if the same disk gives them the same toolchain. Shells change the variables left out
// with each command.
std::string request_key(const Caller& caller, const ToolchainRequest& request) {
  wire::Encoder key;
  for (const auto& [name, value] : caller.environment) {
    if (!contains(std::array{"_", "PWD", "OLDPWD", "SHLVL"}, name)) key.put(Strings{name, value});
  }
  key.put(Strings{caller.workspace, caller.folder, request.private_home,
                  cat(int{request.host_image}, int{request.fenced}, int{request.ssh_agent})});
  for (const Strings* paths : {&request.writable, &request.hidden, &request.off_limits}) key.put(*paths);
  return key.take();
}

}  // namespace

bool Toolchain::shows(const std::string& path) const {
  return path.starts_with('/') && (is_under_any(path, mounts) || is_under_any(path, links));
}

Toolchain find_toolchain(const Caller& caller, const ToolchainRequest& request) {
  constexpr std::size_t most_kept = 32;
  using Search = std::pair<DiskView, Toolchain>;
  static std::mutex mutex;
  static std::map<std::string, std::shared_ptr<const Search>> kept;
  const std::string key = sha256_hex(request_key(caller, request));
  std::unique_lock lock(mutex);
  const std::shared_ptr<const Search> known = kept.contains(key) ? kept.at(key) : nullptr;
  lock.unlock();
  if (known && known->first.is_current()) return known->second;
  const auto fresh = std::make_shared<Search>();
  fresh->second = search(caller, request, fresh->first);
  lock.lock();
  if (kept.size() >= most_kept) kept.clear();
  kept[key] = fresh;
  return fresh->second;
}

}  // namespace keepup
