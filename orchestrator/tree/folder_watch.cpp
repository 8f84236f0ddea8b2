#include "tree/folder_watch.h"

#include <sys/inotify.h>
#include <sys/statfs.h>
#include <unistd.h>

#include <array>
#include <utility>

#include "base/path.h"
#include "base/text.h"

namespace keepup {
namespace {

// On these, inotify does not hear of what another machine, or the system beneath a virtual one, changes.
bool is_shared_filesystem(const Fd& folder) {
  // NFS, CIFS, SMB2, 9p, FUSE, Ceph and AFS. Kernel headers before 5.17 lack some of their names.
  constexpr auto types =
      std::to_array<std::uint32_t>({0x6969, 0xff534d42, 0xfe534d42, 0x01021997, 0x65735546, 0x00c36400, 0x5346414f});
  struct statfs filesystem {};
  return fstatfs(folder.get(), &filesystem) != 0 || contains(types, static_cast<std::uint32_t>(filesystem.f_type));
}

}  // namespace

void FolderWatch::start_afresh() {
  if (!events_ && !is_blind_) events_ = Fd(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  is_behind_ = false;
}

void FolderWatch::add(const Fd& folder, const std::string& key) {
  // A write through mmap raises no IN_MODIFY, only the close.
  constexpr std::uint32_t wanted = IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB;
  const int watch = events_ ? inotify_add_watch(events_.get(), proc_path(folder.get()).c_str(), wanted) : -1;
  if (watch >= 0) folders_[watch] = key;
  is_blind_ = is_blind_ || watch < 0 || is_shared_filesystem(folder);
  if (watch >= 0) return;
  // The user's editor needs watches too, so those that were taken are given back.
  events_.reset();
  folders_.clear();
}

bool FolderWatch::collect() {
  constexpr std::size_t most_hints = 200'000;
  alignas(inotify_event) std::array<char, 32768> buffer;
  bool any = false;
  for (ssize_t length = 0; events_ && (length = read(events_.get(), buffer.data(), buffer.size())) > 0; any = true) {
    for (const char* next = buffer.data(); next < buffer.data() + length;) {
      const auto* event = reinterpret_cast<const inotify_event*>(next);
      next += sizeof(inotify_event) + event->len;
      if ((event->mask & IN_IGNORED) != 0) folders_.erase(event->wd);
      if ((event->mask & (IN_Q_OVERFLOW | IN_UNMOUNT)) != 0 || hints_.size() >= most_hints) is_behind_ = true;
      const auto folder = folders_.find(event->wd);
      if (folder == folders_.end() || hints_.size() >= most_hints) continue;
      Hint& hint = hints_[event->len == 0 ? folder->second : child_of(folder->second, event->name)];
      hint.was_written |= (event->mask & (IN_MODIFY | IN_CLOSE_WRITE)) != 0;
      hint.is_new_folder |= (event->mask & IN_ISDIR) != 0 && (event->mask & (IN_CREATE | IN_MOVED_TO)) != 0;
    }
    // A writer that never pauses must not keep this reading for ever.
    if (static_cast<std::size_t>(length) < buffer.size() / 2) return true;
  }
  return any;
}

FolderWatch::Hints FolderWatch::take_hints() {
  collect();
  return std::exchange(hints_, {});
}

}  // namespace keepup
