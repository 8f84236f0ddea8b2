#include "workspace/history/scratch_objects.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "git/state_files.h"

namespace keepup {
namespace {

// Nothing else is written out: `info/alternates`, for one, could lead git to another repository's objects.
bool is_object_file(const std::string& name) {
  if (!name.starts_with("pack/pack-"))
    return name.find('/') == 2 && is_hex_name(name.substr(0, 2)) && is_hex_name(name.substr(3));
  return (name.ends_with(".pack") || name.ends_with(".idx")) && is_hex_name(name.substr(10, name.rfind('.') - 10));
}

}  // namespace

ScratchObjects::ScratchObjects(ProjectHistory& history, GitLayout layout, std::string_view name)
    : history_(history), layout_(std::move(layout)), folder_(child_of(history.folder(), name)) {
  remove_tree(folder_);
  for (const char* part : {"info", "pack"}) make_folders(child_of(folder_, part), 0700);
  write_file(child_of(folder_, "info/alternates"), cat(layout_.common, "/objects\n"), 0600);
}

ScratchObjects::~ScratchObjects() { remove_tree(folder_); }

void ScratchObjects::add(const FileChanges& changes) const {
  const std::string objects = child_of(history_.rules().main_git(), "objects");
  Contents& contents = history_.contents();
  for (const auto& [key, change] : beneath(changes, objects)) {
    const std::string name = key.substr(objects.size() + 1);
    const std::string path = child_of(folder_, name);
    if (!is_object_file(name) || !change.after.is_regular() || !contents.can_read(change.after) || exists(path))
      continue;
    make_folders(parent_of(path), 0700);
    if (change.after.keeping == Keeping::lent) {
      if (symlink(contents.kept.path_of(change.after.id).c_str(), path.c_str()) != 0)
        throw system_error(cat("cannot make ", path));
      continue;
    }
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) throw system_error(cat("cannot write ", path));
    contents.write_to(change.after, file.get());
  }
}

std::optional<Captured> ScratchObjects::git(const Strings& arguments, const std::string& input) const {
  return run_git_in(history_.workspace(), layout_.own, arguments, input, {{"GIT_OBJECT_DIRECTORY", folder_}});
}

}  // namespace keepup
