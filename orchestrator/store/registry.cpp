#include "store/registry.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/random.h"
#include "store/json_forms.h"

namespace keepup {
namespace {

std::string daemons_folder(const std::string& state_folder) { return child_of(state_folder, "daemons"); }

Fd open_folder(const std::string& path) { return Fd(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)); }

}  // namespace

DaemonFolder::DaemonFolder(const std::string& state_folder)
    : id_(random_hex(6)), path_(child_of(daemons_folder(state_folder), id_)) {
  const std::string parent = daemons_folder(state_folder);
  make_folders(parent, 0700);
  // Another daemon must not take this folder for a dead one between its creation and its lock.
  const Fd turn = open_folder(parent);
  flock(turn.get(), LOCK_EX);
  for (const std::string& other : best_effort::list_folder(parent)) {
    if (!is_live_daemon(state_folder, other)) remove_tree(child_of(parent, other));
  }
  make_folders(path_, 0700);
  lock_ = open_folder(path_);
  if (flock(lock_.get(), LOCK_EX) != 0) throw system_error(cat("cannot lock ", path_));
}

DaemonFolder::~DaemonFolder() { remove_tree(path_); }

void DaemonFolder::announce(const LiveSandbox& sandbox) const {
  write_file(cat(path_, '/', sandbox.summary.id, ".json"), to_json(sandbox).dump(), 0600);
}

void DaemonFolder::withdraw(const std::string& sandbox) const { remove_tree(cat(path_, '/', sandbox, ".json")); }

bool is_live_daemon(const std::string& state_folder, const std::string& daemon) {
  const Fd folder = open_folder(child_of(daemons_folder(state_folder), daemon));
  return folder ? flock(folder.get(), LOCK_SH | LOCK_NB) != 0 : errno != ENOENT && errno != ENOTDIR;
}

std::vector<LiveSandbox> live_sandboxes(const std::string& state_folder, const std::string& job) {
  std::vector<LiveSandbox> sandboxes;
  for (const std::string& daemon : best_effort::list_folder(daemons_folder(state_folder))) {
    if (!is_live_daemon(state_folder, daemon)) continue;
    const std::string folder = child_of(daemons_folder(state_folder), daemon);
    for (const std::string& name : best_effort::list_folder(folder)) {
      const Json summary =
          name.ends_with(".json") ? Json::parse_or_null(best_effort::read_file(child_of(folder, name))) : Json();
      if (!summary.is_null() && (job.empty() || summary["job"].text() == job))
        sandboxes.push_back(parse_live_sandbox(summary));
    }
  }
  return sandboxes;
}

std::optional<std::size_t> own_project(const Strings& workspaces, const std::string& folder) {
  const std::string real = best_effort::real_path_so_far(folder);
  std::optional<std::size_t> own;
  for (std::size_t i = 0; i < workspaces.size(); ++i) {
    if (is_within(real, workspaces[i]) && (!own || workspaces[i].size() > workspaces[*own].size())) own = i;
  }
  return own;
}

bool is_live_sandbox(const std::string& state_folder, const std::string& sandbox) {
  return std::ranges::any_of(live_sandboxes(state_folder),
                             [&](const LiveSandbox& live) { return live.summary.id == sandbox; });
}

}  // namespace keepup
