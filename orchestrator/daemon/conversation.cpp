#include "daemon/conversation.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/path.h"

namespace keepup {

AgentProcess::AgentProcess(pid_t pid) : process_(pid > 0 ? static_cast<int>(syscall(SYS_pidfd_open, pid, 0)) : -1) {}

// The folder is noted inside, where it may exist alone. A script that was meant for a folder which has gone must not
// run in another. All of this shares the script's first line, so that its line numbers stay right.
void keep_folder(Strings& argv, const wire::Conversation& conversation) {
  constexpr const char* resume =
      R"({ IFS= read -r keepup_folder </dev/shm/keepup-folder; } 2>/dev/null && ! cd -- "$keepup_folder" && )"
      R"({ : >/dev/shm/keepup-folder; echo "keepup: the command was not run; the next one starts in $PWD" >&2; exit 1; }; )";
  constexpr const char* save = "trap '{ pwd >/dev/shm/keepup-folder; } 2>/dev/null' EXIT; ";
  if (argv.size() == 3 && conversation.resumes_folder)
    argv[2].insert(0, cat(resume, conversation.saves_folder ? save : ""));
}

bool make_guarded_folders(const wire::Invocation& invocation) {
  bool has_made_one = false;
  for (const std::string& folder : invocation.guarded_folders) {
    // Where the user cannot make it, a command can only if it may change the parent's mode.
    const std::string parent = parent_of(folder);
    const bool is_out_of_bounds = access(parent.c_str(), W_OK) != 0 &&
                                  (errno == EROFS || file_info(parent).value_or(FileInfo{}).owner != geteuid());
    if (is_out_of_bounds || exists(folder)) continue;
    make_own_folder(folder);
    has_made_one = true;
  }
  return has_made_one;
}

}  // namespace keepup
