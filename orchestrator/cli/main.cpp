#include <malloc.h>
#include <unistd.h>

#include "agents/hook.h"
#include "base/error.h"
#include "base/fd.h"
#include "cli/parser.h"
#include "cli/report.h"

int main(int argc, char** argv) {
  using namespace keepup;
  cli::fill_closed_streams();
  // Mapping a heap for each of the threads that carry output would take longer than most commands' output does.
  mallopt(M_ARENA_MAX, 1);
  try {
    const int status = cli::dispatch(Strings(argv + 1, argv + argc));
    cli::flush_output();
    return status;
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, render_error(error));
    const bool answers_hook = argc > 1 && std::string_view(argv[1]) == "hook" &&
                              (argc == 2 || !contains(Strings{"install", "uninstall", "run"}, argv[2]));
    return answers_hook ? agents::hook_blocks : exit_status::failure;
  }
}
