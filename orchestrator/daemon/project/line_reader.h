// Takes what a set-up or a service prints, through a pipe, in whole lines.
#pragma once

#include <functional>

#include "base/fd.h"

namespace keepup {

class LineReader {
 public:
  // `on_lines` gets one or more lines at a time, each with its line feed.
  explicit LineReader(std::function<void(const std::string&)> on_lines);

  // The stdin, stdout and stderr for a command. Its input is empty.
  std::vector<Fd> streams() const;
  // For poll().
  int fd() const { return pipe_.read.get(); }
  // Neither waits. `finish` also passes on a last line that has no end.
  void read();
  void finish();
  // For output that comes by another way.
  void add(std::string_view bytes);

 private:
  std::function<void(const std::string&)> on_lines_;
  Pipe pipe_ = make_pipe();
  std::string partial_;
};

// Cuts whole lines from the start of `text` when it has grown to twice `size`, so that about `size` is left.
void keep_end(std::string& text, std::size_t size);

}  // namespace keepup
