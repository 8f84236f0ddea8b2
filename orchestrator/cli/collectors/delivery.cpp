#include "cli/collectors/delivery.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/files.h"
#include "cli/report.h"

namespace keepup::cli {
namespace {

FileInfo output_info() {
  const auto info = best_effort::file_info(STDOUT_FILENO, "");
  if (!info) throw system_error("cannot write the output");
  return *info;
}

}  // namespace

bool output_has_content() {
  const FileInfo output = output_info();
  return output.is_regular() && output.size > 0;
}

void end_cut_line() {
  if (!output_has_content()) return;
  // The shell opened it only for writing. If it cannot be read, an empty line is the safe choice.
  const Fd file(open(proc_path(STDOUT_FILENO).c_str(), O_RDONLY | O_CLOEXEC));
  char last = 0;
  if (pread(file.get(), &last, 1, static_cast<off_t>(output_info().size) - 1) != 1 || last != '\n') print("\n");
}

void await_delivery() {
  flush_output();
  const FileInfo output = output_info();
  if (output.is_regular() && fdatasync(STDOUT_FILENO) != 0) throw system_error("cannot write the output");
  // No call waits for a pipe to be empty, so this looks again and again, less often as time goes by.
  for (int pause = 1; S_ISFIFO(output.mode) && bytes_waiting(STDOUT_FILENO) > 0; pause = std::min(pause * 2, 200)) {
    if (reader_leaves_within(std::chrono::milliseconds(pause)) && bytes_waiting(STDOUT_FILENO) > 0)
      throw Error(cat("cannot write the output: ", errno_text(EPIPE)));
  }
}

bool reader_leaves_within(std::chrono::milliseconds time) {
  pollfd output{STDOUT_FILENO, 0, 0};
  return poll(&output, 1, static_cast<int>(time.count())) > 0;
}

}  // namespace keepup::cli
