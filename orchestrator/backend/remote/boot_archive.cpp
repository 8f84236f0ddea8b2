#include "backend/remote/boot_archive.h"

#include <sys/stat.h>

#include "base/files.h"

namespace keepup {
namespace {

bool is_in_private_folder(const SandboxPlan& plan, const HostPath& file) {
  return std::ranges::any_of(
      plan.private_folders, [&](const PrivateFolder& folder) { return same_path_inside(file).is_within(folder.path); });
}

void add_tree(TarWriter& tar, const std::string& path, const std::string& name) {
  const FileInfo info = file_info(path).value_or(FileInfo{});
  if (info.is_symlink()) tar.add_symlink(name, read_link(path).value_or("."));
  if (info.is_regular())
    tar.add_file(name, read_file(path, SIZE_MAX).value_or(""), (info.mode & S_IXUSR) != 0 ? 0755 : 0644);
  if (!info.is_folder()) return;
  tar.add_folder(name, 0755);
  for (const std::string& child : list_folder(path)) add_tree(tar, child_of(path, child), child_of(name, child));
}

}  // namespace

std::vector<Bind> boot_files(const SandboxPlan& plan) {
  std::vector<Bind> files;
  for (const HostPath& file : plan.copied_files) {
    if (!is_in_private_folder(plan, file)) files.push_back({file, same_path_inside(file)});
  }
  return files;
}

std::vector<wire::HomeEntry> private_copied_files(const SandboxPlan& plan) {
  std::vector<wire::HomeEntry> entries;
  for (const HostPath& file : plan.copied_files) {
    if (is_in_private_folder(plan, file))
      entries.push_back({.path = file,
                         .content = best_effort::read_file(file),
                         .is_executable = (plan.host.files.at(file).mode & S_IXUSR) != 0});
  }
  return entries;
}

void add_to_archive(TarWriter& tar, const std::vector<Bind>& files) {
  for (const Bind& file : files) add_tree(tar, file.host_path, file.guest_path.str().substr(1));
}

void add_guest_and_copies(TarWriter& tar, const SandboxPlan& plan) {
  add_to_archive(tar, {{HostPath(real_path_so_far(plan.host.guest_program)), GuestPath(wire::guest_program)}});
  std::set<std::string> folders;
  for (std::size_t root = 0; root < plan.copies.size(); ++root) {
    const std::string top = wire::copy_folder(root);
    folders.insert({wire::copies_folder, top});
    for (const std::string& key : plan.copies[root].covered) {
      for (std::string part = absolute_path(key, top); part != top; part = parent_of(part)) folders.insert(part);
    }
  }
  for (const std::string& folder : folders) tar.add_folder(folder.substr(1), 0755);
}

}  // namespace keepup
