#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "api/serve.h"
#include "base/error.h"
#include "base/files.h"
#include "daemon/server.h"
#include "wire/codec.h"

namespace {

void prepare_process() {
  // Every mode is given in full, and the write broker applies the sandboxed program's own mask.
  umask(0);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // The daemon outlives the caller that started it, and serves others. A connection costs up to six descriptors.
  for (const auto resource : {RLIMIT_NOFILE, RLIMIT_NPROC, RLIMIT_FSIZE, RLIMIT_CPU, RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
  // A connection also costs a thread, and a malloc arena for each thread would cost megabytes. A fixed threshold makes
  // the memory of a large body go back to the system when it is freed.
  mallopt(M_ARENA_MAX, 2);
  mallopt(M_MMAP_THRESHOLD, 256 << 10);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("keepupd"));
}

}  // namespace

// keepup starts this as `keepupd STATE_FOLDER SOCKET`, with that socket already listening on descriptor 3. `keepup
// serve` runs it as `keepupd --serve SETTINGS`.
int main(int argc, char** argv) {
  using namespace keepup;
  try {
    constexpr int listener = 3;
    if (argc != 3) throw Error("keepupd is started by keepup when it is needed", "see 'keepup --help'");
    if (std::string_view(argv[1]) == "--serve") {
      std::signal(SIGPIPE, SIG_IGN);
      api::serve_api(wire::decode<wire::ServeSettings>(read_file(argv[2], wire::max_frame_bytes).value_or("")));
      return 0;
    }
    prepare_process();
    serve_clients(argv[1], argv[2], Fd(listener));
    return 0;
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, render_error(error));
    return exit_status::failure;
  }
}
