#include "guest/write_tally.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "wire/write_marks.h"

namespace keepup::guest {

void WriteTally::add_call(const Call& call, int flags, const std::string& path, const std::string& old_path,
                          bool follows, HeldThread& caller) {
  if (path.starts_with("/dev/") && !path.starts_with("/dev/shm/")) return;
  const bool sets_attribute =
      contains(std::array{Action::chmod, Action::chown, Action::times, Action::old_times, Action::xattr}, call.action);
  if (auto file = follows || sets_attribute ? caller.file_info(path) : std::nullopt) {
    if (follows && file->is_symlink()) file = best_effort::file_info(best_effort::real_path(path).value_or("/"));
    const std::uint64_t identity = file.value_or(FileInfo{}).identity();
    return add_mark(sets_attribute ? wire::attribute_mark(identity) : identity);
  }
  if (sets_attribute) return;
  const bool removes_folder =
      call.action == Action::rmdir || (call.action == Action::unlink && (flags & AT_REMOVEDIR) != 0);
  const bool concerns_tree = removes_folder || call.action == Action::rename;
  const NameMark for_one_name = call.action == Action::unlink ? wire::removal_mark : wire::name_mark;
  add_name(path, concerns_tree ? wire::tree_mark : for_one_name, caller);
  if (call.action == Action::rename) add_name(old_path, wire::tree_mark, caller);
  // Git links each new object from a temporary name, and never writes it again.
  if (call.action == Action::link && !base_name(old_path).starts_with("tmp_")) unsent_[command_].made_links = true;
}

void WriteTally::add_name(const std::string& path, NameMark mark, HeldThread& caller) {
  if (std::string folder = parent_of(path); folder != folder_) {
    const auto info = caller.file_info(cat(folder, "/."));
    if (!info) return;
    folder_ = std::move(folder);
    folder_identity_ = info->identity();
  }
  add_mark(mark(folder_identity_, base_name(path)));
  if (has_text(folder_, "/fd/")) forget_folder();
}

void WriteTally::add_mark(std::uint64_t mark) {
  constexpr std::size_t batch = 4096;
  std::vector<std::uint64_t>& marks = unsent_[command_].marks;
  marks.push_back(mark);
  if (marks.size() >= batch) send_all();
}

void WriteTally::send_all() {
  for (auto& [command, written] : std::exchange(unsent_, {})) {
    written.command = command;
    link_.send(std::move(written));
  }
}

wire::StillRunning find_still_running(const std::vector<pid_t>& keepups_own) {
  constexpr std::size_t most_files = 100'000;
  wire::StillRunning found;
  for (const std::string& process : best_effort::list_folder("/proc")) {
    const auto pid = static_cast<pid_t>(parse_integer(process).value_or(0));
    if (pid == 0 || pid == getpid() || contains(keepups_own, pid)) continue;
    found.has_processes = true;
    const std::string descriptors = cat("/proc/", process, "/fd");
    for (const std::string& number : best_effort::list_folder(descriptors)) {
      // The link's own mode says how the descriptor was opened.
      const std::string link = child_of(descriptors, number);
      if ((best_effort::file_info(link).value_or(FileInfo{}).mode & S_IWUSR) == 0) continue;
      const Fd handle(open(link.c_str(), O_PATH | O_CLOEXEC));
      const auto file = handle ? best_effort::file_info(handle.get(), "") : std::nullopt;
      if (file && file->is_regular() && found.open_files.size() < most_files)
        found.open_files.push_back(file->identity());
    }
  }
  return found;
}

}  // namespace keepup::guest
