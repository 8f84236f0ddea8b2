#include "guest/shepherd.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <map>

#include "base/files.h"
#include "base/subprocess.h"

namespace keepup::guest {
namespace {

std::set<pid_t> family_of(pid_t shepherd) {
  std::multimap<pid_t, pid_t> children;
  std::vector<pid_t> found{shepherd};
  for (const std::string& name : best_effort::list_folder("/proc")) {
    const auto pid = static_cast<pid_t>(parse_integer(name).value_or(0));
    if (pid <= 1) continue;
    const Strings fields = fields_after_name(best_effort::read_file(cat("/proc/", name, "/stat")));
    if (fields.size() > 1) children.emplace(parse_integer(fields[1]).value_or(0), pid);
    if (getsid(pid) == shepherd) found.push_back(pid);
  }
  std::set<pid_t> family;
  while (!found.empty()) {
    const pid_t pid = found.back();
    found.pop_back();
    if (!family.insert(pid).second) continue;
    for (auto [child, end] = children.equal_range(pid); child != end; ++child) found.push_back(child->second);
  }
  family.erase(shepherd);
  return family;
}

}  // namespace

void shepherd(pid_t command, Fd news) {
  // Close all else. A copy of the link or of the command's streams would keep their readers from seeing the end.
  dup2(news.get(), STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);
  int status = 0;
  for (pid_t pid = 0; (pid = static_cast<pid_t>(TEMP_FAILURE_RETRY(waitpid(-1, &status, WUNTRACED | __WALL)))) > 0;) {
    if (pid != command) continue;
    write_all(STDIN_FILENO, {reinterpret_cast<const char*>(&status), sizeof status});
    if (!WIFSTOPPED(status)) command = 0;
  }
  _exit(0);
}

void signal_family(pid_t shepherd, int number) {
  // A process may fork while the list is being made, but not once it has been killed.
  std::set<pid_t> signalled;
  for (bool found_more = true; found_more;) {
    found_more = false;
    for (const pid_t pid : family_of(shepherd)) {
      if (!signalled.insert(pid).second) continue;
      kill(pid, number);
      // A stopped process would not act on any other signal.
      if (number != SIGKILL) kill(pid, SIGCONT);
      found_more = number == SIGKILL;
    }
  }
}

}  // namespace keepup::guest
