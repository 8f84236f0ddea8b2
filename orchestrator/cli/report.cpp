#include "cli/report.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.h"

namespace keepup::cli {
namespace {

bool stdout_was_closed = false;

}  // namespace

void fill_closed_streams() {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) == STDOUT_FILENO) stdout_was_closed = true;
  }
}

bool output_was_closed() { return stdout_was_closed; }

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size()) throw system_error("cannot write the output");
}

void flush_output() {
  if (std::fflush(stdout) != 0) throw system_error("cannot write the output");
}

void print_line(std::string_view line) { print(cat(printable(line), '\n')); }

void print_json(const Json& value) { print(cat(value.dump(2), '\n')); }

void print_table(const Table& rows) {
  constexpr std::size_t widest_padding = 48;
  std::vector<std::size_t> widths;
  for (const Strings& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i)
      widths[i] = std::max(widths[i], std::min(printable(row[i]).size(), widest_padding));
  }
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = printable(row[i]);
      line += cat(cell, std::string(2 + widths[i] - std::min(widths[i], cell.size()), ' '));
    }
    print(cat(line.substr(0, line.find_last_not_of(' ') + 1), '\n'));
  }
}

}  // namespace keepup::cli
