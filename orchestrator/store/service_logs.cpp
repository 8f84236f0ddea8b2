#include "store/service_logs.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <map>

#include "base/error.h"
#include "base/files.h"
#include "base/path.h"
#include "base/random.h"

namespace keepup {
namespace {

constexpr std::size_t largest_service_log = std::size_t{4} << 20U;
constexpr std::size_t most_service_logs = 64;

// Each is named SERVICE@SANDBOX.
Strings newest_logs_first(const std::string& folder) {
  std::multimap<std::int64_t, std::string, std::greater<>> by_start;
  for (const std::string& name : list_folder(folder)) {
    const FileInfo info = file_info(child_of(folder, name)).value_or(FileInfo{});
    if (contains(name, '@')) by_start.emplace(info.born_ns != 0 ? info.born_ns : info.modified_ns, name);
  }
  Strings names;
  for (const auto& entry : by_start) names.push_back(entry.second);
  return names;
}

}  // namespace

ServiceLog::ServiceLog(const std::string& folder, const std::string& sandbox, const std::string& service) {
  make_folders(folder, 0700);
  const std::string fresh = child_of(folder, random_hex(6));
  file_ = Fd(open(fresh.c_str(), O_RDWR | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600));
  // The lock tells `keepup clean` that it is in use.
  if (flock(file_.get(), LOCK_SH) != 0 || rename(fresh.c_str(), cat(folder, '/', service, '@', sandbox).c_str()) != 0)
    throw system_error(cat("cannot write in ", folder));
  const Strings names = newest_logs_first(folder);
  for (std::size_t i = most_service_logs; i < names.size(); ++i) remove_tree(child_of(folder, names[i]));
}

void ServiceLog::append(std::string_view lines) {
  write_all(file_.get(), lines);
  if ((size_ += lines.size()) <= largest_service_log) return;
  const std::string all = best_effort::read_file(proc_path(file_.get()), 2 * largest_service_log);
  const std::string_view newer = std::string_view(all).substr(all.find('\n', all.size() / 2) + 1);
  if (ftruncate(file_.get(), 0) == 0) write_all(file_.get(), newer);
  size_ = newer.size();
}

std::string read_service_log(const std::string& folder, const std::optional<std::string>& sandbox,
                             const std::string& service) {
  Strings services;
  for (const std::string& name : newest_logs_first(folder)) {
    const std::size_t at = name.find('@');
    if (sandbox && name.substr(at + 1) != *sandbox) continue;
    if (name.substr(0, at) == service) return read_file(child_of(folder, name), 2 * largest_service_log).value_or("");
    add_unique(services, name.substr(0, at));
  }
  throw Error(cat("no service '", service, "' has run in this project",
                  sandbox ? cat(", in a sandbox named '", *sandbox, "'") : ""),
              services.empty() ? "name one under 'services' in a profile, and start it with 'keepup run' or 'keepup up'"
                               : suggest(service, services));
}

}  // namespace keepup
