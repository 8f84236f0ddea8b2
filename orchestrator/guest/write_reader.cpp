#include "guest/write_reader.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/files.h"
#include "base/path.h"
#include "base/scope_exit.h"

namespace keepup::guest {
namespace {

class Arguments {
 public:
  Arguments(const seccomp_data& data, HeldThread& caller) : data_(data), caller_(caller) {}

  std::uint64_t operator[](int index) const { return index < 0 ? 0 : data_.args[index]; }
  int integer(int index) const { return static_cast<int>((*this)[index]); }

  // Empty when the path cannot be read.
  std::string path(int folder, int path) const {
    const auto text = (*this)[path] == 0 ? std::optional<std::string>("") : caller_.read_text((*this)[path], PATH_MAX);
    const int base = folder < 0 ? AT_FDCWD : integer(folder);
    return !text || (text->empty() && base == AT_FDCWD) ? "" : caller_.reach(base, *text);
  }

 private:
  const seccomp_data& data_;
  HeldThread& caller_;
};

// True if there were any.
bool drop_trailing_slashes(std::string& path) {
  const std::size_t length = path.size();
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path.size() < length;
}

// A trailing slash says that the name is a folder. Gives the answer for a call that is bound to fail because it is not.
std::optional<wire::CallResult> check_slash(const Call& call, const std::string& path, const std::string& old_path) {
  if (call.action == Action::mkdir) return std::nullopt;
  if (call.action != Action::rename && call.action != Action::unlink && call.action != Action::rmdir) {
    return call.follows && call.action != Action::open && best_effort::is_folder(path) ? std::nullopt
                                                                                       : std::optional(proceed);
  }
  // On a read-only mount the kernel would fail these calls with EROFS before it looked, so the error is found here.
  if (!best_effort::is_folder(parent_of(path))) return proceed;
  const auto found = best_effort::file_info(call.action == Action::rename ? old_path : path);
  if (found && found->is_folder()) return std::nullopt;
  const int error = found ? ENOTDIR : errno;
  const bool too_long = found && !best_effort::file_info(path) && errno == ENAMETOOLONG;
  return wire::CallResult{.error = too_long ? ENAMETOOLONG : error};
}

// The absolute path with every symlink resolved, the last only if the call would follow it. Empty when the call would
// fail even if it were allowed.
std::string resolve(std::string path, bool follows) {
  constexpr int most_links = 40;
  for (int links = 0; links < most_links; ++links) {
    const std::string name = base_name(path);
    if (name == "." || name == "..") return follows ? best_effort::real_path(path).value_or("") : "";
    const auto target = follows ? best_effort::read_link(path) : std::nullopt;
    if (!target) {
      if (const auto folder = best_effort::real_path(parent_of(path))) return child_of(*folder, name);
      // The folder may exist on the host without being mounted. Only a plain path can be placed without it.
      const std::string guess = errno == ENOENT ? best_effort::real_path_so_far(path) : "";
      return guess.empty() || best_effort::exists(parent_of(guess)) ? "" : guess;
    }
    path = target->starts_with('/') ? *target : child_of(parent_of(path), *target);
  }
  return {};
}

bool read_times(const Call& call, std::uint64_t address, HeldThread& caller, std::vector<std::int64_t>& numbers) {
  numbers = {0, UTIME_NOW, 0, UTIME_NOW};
  if (address == 0) return true;
  if (!caller.read(address, numbers.data(), numbers.size() * sizeof numbers[0])) return false;
  if (call.action != Action::old_times) return true;
  for (const std::size_t microseconds : {1U, 3U})
    numbers[microseconds] = std::clamp<std::int64_t>(numbers[microseconds], -1, 1'000'000) * 1000;
  return true;
}

// Fills in all but the paths. False when the call cannot be described.
bool describe(wire::WriteAttempt& attempt, const Call& call, const Arguments& arguments, HeldThread& caller) {
  using wire::WriteOp;
  attempt.mode = static_cast<std::uint32_t>(arguments[call.value]) & 07777U;
  switch (call.action) {
    case Action::open:
    case Action::creat:
    case Action::mkdir:
      attempt.op = call.action == Action::mkdir ? WriteOp::mkdir : WriteOp::open;
      attempt.mode &= ~caller.umask();
      return true;
    case Action::truncate:
      attempt.op = WriteOp::truncate;
      attempt.numbers = {static_cast<std::int64_t>(arguments[call.value])};
      return true;
    case Action::unlink:
    case Action::rmdir:
      attempt.op =
          call.action == Action::rmdir || (attempt.flags & AT_REMOVEDIR) != 0 ? WriteOp::rmdir : WriteOp::unlink;
      return true;
    case Action::rename:
    case Action::link:
      attempt.op = call.action == Action::rename ? WriteOp::rename : WriteOp::link;
      return !attempt.source.empty();
    case Action::symlink:
      attempt.op = WriteOp::symlink;
      attempt.source = caller.read_text(arguments[call.value], PATH_MAX).value_or("");
      return !attempt.source.empty();
    case Action::chmod:
      attempt.op = WriteOp::chmod;
      return true;
    case Action::chown:
      attempt.op = WriteOp::chown;
      attempt.numbers = {arguments.integer(call.value), arguments.integer(call.value + 1)};
      return true;
    case Action::times:
    case Action::old_times:
      attempt.op = WriteOp::times;
      return read_times(call, arguments[call.value], caller, attempt.numbers);
    default:
      return false;
  }
}

bool follows_last_link(const Call& call, int flags) {
  if (call.action != Action::open)
    return call.follows && (call.action == Action::creat || (flags & AT_SYMLINK_NOFOLLOW) == 0);
  return (flags & O_NOFOLLOW) == 0 && (flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL);
}

bool is_read_only(const std::string& path) {
  struct statvfs filesystem {};
  return statvfs(path.c_str(), &filesystem) == 0 && (filesystem.f_flag & ST_RDONLY) != 0;
}

// True when a missing folder may exist on the host without being mounted. tar and `mkdir -p` try missing folders all
// the time, so one that the command could make itself does not count, except in the private /tmp and home folder.
bool may_be_unmounted(std::string folder, const std::string& home, HeldThread& caller) {
  int error = ENOENT;
  while (error == ENOENT && folder.size() > 1) error = caller.write_error(folder = parent_of(folder));
  if (error != 0) return true;
  const auto nearest = best_effort::file_info(cat(folder, "/."));
  const auto holds_it = [&](const std::string& top) {
    return nearest->device == best_effort::file_info(top).value_or(*nearest).device;
  };
  return !nearest || holds_it("/tmp") || holds_it(home);
}

}  // namespace

WriteReader::WriteReader(const wire::Setup& setup, WriteTally& tally) : tally_(tally), home_(setup.home_folder) {
  for (const std::string& point : setup.mount_points) mount_names_.insert(base_name(point));
}

// This runs for every write, so the usual case costs one system call.
bool WriteReader::meets_fence(const std::string& reached, bool follows, HeldThread& caller) {
  if (reached.starts_with("/dev/")) return false;
  if (follows) {
    const int error = caller.write_error(reached);
    if (error != ENOENT) return error == EROFS || error == EACCES;
    if (best_effort::read_link(reached)) return true;
  } else if (mount_names_.contains(std::string_view(reached).substr(reached.rfind('/') + 1)) && is_read_only(reached)) {
    return true;
  }
  std::string folder = parent_of(reached);
  if (folder == open_folder_) return false;
  const int error = caller.write_error(folder);
  if (error == ENOENT) return may_be_unmounted(folder, home_, caller);
  if (error == 0 && !has_text(folder, "/fd/")) open_folder_ = std::move(folder);
  return error == EROFS || error == EACCES;
}

std::variant<wire::CallResult, wire::WriteAttempt> WriteReader::read(const Call& call, const seccomp_data& data,
                                                                     HeldThread& caller) {
  // Opening a file cannot change where a folder's name leads. Any other call might.
  if (call.action != Action::open) forget_folder();
  if (call.action == Action::chdir) return proceed;
  const ScopeExit afterwards([&] {
    if (call.action != Action::open) forget_folder();
  });
  const Arguments arguments(data, caller);
  const int flags = call.action == Action::creat ? O_CREAT | O_WRONLY | O_TRUNC : arguments.integer(call.flags);
  std::string path = arguments.path(call.folder, call.path);
  std::string old_path = call.old_path < 0 ? "" : arguments.path(call.old_folder, call.old_path);
  if (path.empty()) return proceed;
  const bool old_slash = drop_trailing_slashes(old_path);
  const bool slash = drop_trailing_slashes(path) || old_slash;

  const bool follows = follows_last_link(call, flags) || arguments[call.path] == 0;
  tally_.add_call(call, flags, path, old_path, follows, caller);
  if (!meets_fence(path, follows, caller) &&
      (call.action != Action::rename || old_path.empty() || !meets_fence(old_path, false, caller)))
    return proceed;

  if (const auto verdict = slash ? check_slash(call, path, old_path) : std::nullopt) return *verdict;

  wire::WriteAttempt attempt{.path = resolve(path, follows), .flags = flags};
  if (attempt.path.empty() || (call.action == Action::open && (flags & O_PATH) != 0)) return proceed;
  if (call.action == Action::mkdir && best_effort::file_info(attempt.path)) return proceed;
  // A symlink may lead to a file that the call creates.
  if (follows) tally_.add_call(call, flags, attempt.path, "", true, caller);
  // Told that extended attributes and O_TMPFILE are unsupported, programs fall back to chmod and to a named file.
  if (call.action == Action::xattr || (call.action == Action::open && (flags & O_TMPFILE) == O_TMPFILE)) {
    return is_read_only(attempt.path) ? wire::CallResult{.error = EOPNOTSUPP} : proceed;
  }
  if (!old_path.empty())
    attempt.source = resolve(old_path, call.action == Action::link && (flags & AT_SYMLINK_FOLLOW) != 0);
  if (!describe(attempt, call, arguments, caller)) return proceed;
  attempt.program = caller.program();
  return attempt;
}

}  // namespace keepup::guest
