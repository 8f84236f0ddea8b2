#include "backend/service_files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/tree_copy.h"

namespace keepup {
namespace {

constexpr std::uint64_t most_service_bytes = std::uint64_t{256} << 20U;
constexpr std::size_t most_service_files = 20'000;

Fd open_parent_in(const std::string& workspace, const std::string& path) {
  Fd folder = open_real_folder({AT_FDCWD, workspace});
  for (const std::string& name : split(relative_to(parent_of(path), workspace), '/'))
    folder = open_real_folder({folder.get(), name});
  return folder;
}

}  // namespace

std::vector<Bind> copy_service_files(const SandboxPlan& plan, const Image& image, const HostPath& folder) {
  std::vector<Bind> binds;
  std::uint64_t bytes = 0;
  std::size_t count = 0;
  const std::set<std::string> hidden(plan.host.hidden_paths.begin(), plan.host.hidden_paths.end());
  for (const ServiceFile& file : plan.profile.services.at(plan.service).files) {
    const auto holds_it = [&](const std::string& volume) { return is_within(file.target, volume); };
    if (file.may_be_data && std::ranges::any_of(image.volumes, holds_it)) continue;
    const std::string real = real_path(file.path).value_or("");
    if (real.empty()) throw Error(cat(file.path, " does not exist"), "create it, or correct the path");
    if (!is_beneath(real, plan.workspace) || is_under_any(real, hidden))
      throw Error(cat(file.path, " is hidden, or leads out of the workspace"), "name another file, or use --show");
    const HostPath copy = folder.child(cat("file-", binds.size()));
    copy_tree({open_parent_in(plan.workspace, real).get(), base_name(real)}, {AT_FDCWD, copy},
              [&](const std::string& path, FileInfo& info) {
                if (hidden.contains(real + path)) return false;
                if ((bytes += info.size) > most_service_bytes || ++count > most_service_files)
                  throw Error(cat("with ", file.path, ", its files are more than ", most_service_files, " or 256M"),
                              "give it fewer");
                info.mode = (info.mode & S_IFMT) | (info.is_folder() || (info.mode & S_IXUSR) != 0 ? 0755U : 0644U);
                return true;
              });
    const FileInfo copied = file_info(copy).value_or(FileInfo{});
    if (!copied.is_regular() && !copied.is_folder())
      throw Error(cat(file.path, " is neither a folder nor a regular file"), "name one of those");
    binds.push_back({copy, GuestPath(file.target)});
  }
  return binds;
}

}  // namespace keepup
