#include "guest/calls.h"

#include <array>

namespace keepup::guest {

std::span<const Call> watched_calls() {
  static constexpr auto calls = std::to_array<Call>({
      {.name = "execve", .action = Action::exec, .path = 0, .value = 1},
      {.name = "execveat", .action = Action::exec, .folder = 0, .path = 1, .value = 2},
      {.name = "open", .action = Action::open, .path = 0, .value = 2, .flags = 1, .follows = true},
      {.name = "openat", .action = Action::open, .folder = 0, .path = 1, .value = 3, .flags = 2, .follows = true},
      {.name = "openat2", .action = Action::open_how, .folder = 0, .path = 1, .value = 2},
      {.name = "creat", .action = Action::creat, .path = 0, .value = 1, .follows = true},
      {.name = "truncate", .action = Action::truncate, .path = 0, .value = 1, .follows = true},
      {.name = "mkdir", .action = Action::mkdir, .path = 0, .value = 1},
      {.name = "mkdirat", .action = Action::mkdir, .folder = 0, .path = 1, .value = 2},
      {.name = "mknod", .action = Action::mknod, .path = 0},
      {.name = "mknodat", .action = Action::mknod, .folder = 0, .path = 1},
      {.name = "unlink", .action = Action::unlink, .path = 0},
      {.name = "unlinkat", .action = Action::unlink, .folder = 0, .path = 1, .flags = 2},
      {.name = "rmdir", .action = Action::rmdir, .path = 0},
      {.name = "rename", .action = Action::rename, .path = 1, .old_path = 0},
      {.name = "renameat", .action = Action::rename, .folder = 2, .path = 3, .old_folder = 0, .old_path = 1},
      {.name = "renameat2",
       .action = Action::rename,
       .folder = 2,
       .path = 3,
       .flags = 4,
       .old_folder = 0,
       .old_path = 1},
      {.name = "link", .action = Action::link, .path = 1, .old_path = 0},
      {.name = "linkat", .action = Action::link, .folder = 2, .path = 3, .flags = 4, .old_folder = 0, .old_path = 1},
      {.name = "symlink", .action = Action::symlink, .path = 1, .value = 0},
      {.name = "symlinkat", .action = Action::symlink, .folder = 1, .path = 2, .value = 0},
      {.name = "chmod", .action = Action::chmod, .path = 0, .value = 1, .follows = true},
      {.name = "fchmod", .action = Action::chmod, .folder = 0, .value = 1},
      {.name = "fchmodat", .action = Action::chmod, .folder = 0, .path = 1, .value = 2, .follows = true},
      {.name = "fchmodat2", .action = Action::chmod, .folder = 0, .path = 1, .value = 2, .flags = 3, .follows = true},
      {.name = "chown", .action = Action::chown, .path = 0, .value = 1, .follows = true},
      {.name = "lchown", .action = Action::chown, .path = 0, .value = 1},
      {.name = "fchownat", .action = Action::chown, .folder = 0, .path = 1, .value = 2, .flags = 4, .follows = true},
      {.name = "utimensat", .action = Action::times, .folder = 0, .path = 1, .value = 2, .flags = 3, .follows = true},
      {.name = "utimes", .action = Action::old_times, .path = 0, .value = 1, .follows = true},
      {.name = "chdir", .action = Action::chdir, .path = 0},
      {.name = "fchdir", .action = Action::chdir, .path = 0},
      {.name = "setxattr", .action = Action::xattr, .path = 0, .follows = true},
      {.name = "lsetxattr", .action = Action::xattr, .path = 0},
      {.name = "removexattr", .action = Action::xattr, .path = 0, .follows = true},
  });
  return calls;
}

const Call& call_named(std::string_view name) { return *std::ranges::find(watched_calls(), name, &Call::name); }

CallTable::CallTable(const std::vector<wire::CallNumber>& numbers) {
  for (const wire::CallNumber& entry : numbers) numbers_[{entry.architecture, entry.number}] = entry;
}

const Call* CallTable::find(const seccomp_data& data) const {
  const auto found = numbers_.find({data.arch, data.nr});
  return found != numbers_.end() && found->second.is_native ? &watched_calls()[found->second.call] : nullptr;
}

bool CallTable::is_exec(const seccomp_data& data) const {
  const auto found = numbers_.find({data.arch, data.nr});
  return found != numbers_.end() && watched_calls()[found->second.call].action == Action::exec;
}

}  // namespace keepup::guest
