#include "host/packages.h"

#include <filesystem>
#include <utility>

#include "base/path.h"
#include "host/program_file.h"

namespace keepup {
namespace {

constexpr std::size_t most_programs = 20'000;

// What the distribution installed needs nothing from elsewhere, so only its symlinks are looked at.
bool is_distributions(const std::string& real) {
  return (is_within(real, "/usr") && !is_within(real, "/usr/local")) || real.starts_with("/lib") ||
         is_within(real, "/bin") || is_within(real, "/sbin");
}

bool is_program(const FileInfo& info) { return info.is_regular() && (info.mode & 0111U) != 0; }

// The top of the package that has this folder of programs or libraries.
std::string prefix_of(const std::string& folder) {
  constexpr std::array parts{"bin", "sbin", "libexec", "shims", "condabin", "lib", "lib64"};
  return contains(parts, base_name(folder)) ? parent_of(folder) : folder;
}

}  // namespace

PackageFinder::PackageFinder(Borrower& borrower)
    : borrower_(borrower),
      disk_(borrower.disk),
      library_folders_(split(variable(borrower.caller.environment, "LD_LIBRARY_PATH"), ':')) {
  for (const std::string& name : disk_.list("/etc/ld.so.conf.d")) {
    for (const std::string& line : split(disk_.read(child_of("/etc/ld.so.conf.d", name)), '\n'))
      library_folders_.emplace_back(trim(line));
  }
  std::erase_if(library_folders_, [](const std::string& folder) {
    return !folder.starts_with('/') || is_within(folder, "/usr") || is_distributions(folder);
  });
}

std::string PackageFinder::folder_with(const std::string& name) const {
  const auto found = folders_.find(name);
  return found == folders_.end() ? "" : found->second;
}

void PackageFinder::add_programs_in(const std::string& folder) {
  const DiskView::Route route = disk_.follow(folder);
  if (route.real.empty() || !visited_.insert(route.real).second) return;
  const bool is_sandbox_controlled = borrower_.is_sandbox_controlled(route);
  if (!is_sandbox_controlled) {
    add_package_of(route.real);
    borrower_.mount(route.real);
    borrower_.repeat_links(route);
  }
  disk_.watch(route.real);
  disk_.settle(route.real);
  const bool only_links = is_distributions(route.real) || borrower_.is_writable(route.real);
  std::error_code ignored;
  std::size_t count = 0;
  for (std::filesystem::directory_iterator entry(route.real, ignored), end; entry != end && ++count <= most_programs;
       entry.increment(ignored)) {
    const std::string name = entry->path().filename();
    if (!is_sandbox_controlled) folders_.emplace(name, route.real);
    if (!only_links || entry->is_symlink(ignored))
      add_program(child_of(is_sandbox_controlled ? folder : route.real, name));
  }
}

void PackageFinder::add_program(const std::string& path) {
  const DiskView::Route route = disk_.follow(path);
  if (route.real.empty() || !is_program(disk_.info(route.real))) return;
  if (borrower_.is_sandbox_controlled(route)) return add_sandbox_controlled(route);
  if (!is_distributions(route.real) && visited_.insert(route.real).second) {
    add_package_of(parent_of(route.real));
    if (borrower_.mount(route.real)) add_needs(route.real);
  }
  if (borrower_.found.shows(route.real)) borrower_.repeat_links(route);
}

// Handles a program that is reached through a symlink that a sandbox could have made. Only a recognised toolchain is
// mounted for it, or a sandbox could link to any path and read it on its next run.
void PackageFinder::add_sandbox_controlled(const DiskView::Route& route) {
  const std::string prefix = parent_of(parent_of(route.real));
  if (!borrower_.is_writable(route.real) && !borrower_.found.shows(route.real)) {
    if (base_name(parent_of(route.real)) != "bin" || !has_marker(prefix, "toolchain_markers") ||
        disk_.info(child_of(prefix, ".git")).mode != 0 || whole_package_of(prefix) != prefix ||
        !borrower_.mount(prefix))
      return;
    add_needs(route.real);
  }
  // A symlink is recreated inside only if it leads towards the program.
  DiskView::Route useful = route;
  std::erase_if(useful.links, [&](const auto& link) {
    return is_within(link.first, "/proc") || !is_within(route.real, disk_.follow(link.first).real);
  });
  borrower_.repeat_links(useful);
}

bool PackageFinder::has_marker(const std::string& folder, std::string_view list) {
  return std::ranges::any_of(borrower_.recipe[list].items(), [&](const yaml::Node* marker) {
    const std::string path = child_of(folder, marker->text());
    if (!contains(marker->text(), '*')) return disk_.info(path).mode != 0;
    const std::string versioned = parent_of(path);
    return std::ranges::any_of(best_effort::list_folder(parent_of(versioned)), [&](const std::string& name) {
      return glob_match(base_name(versioned), name) &&
             disk_.info(cat(parent_of(versioned), '/', name, '/', base_name(path))).mode != 0;
    });
  });
}

// The folder at or above this one that holds nothing but installed software, if there is one.
std::string PackageFinder::whole_package_of(const std::string& folder) {
  for (const yaml::Node* store : borrower_.recipe["stores"].items()) {
    if (is_within(folder, store->text())) return store->text();
  }
  // npm's packages share their dependencies.
  if (const std::size_t at = folder.find("/node_modules/"); at != std::string::npos)
    return folder.substr(0, folder.find('/', at + 1));
  std::string prefix = prefix_of(folder);
  // ~/.local has the shape of a package, and holds every program's data.
  if (borrower_.is_shared_folder(prefix) || base_name(prefix) == ".local") return {};
  if (has_marker(prefix, "toolchain_markers") || has_marker(prefix, "package_markers")) return prefix;
  if (!is_beneath(prefix, "/opt")) return {};
  return disk_.info(child_of(prefix, ".git")).mode == 0 && disk_.info(prefix).owner == 0 ? prefix : "";
}

void PackageFinder::add_package_of(const std::string& folder) {
  if (!packaged_.insert(folder).second || is_under_any(prefix_of(folder), borrower_.found.mounts)) return;
  if (const std::string whole = whole_package_of(folder); !whole.empty() && borrower_.mount(whole))
    return borrower_.mask(whole, "masked_in_packages");
  const std::string prefix = prefix_of(folder);
  if (borrower_.is_shared_folder(prefix)) return;
  for (const yaml::Node* part : borrower_.recipe["package_parts"].items()) {
    const std::string path = child_of(prefix, part->text());
    if (base_name(prefix) == ".local" && part->text() == "share") continue;
    // A part that is a symlink out of the package is skipped, since it could expose any folder.
    if (is_beneath(disk_.follow(path).real, prefix)) borrower_.mount_route(path);
  }
}

void PackageFinder::add_needs(const std::string& real) {
  const ProgramNeeds needs = needs_of(real, borrower_.caller.folders.home);
  if (needs.interpreter.starts_with('/')) add_program(needs.interpreter);
  for (const std::string& path : needs.mentioned) {
    if (visited_.insert(cat("named ", path)).second) add_program(path);
  }
  for (const std::string& name : needs.libraries) add_library(name, needs.library_folders);
}

void PackageFinder::add_library(const std::string& name, const Strings& own_folders) {
  Strings places = name.starts_with('/') ? Strings{name} : Strings{};
  for (const Strings* folders : {&own_folders, &std::as_const(library_folders_)}) {
    for (const std::string& folder : *folders) places.push_back(child_of(folder, name));
  }
  for (const std::string& path : places) {
    if (!path.starts_with('/') || !visited_.insert(cat("library ", path)).second) continue;
    const DiskView::Route route = disk_.follow(path);
    if (route.real.empty() || is_distributions(route.real) || borrower_.is_sandbox_controlled(route)) continue;
    add_package_of(parent_of(route.real));
    if (!borrower_.mount_route(path).empty() && visited_.insert(route.real).second) add_needs(route.real);
  }
}

}  // namespace keepup
