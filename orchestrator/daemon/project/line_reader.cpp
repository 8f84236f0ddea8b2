#include "daemon/project/line_reader.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

namespace keepup {

LineReader::LineReader(std::function<void(const std::string&)> on_lines) : on_lines_(std::move(on_lines)) {
  set_blocking(fd(), false);
  // A server opens /dev/stdout anew, as whichever user it has become.
  fchmod(fd(), 0622);
}

std::vector<Fd> LineReader::streams() const {
  std::vector<Fd> all;
  all.push_back(make_pipe().read);
  all.push_back(duplicate(pipe_.write.get()));
  all.push_back(duplicate(pipe_.write.get()));
  return all;
}

void LineReader::read() {
  std::string bytes(bytes_waiting(fd()), '\0');
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(::read(fd(), bytes.data(), bytes.size()), 0)));
  add(bytes);
}

void LineReader::add(std::string_view bytes) {
  constexpr std::size_t longest_line = std::size_t{64} << 10U;
  // A progress bar goes back to the start of its line.
  partial_ += replace_each(replace_all(std::string(bytes), "\r\n", "\n"), "\r", '\n');
  if (partial_.size() - (partial_.rfind('\n') + 1) > longest_line) partial_ += '\n';
  const std::size_t whole = partial_.rfind('\n') + 1;
  if (whole > 0) on_lines_(partial_.substr(0, whole));
  partial_.erase(0, whole);
}

void LineReader::finish() {
  read();
  if (!partial_.empty()) on_lines_(cat(std::exchange(partial_, {}), '\n'));
}

void keep_end(std::string& text, std::size_t size) {
  if (text.size() > 2 * size) text.erase(0, text.rfind('\n', text.size() - size) + 1);
}

}  // namespace keepup
