#include "guest/held_thread.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstring>

namespace keepup::guest {

void HeldThread::select(pid_t thread) {
  if (thread == thread_) return;
  thread_ = thread;
  proc_ = cat("/proc/", thread);
  forget();
  proc_folder_.reset();
  descriptors_.reset();
}

std::pair<int, const char*> HeldThread::shortcut(const std::string& reached) {
  int base = AT_FDCWD;
  std::size_t skipped = 0;
  // Resolving a path through /proc is slow, so the thread's folder there is opened once and kept.
  if (reached.starts_with(proc_) && reached[proc_.size()] == '/') {
    const bool by_descriptor = reached.compare(proc_.size(), 4, "/fd/") == 0;
    skipped = proc_.size() + (by_descriptor ? 4 : 1);
    Fd& folder = by_descriptor ? descriptors_ : proc_folder_;
    if (!folder) folder = Fd(open(reached.substr(0, skipped).c_str(), O_PATH | O_CLOEXEC));
    base = folder.get();
  }
  return {base, reached.c_str() + skipped};
}

int HeldThread::write_error(const std::string& reached) {
  const auto [base, rest] = shortcut(reached);
  return faccessat(base, rest, W_OK, AT_EACCESS) == 0 ? 0 : errno;
}

std::optional<FileInfo> HeldThread::file_info(const std::string& reached) {
  const auto [base, rest] = shortcut(reached);
  return best_effort::file_info(base, rest);
}

ssize_t HeldThread::read_some(std::uint64_t address, void* into, std::size_t length) {
  // A kept descriptor reads nothing once its process has run another program.
  const ssize_t count = memory_ ? pread(memory_.get(), into, length, static_cast<off_t>(address)) : 0;
  if (count > 0) return count;
  memory_ = Fd(open(cat(proc_, "/mem").c_str(), O_RDONLY | O_CLOEXEC));
  return pread(memory_.get(), into, length, static_cast<off_t>(address));
}

bool HeldThread::read(std::uint64_t address, void* into, std::size_t length) {
  return read_some(address, into, length) == static_cast<ssize_t>(length);
}

std::optional<std::string> HeldThread::read_text(std::uint64_t address, std::size_t longest) {
  std::string text;
  while (text.size() <= longest) {
    std::array<char, 256> piece;
    const ssize_t count = read_some(address + text.size(), piece.data(), piece.size());
    if (count <= 0) break;
    const std::size_t length = strnlen(piece.data(), static_cast<std::size_t>(count));
    text.append(piece.data(), length);
    if (length < static_cast<std::size_t>(count)) return text;
  }
  return std::nullopt;
}

std::optional<Strings> HeldThread::read_argv(std::uint64_t address) {
  constexpr std::size_t most_bytes = std::size_t{4} << 20U;
  Strings argv;
  for (std::size_t bytes = 0; address != 0; address += sizeof(char*)) {
    std::uintptr_t pointer = 0;
    if (bytes > most_bytes || !read(address, &pointer, sizeof pointer)) return std::nullopt;
    if (pointer == 0) break;
    auto word = read_text(pointer, most_bytes - bytes);
    if (!word) return std::nullopt;
    bytes += word->size() + sizeof pointer;
    argv.push_back(std::move(*word));
  }
  return argv;
}

std::string HeldThread::reach(int folder, const std::string& path) const {
  for (const auto& [own, theirs] : {std::pair{"/proc/self/", "/"}, {"/proc/thread-self/", "/"}, {"/dev/fd/", "/fd/"}}) {
    if (path.starts_with(own)) return cat(proc_, theirs, path.substr(std::strlen(own)));
  }
  if (path.starts_with('/')) return path;
  const std::string base = folder == AT_FDCWD ? cat(proc_, "/cwd") : cat(proc_, "/fd/", folder);
  return path.empty() ? base : cat(base, '/', path);
}

mode_t HeldThread::umask() const {
  const std::string status = best_effort::read_file(cat(proc_, "/status"));
  constexpr std::string_view label = "\nUmask:\t";
  const std::size_t at = status.find(label);
  return at == std::string::npos
             ? 022
             : static_cast<mode_t>(parse_integer(status.substr(at + label.size(), 4), 8).value_or(022));
}

std::string HeldThread::program() const { return std::string(trim(best_effort::read_file(cat(proc_, "/comm")))); }

}  // namespace keepup::guest
