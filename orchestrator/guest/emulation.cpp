#include "guest/emulation.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>

#include "base/files.h"

namespace keepup::guest {
namespace {

Emulated set_folder_mode(const Call& call, const seccomp_data& data, HeldThread& caller) {
  const auto text = call.path < 0 ? std::optional<std::string>("") : caller.read_text(data.args[call.path], PATH_MAX);
  if (!text) return {EPERM};
  const int flags = call.flags < 0 ? 0 : static_cast<int>(data.args[call.flags]);
  if (text->empty() && call.path >= 0 && (flags & AT_EMPTY_PATH) == 0) return {ENOENT};
  const std::string path = caller.reach(call.folder < 0 ? AT_FDCWD : static_cast<int>(data.args[call.folder]), *text);
  const int no_follow = (flags & AT_SYMLINK_NOFOLLOW) != 0 && !text->empty() ? O_NOFOLLOW : 0;
  const Fd folder(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC | no_follow));
  if (!folder) return {errno == ENOTDIR ? EPERM : errno};
  if (chmod(proc_path(folder.get()).c_str(), static_cast<mode_t>(data.args[call.value])) == 0)
    return {.written = best_effort::file_info(folder.get(), "")};
  return {.error = errno, .blocked = errno == EROFS ? &call : nullptr, .blocked_data = data};
}

// A file in /proc is not handed over: opened by the guest, it could be the guest's own memory. Nor is a FIFO, since
// opening one has to wait, which the guest cannot.
bool can_hand_over(const Fd& file) {
  struct statfs filesystem {};
  const auto info = best_effort::file_info(file.get(), "");
  return info && !S_ISFIFO(info->mode) && fstatfs(file.get(), &filesystem) == 0 &&
         filesystem.f_type != PROC_SUPER_MAGIC;
}

// What cannot be done faithfully gets ENOSYS, as on an old kernel.
Emulated open_with_how(const seccomp_data& data, HeldThread& caller) {
  open_how asked{};
  const auto path = caller.read_text(data.args[1], PATH_MAX);
  if (data.args[3] != sizeof asked) return {data.args[3] < sizeof asked ? EINVAL : E2BIG};
  if (!path || !caller.read(data.args[2], &asked, sizeof asked)) return {ENOSYS};
  if ((asked.mode & (S_ISUID | S_ISGID)) != 0) return {EPERM};
  const bool in_root = (asked.resolve & RESOLVE_IN_ROOT) != 0;
  const int folder = path->starts_with('/') && !in_root ? AT_FDCWD : static_cast<int>(data.args[0]);
  const Fd base(open(caller.reach(folder, "").c_str(), O_PATH | O_CLOEXEC));
  if (!base) return {EBADF};

  // The kernel will not pass an O_PATH descriptor to another process, so the caller gets one for reading.
  open_how how = asked;
  how.flags = (how.flags & ~std::uint64_t{O_PATH}) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
  how.resolve |= RESOLVE_NO_MAGICLINKS;
  if (how.mode != 0) how.mode &= ~caller.umask();
  const mode_t own_mask = umask(0);
  Fd file(static_cast<int>(syscall(SYS_openat2, base.get(), path->c_str(), &how, sizeof how)));
  const int error = errno;
  umask(own_mask);

  Emulated result{.close_on_exec = (asked.flags & O_CLOEXEC) != 0};
  if (file) {
    if (!can_hand_over(file)) return {ENOSYS};
    if ((asked.flags & O_NONBLOCK) == 0) set_blocking(file.get(), true);
    if ((asked.flags & (O_ACCMODE | O_CREAT | O_TRUNC)) != 0) result.written = best_effort::file_info(file.get(), "");
    result.file = std::move(file);
    return result;
  }
  const bool refuses_links = (asked.resolve & (RESOLVE_NO_SYMLINKS | RESOLVE_NO_MAGICLINKS)) != 0;
  if (error == ELOOP && !refuses_links && (asked.flags & O_NOFOLLOW) == 0) return {ENOSYS};
  result.error = error;
  if (error != EROFS || in_root) return result;
  result.blocked = &call_named("openat");
  result.blocked_data = data;
  result.blocked_data.args[2] = asked.flags;
  result.blocked_data.args[3] = asked.mode;
  return result;
}

}  // namespace

std::optional<Emulated> emulate(const Call& call, const seccomp_data& data, HeldThread& caller) {
  if (call.action == Action::open_how) return open_with_how(data, caller);
  if (call.action == Action::chmod && (data.args[call.value] & S_ISGID) != 0)
    return set_folder_mode(call, data, caller);
  return std::nullopt;
}

}  // namespace keepup::guest
