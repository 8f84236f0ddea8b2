#include "writes/file_ops.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "base/path.h"
#include "base/random.h"

namespace keepup {
namespace {

using wire::WriteOp;

constexpr mode_t set_id_bits = S_ISUID | S_ISGID;

void check(long result) {
  if (result < 0) throw FileFailure{errno};
}

Fd checked(long descriptor) {
  check(descriptor);
  return Fd(static_cast<int>(descriptor));
}

// glibc would change the groups of every thread, so this is a plain system call.
void set_thread_groups(const std::vector<gid_t>& groups) { syscall(SYS_setgroups, groups.size(), groups.data()); }

bool set_thread_capabilities(bool effective) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, 2> sets{};
  syscall(SYS_capget, &header, sets.data());
  for (auto& set : sets) set.effective = effective ? set.permitted : 0;
  return syscall(SYS_capset, &header, sets.data()) == 0;
}

Fd open_folder(int base, const std::string& path, std::uint64_t resolve) {
  const open_how how{.flags = O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = resolve | RESOLVE_NO_SYMLINKS};
  return checked(syscall(SYS_openat2, base, path.c_str(), &how, sizeof how));
}

FileInfo info_of(const Fd& fd) {
  const auto info = best_effort::file_info(fd.get(), "");
  if (!info) throw FileFailure{errno};
  return *info;
}

// A handle on the very file that was checked, whatever happens to its name afterwards.
Fd pin(const Place& place, const std::function<bool(const FileInfo&)>& may_share) {
  Fd handle = checked(openat(place.folder.get(), place.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  const FileInfo info = info_of(handle);
  if (!info.is_folder() && info.links > 1 && !may_share(info)) throw FileFailure{EACCES};
  return handle;
}

Fd reopen_regular(const Fd& handle, int flags) {
  const FileInfo info = info_of(handle);
  if (!info.is_regular()) throw FileFailure{info.is_folder() ? EISDIR : info.is_symlink() ? ELOOP : EROFS};
  // Through a shared mapping, a setuid or setgid file could be rewritten without the kernel clearing that bit.
  if ((info.mode & set_id_bits) != 0) throw FileFailure{EPERM};
  return checked(open(proc_path(handle.get()).c_str(), flags | O_CLOEXEC));
}

Fd open_file(const wire::WriteAttempt& attempt, const Place& place,
             const std::function<bool(const FileInfo&)>& may_share) {
  const int flags = attempt.flags & (O_ACCMODE | O_APPEND | O_TRUNC | O_NONBLOCK | O_SYNC | O_DSYNC | O_DIRECT);
  if ((attempt.flags & O_CREAT) != 0) {
    Fd created(openat(place.folder.get(), place.name.c_str(), flags | O_CREAT | O_EXCL | O_CLOEXEC, attempt.mode));
    if (created) return created;
    if (errno != EEXIST || (attempt.flags & O_EXCL) != 0) throw FileFailure{errno};
  }
  return reopen_regular(pin(place, may_share), flags);
}

void change_attributes(const wire::WriteAttempt& attempt, const Fd& handle) {
  const std::vector<std::int64_t>& numbers = attempt.numbers;
  const std::string path = proc_path(handle.get());
  if (attempt.op == WriteOp::chmod) {
    if (info_of(handle).is_symlink()) throw FileFailure{EOPNOTSUPP};
    if ((attempt.mode & S_ISGID) != 0 && !info_of(handle).is_folder()) throw FileFailure{EPERM};
    check(chmod(path.c_str(), attempt.mode));
  } else if (attempt.op == WriteOp::chown && numbers.size() == 2) {
    check(fchownat(handle.get(), "", static_cast<uid_t>(numbers[0]), static_cast<gid_t>(numbers[1]), AT_EMPTY_PATH));
  } else if (attempt.op == WriteOp::times && numbers.size() == 4) {
    const std::array<timespec, 2> times{{{numbers[0], numbers[1]}, {numbers[2], numbers[3]}}};
    check(utimensat(AT_FDCWD, path.c_str(), times.data(), 0));
  } else if (attempt.op == WriteOp::truncate && numbers.size() == 1) {
    check(ftruncate(reopen_regular(handle, O_WRONLY).get(), numbers[0]));
  } else {
    throw FileFailure{EINVAL};
  }
}

}  // namespace

ActingAs::ActingAs(const Identity& user) : switched_(geteuid() == 0) {
  if (!switched_) return;
  groups_.resize(static_cast<std::size_t>(std::max(getgroups(0, nullptr), 0)));
  groups_.resize(static_cast<std::size_t>(std::max(getgroups(static_cast<int>(groups_.size()), groups_.data()), 0)));
  set_thread_groups(user.groups);
  setfsgid(user.gid);
  setfsuid(user.uid);
  if (static_cast<uid_t>(setfsuid(user.uid)) != user.uid || !set_thread_capabilities(false)) throw FileFailure{EPERM};
}

ActingAs::~ActingAs() {
  if (!switched_) return;
  set_thread_capabilities(true);
  setfsuid(0);
  setfsgid(getegid());
  set_thread_groups(groups_);
}

std::optional<FileInfo> Place::info() const {
  auto found = best_effort::file_info(folder.get(), name);
  if (!found && errno != ENOENT) throw FileFailure{errno};
  return found;
}

bool Place::same_folder(const Place& other) const { return info_of(folder).same_file(info_of(other.folder)); }

Place locate(const SandboxPlan& plan, const GuestPath& path) {
  const Mount& mount = *plan.fence.mount_at(path);
  if (!mount.file.is_folder()) {
    if (path != mount.guest_path) throw FileFailure{ENOTDIR};
    return {open_folder(AT_FDCWD, parent_of(mount.host_path), 0), base_name(path.str())};
  }
  Fd root = open_folder(AT_FDCWD, mount.host_path, 0);
  if (!info_of(root).same_file(mount.file)) throw FileFailure{ESTALE};
  if (path == mount.guest_path) return {std::move(root), "."};
  const ActingAs user(plan.host.user);
  return {open_folder(root.get(), relative_to(path.parent().str(), mount.guest_path.str()), RESOLVE_BENEATH),
          base_name(path.str())};
}

void check_possible(const wire::WriteAttempt& attempt, const Place& place, const Place& source) {
  const WriteOp op = attempt.op;
  if (source.folder && !source.info()) throw FileFailure{ENOENT};
  const auto found = place.info();
  const bool creates = op == WriteOp::open && (attempt.flags & O_CREAT) != 0;
  const bool must_be_new = op == WriteOp::mkdir || op == WriteOp::link || op == WriteOp::symlink ||
                           (creates && (attempt.flags & O_EXCL) != 0) ||
                           (op == WriteOp::rename && (attempt.flags & RENAME_NOREPLACE) != 0);
  if (!found) {
    if (!must_be_new && !creates && op != WriteOp::rename) throw FileFailure{ENOENT};
    return;
  }
  if (must_be_new) throw FileFailure{EEXIST};
  if (op == WriteOp::unlink || op == WriteOp::rmdir) check(faccessat(place.folder.get(), ".", W_OK, AT_EACCESS));
  if (op == WriteOp::rmdir && found->is_folder() &&
      !best_effort::list_folder(child_of(proc_path(place.folder.get()), place.name)).empty())
    throw FileFailure{ENOTEMPTY};
  if (found->is_folder() && (op == WriteOp::open || op == WriteOp::truncate || op == WriteOp::unlink))
    throw FileFailure{EISDIR};
  if (!found->is_folder() && (op == WriteOp::rmdir || (op == WriteOp::open && (attempt.flags & O_DIRECTORY) != 0)))
    throw FileFailure{ENOTDIR};
}

Fd perform(const wire::WriteAttempt& attempt, const Place& place, const Place& source,
           const std::function<bool(const FileInfo&)>& may_share) {
  const int folder = place.folder.get();
  const char* name = place.name.c_str();
  const bool creates = attempt.op == WriteOp::open && (attempt.flags & O_CREAT) != 0;
  if ((attempt.mode & (creates ? set_id_bits : attempt.op == WriteOp::chmod ? S_ISUID : 0U)) != 0)
    throw FileFailure{EPERM};
  switch (attempt.op) {
    case WriteOp::open:
      return open_file(attempt, place, may_share);
    case WriteOp::mkdir:
      check(mkdirat(folder, name, attempt.mode));
      break;
    case WriteOp::unlink:
    case WriteOp::rmdir:
      check(unlinkat(folder, name, attempt.op == WriteOp::rmdir ? AT_REMOVEDIR : 0));
      break;
    case WriteOp::rename:
      if ((attempt.flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE)) != 0) throw FileFailure{EINVAL};
      check(renameat2(source.folder.get(), source.name.c_str(), folder, name, static_cast<unsigned>(attempt.flags)));
      break;
    case WriteOp::link:
      check(linkat(source.folder.get(), source.name.c_str(), folder, name, 0));
      break;
    case WriteOp::symlink:
      check(symlinkat(attempt.source.c_str(), folder, name));
      break;
    default:
      change_attributes(attempt, pin(place, may_share));
  }
  return {};
}

std::string read_at(const Place& place) {
  const Fd handle(openat(place.folder.get(), place.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  try {
    return handle ? read_file(proc_path(handle.get())).value_or("") : "";
  } catch (const Error&) {
    throw FileFailure{EINVAL};
  }
}

void replace_at(const Place& place, mode_t mode, const std::string& content) {
  const int folder = place.folder.get();
  // No name of this shape is one of git's ordinary files, so the sandbox cannot open it.
  const std::string temporary = cat(".keepup-", random_hex(8));
  const Fd file = checked(openat(folder, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
  if (!write_all(file.get(), content) || renameat(folder, temporary.c_str(), folder, place.name.c_str()) != 0) {
    const int error = errno;
    unlinkat(folder, temporary.c_str(), 0);
    throw FileFailure{error};
  }
}

}  // namespace keepup
