// Usage: keepup-bench-floor LOG COMMAND [ARG...]
//
// The least that a program can do which logs a command durably before it runs: one record, one sync and one child. It
// is static, and has no sandbox, policy or history.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  const int log = open(argv[1], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (write(log, argv[2], std::strlen(argv[2])) < 0 || fdatasync(log) != 0) return 1;
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, argv[2], nullptr, nullptr, argv + 2, environ) == 0) waitpid(child, &status, 0);
  return status == 0 ? 0 : 1;
}
